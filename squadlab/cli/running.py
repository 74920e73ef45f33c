"""Commands that drive a run from the terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from squadlab.cli import options
from squadlab.cli.printing import say

if TYPE_CHECKING:
    from squadlab.run.run import Run

_budget = click.option("--budget", type=float, help="US dollars in all. A run starts with 5.")
_tokens = click.option("--token-budget", type=int, help="Tokens in all, for unpriced models.")
_rounds = click.option("--max-rounds", type=int, help="Rounds in all. A squad usually has 5.")


def _inputs(_: click.Context, __: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    """A path can have an equals sign of its own, as in sales/year=2027."""
    paths: dict[str, str] = {}
    for text in given:
        name, equals, path = text.partition("=")
        if not equals or Path(name).name != name:
            name, path = Path(text).stem, text
        if paths.setdefault(name, path) != path:
            raise click.BadParameter(f"two are called {name!r}. Name one: --input other={path}")
    return paths


@click.command()
@click.argument("objective", required=False)
@click.option("--link", "links", multiple=True, help="A ticket: its URL, '#12' or ENG-7.")
@click.option("--project", help="The folder to work on.  [default: the squad's workspace, else .]")
@options.check
@click.option("--squad", help="A saved squad, or a path with a .squad/ team.")
@click.option("--template", help="A template.  [default: see squadlab squads default cli]")
@options.model
@options.setup
@options.python
@click.option(
    "--input",
    "inputs",
    multiple=True,
    callback=_inputs,
    metavar="[NAME=]PATH",
    help="Read-only data.",
)
@options.allow
@click.option("--approve-plan", is_flag=True, default=None, help="Ask before each plan starts.")
@click.option("--max-parallel", type=int, help="How many members work at once.  [default: 5]")
@click.option("--time-limit", type=float, help="Seconds for the whole run.")
@options.parameters
@_budget
@_tokens
@_rounds
@options.report
def run(
    objective: str | None,
    links: list[str],
    squad: str | None,
    template: str | None,
    texts: list[tuple[str, str]],
    report: Path | None,
    **terms: Any,
) -> None:
    """Have a squad work on a project. Its files stay as they are until you apply the result.

    Exits with 0 if the run is ready for review and its check does not fail.
    OBJECTIVE may instead be a notebook's path (.ipynb), which papermill then executes.
    """
    from squadlab.cli import notebooks
    from squadlab.squad import chosen_squad

    if notebooks.is_meant(objective or "", texts):
        notebooks.execute(objective or "", texts, report)
    chosen = chosen_squad(squad, template, "cli")
    terms["project"] = terms["project"] or (None if chosen.workspace else ".")
    _see_through(chosen.start(objective, link=links or None, **terms), report)


@click.command()
@options.run
@_budget
@_tokens
@_rounds
@options.report
def resume(run: "Run", report: Path | None, **limits: Any) -> None:
    """Go on with a run that was stopped, cut short or interrupted."""
    _see_through(run.resume(**limits), report)


def _see_through(started: "Run", report: Path | None) -> None:
    try:
        started.wait(progress=True)
    except KeyboardInterrupt:
        say(f"\nStopped. The work is kept. To go on: squadlab resume {started.id}", err=True)
        raise SystemExit(130) from None
    conclude(started, report or started.journal.folder / "report.html")


def conclude(ended: "Run", report: Path, decide: bool = True) -> None:
    """Print the outcome and the report's path, and exit by the run's own record."""
    from squadlab.run.narration import summary

    say(f"\n{summary(ended.journal.state)}\n")
    if decide and ended.recommended:
        say(f"Next: squadlab diff|apply|accept|discard {ended.id}")
    say(f"Report: {ended.to_html(report)}")
    raise SystemExit(0 if ended.status == "ready" and ended.passed is not False else 1)


COMMANDS = (run, resume)
