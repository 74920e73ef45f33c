"""Running a notebook at once."""

import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from squadlab.errors import InvalidValueError
from squadlab.files import reporting
from squadlab.home import private_folder
from squadlab.journal.log import new_run_id
from squadlab.scheduling.execution import Execution
from squadlab.scheduling.notebooks import Notebook
from squadlab.scheduling.records import Order
from squadlab.scheduling.work import notebook_work
from squadlab.teams.workspaces import Location


def run_notebook(
    notebook: Location,
    parameters: Mapping[str, object] | None = None,
    *,
    cwd: Location | None = None,
    time_limit: float | None = None,
    budget: float | None = None,
    progress: bool = False,
) -> Execution:
    """Execute a copy of a notebook with papermill, and wait. See `.ok` for how it went.

    Args:
        notebook: Its path, or the name of one that squadlab ships, such as "run-squad.ipynb".
        parameters: Values for the names in its cell tagged "parameters". They keep their types.
        cwd: The folder to run in. By default the notebook's own, as in JupyterLab.
        time_limit: Seconds for the whole notebook.
        budget: The most that its squad runs may spend together, in US dollars.
        progress: Print what its cells print.
    """
    found = Notebook(notebook)
    order = Order(
        work=notebook_work(found, parameters),
        python=Path(sys.executable),
        cwd=working_folder(cwd, found),
        time_limit=time_limit,
        budget=budget,
    )
    with reporting("store the execution"):
        execution = Execution.claim(private_folder("executions", new_run_id()), order, time.time())
    execution.launch(time.time())
    return see_through(execution, progress)


def see_through(execution: Execution, progress: bool) -> Execution:
    """Wait for it. An interrupt stops it, and keeps what it has done."""
    try:
        return execution.wait(progress=progress)
    except KeyboardInterrupt as interrupt:
        if execution.process:
            execution.process.terminate()
            execution.wait()
            interrupt.add_note(f"The execution is stopped. Its report: {execution.report}")
        raise


def working_folder(cwd: Location | None, notebook: Notebook) -> Path:
    if cwd is None:
        return Path.cwd() if notebook.is_shipped else notebook.path.parent
    folder = Path(os.path.abspath(Path(cwd).expanduser()))  # noqa: PTH100
    if not folder.is_dir():
        raise InvalidValueError(f"cwd= names {folder}, which is not a folder.")
    return folder
