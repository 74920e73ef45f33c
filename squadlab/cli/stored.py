"""Commands on runs that are already stored."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from squadlab.cli import options
from squadlab.cli.printing import printable, say, show_frame

if TYPE_CHECKING:
    from squadlab.run.result import Result
    from squadlab.run.run import Run

_result = click.option("--result", help="A result's id.  [default: the recommended one]")


def _chosen(run: "Run", result: str | None) -> "Result":
    if found := run.result(result):
        return found
    raise click.ClickException(f"Run {run.id} changed no files.")


@click.group(invoke_without_command=True)
@click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, help="How many to list."
)
def runs(limit: int) -> None:
    """List the newest runs."""
    if click.get_current_context().invoked_subcommand:
        return
    from squadlab import frames

    if (newest := frames.runs().head(limit)).empty:
        say("There are no runs yet.")
    else:
        show_frame(newest[["run", "status", "passed", "cost", "objective"]], "?", width=50)


@runs.command()
def clean() -> None:
    """Free disk space. Every run keeps its journal and its results."""
    from squadlab.run import cleaning

    cleaned = cleaning.clean()
    say(*(f"Kept: {reason}" for reason in cleaned.kept))
    say(f"Freed {cleaned.freed / 1e6:,.1f} MB.")


@click.command()
@options.run
@click.argument("file", required=False, type=options.FILE)
@click.option("--transcripts/--no-transcripts", default=True, help="What agents said and did.")
@click.option("--code/--no-code", default=True, help="Diffs, and the check's output.")
def report(run: "Run", file: Path | None, transcripts: bool, code: bool) -> None:
    """Write a run as one self-contained HTML file. It calls no model."""
    say(run.to_html(file or f"{run.id}.html", transcripts=transcripts, code=code))


@click.command()
@options.run
@_result
def diff(run: "Run", result: str | None) -> None:
    """Print a result's changes."""
    text = _chosen(run, result).diff
    click.echo(printable(text) if sys.stdout.isatty() else text, nl=False)


@click.command()
@options.run
@_result
def apply(run: "Run", result: str | None) -> None:
    """Write a result into the project's files, all or nothing."""
    paths = _chosen(run, result).apply()
    say("\n".join(f"Changed {path}" for path in paths) or "It is already applied.")


@click.command()
@options.run
@_result
def accept(run: "Run", result: str | None) -> None:
    """Accept a run, and bring its branch into the project's repository. Nothing is merged."""
    branch = run.accept(result)
    say(f"Accepted. The work is on the branch {branch}" if branch else "Accepted.")


@click.command("open-pr")
@options.run
@click.option("--base", help="The branch to merge into.  [default: the repository's default]")
@click.option("--title", help="[default: the ticket's title, else the objective]")
@click.option("--remote", help="[default: origin]")
@click.option("--draft/--ready", default=True, show_default=True)
def open_pr(run: "Run", **terms: Any) -> None:
    """Push an accepted run's own changes, and open or update its pull request."""
    say(_chosen(run, None).open_pr(**terms))


@click.command()
@options.run
@click.option("--delete", is_flag=True, help="Delete its work too.")
def discard(run: "Run", delete: bool) -> None:
    """Discard a run."""
    run.discard(delete)
    say("Discarded, and its work deleted." if delete else "Discarded. Its work is kept.")


COMMANDS = (runs, report, diff, apply, accept, open_pr, discard)
