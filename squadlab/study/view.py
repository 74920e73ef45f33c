"""A study as a page, as a notebook's output and as text. The verdict comes first in each."""

import functools
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

from squadlab.report import framed
from squadlab.report.markup import stylesheet, template
from squadlab.report.masking import masked
from squadlab.report.words import counted, duration
from squadlab.run.attention import printable
from squadlab.study import wording
from squadlab.study.verdict import Verdict

if TYPE_CHECKING:
    from squadlab.study.study import Study

MOST_CASES_SHOWN = 300
NO_VERDICT = "There is no verdict: too few trials were scored."


def page(study: "Study", verdict: Verdict | None) -> str:
    return framed("squadlab study", _body(study, verdict, "page"), _template("study.css").render())


def fragment(study: "Study", verdict: Verdict | None) -> str:
    return template("fragment").render(css=_css(), body=_body(study, verdict, "output"))


def progress(status: str, said: Sequence[str], counts: Mapping[str, Counter[str]]) -> str:
    body = _template("progress.html").render(status=status, said=said, counts=counts)
    return template("fragment").render(css=_css(), body=body)


def text(study: "Study", verdict: Verdict | None) -> str:
    summary = study.summary.sort_values("cost")
    low, high = (summary[end].map(wording.percent) for end in ("solve_low", "solve_high"))
    columns = {
        "cases": summary["cases"],
        "solved": summary["solve_rate"].map(wording.percent),
        "95% interval": low.astype(str) + " to " + high.astype(str),
        "per case": summary["cost"].map(wording.money),
        "per solved": summary["cost_per_solved"]
        .map(wording.money)
        .where(summary["solve_rate"] > 0, ""),
        "errors": summary["errors"],
    }
    table = pd.DataFrame(columns).rename_axis(None).to_string() if len(summary) else ""
    parts = [verdict.text if verdict else NO_VERDICT, _search(study), table]
    parts += [
        *(f"! {caution}" for caution in study.cautions),
        f"Spent: {wording.money(study.spent)}",
    ]
    return printable("\n\n".join(filter(None, parts)))


def _search(study: "Study") -> str:
    if not (found := study.search):
        return ""
    story = (
        f"The search raced {counted(found.routings, 'routing')} on {counted(found.cases, 'case')} "
        f"for {wording.money(found.cost)}, and picked {found.winner}. The figures here come only "
        "from cases that it never saw."
    )
    if found.winner == found.reference:
        return story
    if study.recommended != found.winner:
        return f"{story} The pick did not hold up on them, so study.best is {found.reference}."
    proof = "" if study.verdict().routing == found.winner else ", though that is not yet proof"
    return f"{story} The pick held up on them{proof}: it is study.best."


def _body(study: "Study", verdict: Verdict | None, medium: str) -> str:
    summary = study.summary.sort_values("cost")
    body = _template("study.html").render(
        medium=medium,
        study=study,
        verdict=verdict,
        no_verdict=NO_VERDICT,
        search=_search(study),
        rows=summary.to_dict("index"),
        against=verdict.comparisons.to_dict("index") if verdict else {},
        misses=study.check_misses.to_dict("index"),
        chart=_chart(study) if summary["cost"].count() > 1 else "",
        cases=_cases(study.trials) if medium == "page" else {},
        origins={name: study.origins[name] for name in summary.index if name in study.origins},
    )
    return masked(body, None)


def _chart(study: "Study") -> str:
    from squadlab.study.plotting import svg

    return b64encode(masked(svg(study.plot()), None).encode()).decode()


def _cases(trials: pd.DataFrame) -> dict[str, dict[str, list[tuple[str, str]]]]:
    """By case and routing: each trial's outcome and its run."""
    shown = trials[trials["case"].isin(trials["case"].unique()[:MOST_CASES_SHOWN])]
    outcomes = shown["solved"].map({True: "solved", False: "unsolved"}).fillna("error")
    cases: dict[str, dict[str, list[tuple[str, str]]]] = {}
    columns = shown["case"], shown["routing"], outcomes, shown["run"].fillna("")
    for case, routing, outcome, run in zip(*columns, strict=True):
        cases.setdefault(case, {}).setdefault(routing, []).append((outcome, run))
    return cases


@functools.cache
def _css() -> str:
    return stylesheet() + _template("study.css").render()


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = template("page", "squadlab.study").environment
    own: dict[str, Any] = {
        "money": wording.money,
        "percent": wording.percent,
        "points": wording.points,
        "times": wording.times,
        "seconds": lambda seconds: "" if pd.isna(seconds) else duration(seconds),
    }
    environment.filters.update(own)
    return environment.get_template(name)
