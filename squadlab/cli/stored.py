"""Commands on runs that are already stored."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from squadlab.run.result import Result
    from squadlab.run.run import Run


def _load(_: click.Context, __: click.Parameter, run_id: str) -> "Run":
    from squadlab.run.run import load_run

    return load_run(run_id)


_run = click.argument("run", callback=_load)
_result = click.option("--result", help="A result's id.  [default: the recommended one]")


def _chosen(run: "Run", result: str | None) -> "Result":
    if found := run.result(result):
        return found
    raise click.ClickException(f"Run {run.id} changed no files.")


@click.group(invoke_without_command=True)
@click.option("--limit", default=20, show_default=True, help="How many to list.")
def runs(limit: int) -> None:
    """List the newest runs."""
    if click.get_current_context().invoked_subcommand:
        return
    from squadlab import frames
    from squadlab.run.attention import printable

    table = frames.runs().head(limit)[["run", "status", "passed", "cost", "objective"]]
    table["objective"] = [
        printable(" ".join(str(text).split()))[:50] for text in table["objective"]
    ]
    click.echo(table.to_string(index=False, na_rep="?") if len(table) else "There are no runs yet.")


@runs.command()
def clean() -> None:
    """Free disk space. Every run keeps its journal and its results."""
    from squadlab.run import cleaning
    from squadlab.run.attention import printable

    cleaned = cleaning.clean()
    for reason in cleaned.kept:
        click.echo(printable(f"Kept: {reason}"))
    click.echo(f"Freed {cleaned.freed / 1e6:,.1f} MB.")


@click.command()
@_run
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--transcripts/--no-transcripts", default=True, help="What agents said and did.")
@click.option("--code/--no-code", default=True, help="Diffs, and the check's output.")
def report(run: "Run", file: Path | None, transcripts: bool, code: bool) -> None:
    """Write a run as one self-contained HTML file. It calls no model."""
    click.echo(run.to_html(file or f"{run.id}.html", transcripts=transcripts, code=code))


@click.command()
@_run
@_result
def diff(run: "Run", result: str | None) -> None:
    """Print a result's changes."""
    from squadlab.run.attention import printable

    text = _chosen(run, result).diff
    click.echo(printable(text) if sys.stdout.isatty() else text, nl=False)


@click.command()
@_run
@_result
def apply(run: "Run", result: str | None) -> None:
    """Write a result into the project's files, all or nothing."""
    from squadlab.run.attention import printable

    paths = _chosen(run, result).apply()
    click.echo(
        printable("\n".join(f"Changed {path}" for path in paths)) or "It is already applied."
    )


@click.command()
@_run
@_result
def accept(run: "Run", result: str | None) -> None:
    """Accept a run, and bring its branch into the project's repository. Nothing is merged."""
    branch = run.accept(result)
    click.echo(f"Accepted. The work is on the branch {branch}" if branch else "Accepted.")


@click.command("open-pr")
@_run
@click.option("--base", help="The branch to merge into.  [default: the repository's default]")
@click.option("--title", help="[default: the ticket's title, else the objective]")
@click.option("--remote", help="[default: origin]")
@click.option("--draft/--ready", default=True, show_default=True)
def open_pr(run: "Run", **options: Any) -> None:
    """Push an accepted run's own changes, and open or update its pull request."""
    from squadlab.run.attention import printable

    click.echo(printable(_chosen(run, None).open_pr(**options)))


@click.command()
@_run
@click.option("--delete", is_flag=True, help="Delete its work too.")
def discard(run: "Run", delete: bool) -> None:
    """Discard a run."""
    run.discard(delete)
    click.echo("Discarded, and its work deleted." if delete else "Discarded. Its work is kept.")


COMMANDS = (runs, report, diff, apply, accept, open_pr, discard)
