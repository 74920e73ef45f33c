"""Commands that run or open the shipped notebooks."""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import click

from squadlab.cli.running import conclude
from squadlab.home import private_folder, shipped

DEMO = "demo.ipynb"


@click.command()
def demo() -> None:
    """Watch a squad fix a small sample project. Needs no key; on a paid model, at most $0.50."""
    import papermill

    from squadlab.run.run import load_run

    folder = Path(
        tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=private_folder("demo"))
    )
    report = folder / "report.html"
    click.echo(f"Executing {DEMO} with papermill. The executed copy goes to {folder}")
    try:
        notebook = papermill.execute_notebook(
            shipped("notebooks") / DEMO,
            folder / DEMO,
            parameters={"report": str(report), "progress": True},
            cwd=shipped("notebooks"),
            progress_bar=False,
            log_output=True,
            stdout_file=sys.stdout,
        )
    except papermill.PapermillExecutionError as error:
        raise click.ClickException(f"{error.ename}: {error.evalue}") from None
    run_id = notebook.cells[-1].outputs[-1].data["text/plain"].strip("'")
    conclude(load_run(run_id), report, decide=False)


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
