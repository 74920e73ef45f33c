"""Commands that run or open the shipped notebooks."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click
from click.core import ParameterSource

from squadlab.cli.printing import say
from squadlab.cli.running import conclude
from squadlab.home import private_folder, shipped

if TYPE_CHECKING:
    from squadlab.scheduling.execution import Execution

DEMO = "demo.ipynb"
LIMITS = ("budget", "time_limit")


@click.command()
def demo() -> None:
    """Watch a squad fix a small sample project. Needs no key; on a paid model, at most $0.50."""
    from squadlab.journal.log import new_run_id
    from squadlab.scheduling.now import run_notebook

    folder = private_folder("demo", new_run_id())
    report = folder / "report.html"
    say(f"Executing {DEMO} with papermill.")
    given = {"report": str(report), "progress": True}
    execution = run_notebook(shipped("notebooks") / DEMO, given, progress=True)
    runs = execution.runs
    if not (runs and report.exists()):
        raise click.ClickException(execution.error or f"It made no run. See {execution.log}")
    say(f"\nThe executed notebook: {execution.notebook}")
    conclude(runs[0], report, decide=False)


def is_meant(objective: str, parameters: Sequence[object]) -> bool:
    """Whether `squadlab run` was given a notebook. "Tidy up sales.ipynb" is an objective."""
    named = objective.endswith(".ipynb") and (" " not in objective or os.path.lexists(objective))
    return named or bool(parameters)


def execute(notebook: str, texts: Iterable[tuple[str, str]], report: Path | None) -> NoReturn:
    """`squadlab run NOTEBOOK.ipynb`."""
    from squadlab.scheduling.notebooks import Notebook
    from squadlab.scheduling.now import run_notebook

    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if is_given and option.name not in ("objective", "texts", "report", *LIMITS):
            raise click.UsageError(f"{option.opts[0]} is not for notebooks. Use: -p NAME VALUE")
    given = Notebook(notebook).from_text(dict(texts))
    limits = {name: context.params[name] for name in LIMITS}
    report_on(run_notebook(notebook, given, progress=True, **limits), report)


def report_on(execution: "Execution", report: Path | None = None) -> NoReturn:
    """Print how an execution went and what it left, and exit by its record."""
    from squadlab.journal.outcome import some

    record = execution.record
    lines = ["", f"{record.status.capitalize()}. {record.error or ''}".strip()]
    lines += [f"Runs: {some(list(record.runs))}"] * bool(record.runs)
    lines += [f"Notice: {record.notice}"] * bool(record.notice)
    lines += [f"Notebook: {execution.notebook}"] * bool(execution.notebook)
    lines.append(f"Report: {execution.to_html(report) if report else execution.report}")
    say(*lines)
    raise SystemExit(0 if execution.ok else 1)


@click.command(context_settings={"ignore_unknown_options": True})
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="squadlab-notebooks",
    show_default=True,
    help="Where the notebooks are copied to. Files that are there are never overwritten.",
)
@click.argument("jupyter_options", nargs=-1, type=click.UNPROCESSED)
def lab(folder: Path, jupyter_options: tuple[str, ...]) -> None:
    """Open JupyterLab on the demo notebook. Other options go to JupyterLab."""
    skipped = shutil.ignore_patterns(".*", "__pycache__")
    try:
        shutil.copytree(
            shipped("notebooks"),
            folder,
            ignore=skipped,
            copy_function=_copy_new,
            dirs_exist_ok=True,
        )
    except OSError as error:
        raise click.ClickException(f"Cannot copy the notebooks to {folder}: {error}") from None
    os.chdir(folder)
    start = f"--LabApp.default_url=/lab/tree/{DEMO}"
    command = [sys.executable, "-m", "jupyterlab", start, "--allow-root", *jupyter_options]
    os.execv(sys.executable, command)


def _copy_new(source: str, target: str) -> None:
    if not os.path.lexists(target):
        shutil.copyfile(source, target)


COMMANDS = (demo, lab)
