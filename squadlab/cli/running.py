"""Commands that drive a run from the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from squadlab.run.run import Run

_budget = click.option("--budget", type=float, help="US dollars in all. A run starts with 5.")
_tokens = click.option("--token-budget", type=int, help="Tokens in all, for unpriced models.")
_rounds = click.option("--max-rounds", type=int, help="Rounds in all. A squad usually has 5.")
_report = click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), help="Write the HTML report here."
)


@click.command()
@click.argument("objective", required=False)
@click.option("--link", "links", multiple=True, help="A ticket: its URL, '#12' or ENG-7.")
@click.option("--project", help="The folder to work on.  [default: the squad's workspace, else .]")
@click.option("--check", help="A command that exits with 0 when the work is right.")
@click.option("--squad", help="A saved squad, or a path with a .squad/ team.")
@click.option("--template", help="A template.  [default: see squadlab squads default cli]")
@click.option("--model", help="One model for every agent: a tier, or provider/id.")
@click.option("--setup", help="A command that installs dependencies. It may use the network.")
@click.option("--python", help="The interpreter or environment for commands.")
@click.option("--input", "inputs", multiple=True, metavar="NAME=PATH", help="Read-only data.")
@click.option("--allow", multiple=True, help="A host, path or tool that needs no approval.")
@click.option("--approve-plan", is_flag=True, default=None, help="Ask before each plan starts.")
@click.option("--max-parallel", type=int, help="How many members work at once.  [default: 5]")
@click.option("--time-limit", type=float, help="Seconds for the whole run.")
@click.option("-p", "texts", nargs=2, multiple=True, metavar="NAME VALUE", help="For a notebook.")
@_budget
@_tokens
@_rounds
@_report
def run(
    objective: str | None,
    links: list[str],
    squad: str | None,
    template: str | None,
    inputs: list[str],
    report: Path | None,
    **options: Any,
) -> None:
    """Have a squad work on a project. Its files stay as they are until you apply the result.

    Exits with 0 if the run is ready for review and its check does not fail.
    OBJECTIVE may instead be a notebook's path (.ipynb), which papermill then executes.
    """
    from squadlab.cli import notebooks
    from squadlab.squad import chosen_squad

    if notebooks.is_meant(objective or "", texts := options.pop("texts")):
        notebooks.execute(objective or "", texts, report)
    chosen = chosen_squad(squad, template, "cli")
    options["project"] = options["project"] or (None if chosen.workspace else ".")
    pairs = (given.rpartition("=") for given in inputs)
    named = {name or Path(path).stem: path for name, _, path in pairs}
    _see_through(chosen.start(objective, link=links or None, inputs=named, **options), report)


@click.command()
@click.argument("run_id", metavar="RUN")
@_budget
@_tokens
@_rounds
@_report
def resume(run_id: str, report: Path | None, **limits: Any) -> None:
    """Go on with a run that was stopped, cut short or interrupted."""
    from squadlab.run.run import load_run

    _see_through(load_run(run_id).resume(**limits), report)


def _see_through(started: "Run", report: Path | None) -> None:
    try:
        started.wait(progress=True)
    except KeyboardInterrupt:
        click.echo(f"\nStopped. The work is kept. To go on: squadlab resume {started.id}", err=True)
        raise SystemExit(130) from None
    conclude(started, report or started.journal.folder / "report.html")


def conclude(ended: "Run", report: Path, decide: bool = True) -> None:
    """Print the outcome and the report's path, and exit by the run's own record."""
    from squadlab.run.narration import summary

    click.echo(f"\n{summary(ended.journal.state)}\n")
    if decide and ended.recommended:
        click.echo(f"Next: squadlab diff|apply|accept|discard {ended.id}")
    click.echo(f"Report: {ended.to_html(report)}")
    raise SystemExit(0 if ended.status == "ready" and ended.passed is not False else 1)


COMMANDS = (run, resume)
