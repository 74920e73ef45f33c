"""The command that compares routings."""

from pathlib import Path
from typing import Any

import click

from squadlab.cli import options
from squadlab.cli.printing import say


@click.command()
@click.argument("cases", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--routing",
    "routings",
    multiple=True,
    metavar="[NAME:]MODELS",
    help='One to compare: "fast", "lead=premium,developer=fast", or a ladder, "fast>premium". '
    'To name it, begin with the name, a colon and a space: "cheap: fast".',
)
@click.option("--template", default="build-review", show_default=True, help="The way of working.")
@click.option("--squad", help="A saved squad or a .squad/ team's path, in place of the template.")
@click.option("--baselines", is_flag=True, help="Add one agent alone, retries and escalation.")
@click.option("--project", help="The folder of the cases that name none.")
@click.option("--check", help="The check that agents see, for the cases that have none.")
@click.option("--hidden-check", help="The check that scores, for the cases that have none.")
@options.setup
@options.python
@options.allow
@click.option("--repeats", default=1, show_default=True, help="Trials of each routing on a case.")
@click.option("--budget", default=5.0, show_default=True, help="The most to spend, in US dollars.")
@click.option("--trial-budget", type=float, help="The most for one trial.")
@click.option("--time-limit", type=float, help="Seconds for one trial.")
@click.option("--parallel", default=4, show_default=True, help="How many trials run at once.")
@click.option("--reference", help="The routing to match.  [default: the one that solves the most]")
@click.option("--margin", default=0.05, show_default=True, help="The solve rate you would give up.")
@options.report
@click.option("--trials", type=options.FILE, help="Write the trials here, as CSV.")
def compare(
    routings: list[str],
    template: str,
    squad: str | None,
    reference: str | None,
    margin: float,
    report: Path | None,
    trials: Path | None,
    **terms: Any,
) -> None:
    """Find the cheapest routing that is good enough, on the cases in a CSV, Excel or JSONL file.

    The same command again finishes an interrupted study. Exits with 1 if there is no verdict.
    """
    from squadlab.files import reporting
    from squadlab.squad import Squad, squad_called
    from squadlab.study import comparing
    from squadlab.study.arms import arms_of, baseline_arms
    from squadlab.study.verdict import check_margin

    check_margin(margin)
    team = squad_called(squad) if squad else Squad.from_template(template)
    named = dict(map(_routing, routings)) or {team.name: team}
    if len(named) < len(routings):
        raise click.BadParameter("two routings have the same name.", param_hint="--routing")
    names = [*named, *baseline_arms(terms["baselines"], list(arms_of(team, named).values()))]
    if reference not in (None, *names):
        raise click.BadParameter(f"choose one of: {', '.join(names)}", param_hint="--reference")
    try:
        study = comparing.compare(team, routings=named, **terms)
    except KeyboardInterrupt:
        say("\nStopped. The work is kept, and the same command goes on.", err=True)
        raise SystemExit(130) from None
    say(study.to_text(reference=reference, margin=margin))
    if trials:
        with reporting(f"write {trials}"):
            trials.parent.mkdir(parents=True, exist_ok=True)
            study.trials.to_csv(trials, index=False)
    if report:
        say(f"Report: {study.to_html(report, reference=reference, margin=margin)}")
    raise SystemExit(0 if study.trials["solved"].notna().any() else 1)


def _routing(given: str) -> tuple[str, Any]:
    """A colon alone can be a part of a model's id, as in ollama/qwen3:8b."""
    from squadlab.values.model import Escalate

    name, _, models = given.rpartition(": ")
    chosen = {}
    for part in models.split(","):
        who, _, ladder = part.rpartition("=")
        steps = [step.strip() for step in ladder.split(">")]
        chosen[who.strip()] = Escalate(steps) if len(steps) > 1 else steps[0]
    if "" in chosen and "," in models:
        raise click.BadParameter(f"in {given!r}, say who gets each model: lead=premium,Dev=fast")
    return name.strip() or given, chosen.get("", chosen)


COMMANDS = (compare,)
