"""Executes a notebook with papermill, in the runner's process."""

import re
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from squadlab import files
from squadlab.report.cells import named, plain
from squadlab.scheduling.notebooks import Notebook, read
from squadlab.scheduling.work import NotebookWork

_OURS = "squadlab-waits-for-runs"
_WAIT = "getattr(get_ipython(), 'wait_for_squad_runs', lambda: None)()"
_NOT_THE_USERS = {_OURS, "papermill-error-cell-tag"}


class _Kernels(AsyncKernelManager):
    """Whatever "python3" means on this machine, here it means the execution's interpreter."""

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        if self.kernel_name != NATIVE_KERNEL_NAME:
            return super().format_kernel_cmd(extra_arguments)
        launcher = [sys.executable, "-m", "ipykernel_launcher", "-f", self.connection_file]
        return launcher + (extra_arguments or [])


def execute(work: NotebookWork, copy: Path) -> str | None:
    """Leaves the executed notebook at `copy`, however far it got. Returns what went wrong."""
    kernel = _prepare(work, copy)
    template = str(copy).replace("{", "{{").replace("}", "}}")
    died = False
    try:
        papermill.execute_notebook(
            template,
            template,
            kernel_name=kernel,
            language="python",
            kernel_manager_class=_Kernels,
            extra_arguments=["--ext=squadlab.scheduling.kernel", "--log-level=ERROR"],
            progress_bar=False,
            stdout_file=sys.stdout,
            stderr_file=sys.stderr,
        )
    except papermill.PapermillExecutionError:
        pass  # It is read from the cells below: papermill also raises for errors that a tag allows.
    except DeadKernelError:
        died = True
    finally:
        node = read(copy)
        node.cells = [
            c for c in node.cells if _NOT_THE_USERS.isdisjoint(c.metadata.get("tags", ()))
        ]
        _write(node, copy)
    if died:
        return "The kernel died. It may have run out of memory."
    return next(filter(None, (_failure(cell, name) for cell, name in named(node))), None)


def _prepare(work: NotebookWork, copy: Path) -> str:
    notebook = Notebook(work.notebook)
    notebook.inject(work.parameters)
    node = notebook.node
    for cell in node.cells:
        cell.metadata.pop("papermill", None)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    node.metadata.pop("widgets", None)
    node.cells.append(nbformat.v4.new_code_cell(_WAIT, metadata={"tags": [_OURS]}))
    _write(node, copy)
    kernel = str(node.metadata.get("kernelspec", {}).get("name")).lower()
    return kernel if kernel in KernelSpecManager().find_kernel_specs() else NATIVE_KERNEL_NAME


def _write(node: Any, path: Path) -> None:
    files.write_text(path, nbformat.writes(node) + "\n")


def _failure(cell: Any, name: str) -> str | None:
    if not cell.metadata.get("papermill", {}).get("exception"):
        return None
    where = f"{name} failed"
    for output in cell.outputs:
        if output.output_type == "error":
            if output.ename == "SystemExit" and output.evalue in ("", "0"):
                return None
            print(plain("\n".join(output.traceback)), file=sys.stderr)
            return f"{where}: {output.ename}: {output.evalue[:2000]}"
    printed = "".join(output.get("text", "") for output in cell.outputs)
    usage = re.search(r"UsageError: .*", printed)  # A failing magic leaves no error output.
    return f"{where}: {usage[0]}" if usage else f"{where}."
