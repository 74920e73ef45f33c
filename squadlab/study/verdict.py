"""The cheapest routing that is shown to be good enough, and the words for it."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd

from squadlab.errors import InvalidValueError
from squadlab.journal.outcome import some
from squadlab.report.words import counted
from squadlab.study.statistics import Array, Pairs
from squadlab.study.summary import cost_per
from squadlab.study.trials import by_case
from squadlab.study.wording import money, points, times

MARGIN = 0.05


@dataclass(frozen=True)
class Candidate:
    """A routing that is cheaper than the reference. Losses are in solve rate: 0.05 is 5 points."""

    routing: str
    saving: float
    loss: float
    worst_loss: float
    cases: int
    more_cases: int | None = None
    """How many more would likely show it to be within the margin. `None` if none would."""
    more_cost: float | None = None


@dataclass(frozen=True, repr=False)
class Verdict:
    routing: str
    """The cheapest routing shown to be good enough. The reference, if none is."""
    saving: float
    """The reference's cost divided by this routing's: 5.0 is five times cheaper."""
    reasons: str
    reference: str
    margin: float
    candidate: Candidate | None
    """The most promising cheaper routing that is not shown to be good enough."""
    comparisons: pd.DataFrame = field(compare=False)
    """Each cheaper routing against the reference."""

    @property
    def advice(self) -> str:
        return f"{'Keep' if self.routing == self.reference else 'Use'} {self.routing}"

    @property
    def text(self) -> str:
        return f"{self.advice}: {self.reasons}"

    def __repr__(self) -> str:
        return self.text


def decide(scores: Array, costs: Array, reference: Array, margin: float) -> tuple[Array, Array]:
    """The index of the routing to use, and each routing's worst plausible loss.

    `scores` is routings by cases. Leading axes are separate studies.
    """
    theirs = np.take_along_axis(scores, reference[..., None, None], axis=-2)
    cheaper = costs < np.take_along_axis(costs, reference[..., None], axis=-1)
    worst = Pairs.of(theirs, scores).worst_loss(cheaper.sum(axis=-1, keepdims=True))
    shown = cheaper & (worst <= margin)
    cheapest = np.where(shown, costs, np.inf).argmin(axis=-1)
    return np.where(shown.any(axis=-1), cheapest, reference), worst


def check_margin(margin: object) -> None:
    if not isinstance(margin, Real) or not 0 < float(margin) < 1:
        raise InvalidValueError(
            f"margin={margin!r} is not between 0 and 1. For 5 points of solve rate, give 0.05."
        )


def verdict_on(
    trials: pd.DataFrame,
    summary: pd.DataFrame,
    reference: str | None,
    margin: float,
    lone: Collection[str],
) -> Verdict:
    """`lone` names the routings in which one agent works alone."""
    check_margin(margin)
    reference = _reference(summary, reference)
    scores, costs = by_case(trials, "solved"), _paired_costs(trials, summary["cost"], reference)
    place = np.asarray(summary.index.get_loc(reference))
    chosen, worst = decide(scores.to_numpy(), costs.to_numpy(), place, margin)
    pairs = Pairs.of(scores.loc[reference].to_numpy(), scores.to_numpy())
    columns = {"saving": costs[reference] / costs, "loss": pairs.loss, "worst_loss": worst}
    table = pd.DataFrame(columns | {"cases": pairs.cases, "shown": worst <= margin})
    table = table[costs < costs[reference]].sort_values("saving", ascending=False)
    routing = str(summary.index[int(chosen)])
    winner = None if routing == reference else _candidate(table, routing)
    still_open = table[(costs[table.index] < costs[routing]) & (table["cases"] > 0)]
    candidate = None
    if name := _most_promising(still_open, margin):
        own = Pairs.of(scores.loc[reference].to_numpy(), scores.loc[name].to_numpy())
        both = trials[trials["routing"].isin([name, reference])]
        candidate = _candidate(table, name, own.cases_to_show(margin, len(table)), both)
    sentences = [
        _choice(winner, reference, margin, costs),
        _on_squads(scores, routing, margin, lone, bool(winner)) if routing in lone else "",
        _outlook(candidate, margin) if candidate and (candidate.more_cases or not winner) else "",
    ]
    if not scores.max(axis=None):
        sentences, candidate = ["no routing solved a case, so they cannot be told apart."], None
    reasons, saving = " ".join(filter(None, sentences)), winner.saving if winner else 1.0
    return Verdict(routing, saving, reasons, reference, margin, candidate, table)


def _reference(summary: pd.DataFrame, named: str | None) -> str:
    scored, named = summary[summary["cases"] > 0], None if named is None else str(named)
    if named is not None and named not in summary.index and len(summary):
        routings = some(list(summary.index), 30)
        raise InvalidValueError(f"There is no routing {named!r}. Routings: {routings}")
    if scored.empty or (named is not None and named not in scored.index):
        whose = "No trial" if named is None else f"No trial of {named}"
        raise InvalidValueError(f"{whose} was scored, so there is no verdict. See study.cautions.")
    best = scored.sort_values(["solve_rate", "cost"], ascending=False).index[0]
    return str(best) if named is None else named


def _paired_costs(
    trials: pd.DataFrame, costs: "pd.Series[float]", reference: str
) -> "pd.Series[float]":
    """Each in proportion to the reference's on the cases that the two share."""
    cases = {name: set(own) for name, own in trials.groupby("routing")["case"]}
    paired = costs.copy()
    for name in costs.index:
        if cases[name] != cases[reference]:
            both = trials[trials["case"].isin(cases[name] & cases[reference])]
            shared = cost_per(both, both["solved"].notna()).reindex(costs.index)
            ratio = shared[name] / shared[reference] if shared[reference] > 0 else math.nan
            paired[name] = costs[reference] * ratio
    return paired


def _most_promising(table: pd.DataFrame, margin: float) -> str | None:
    """The cheapest that looks good enough, else the one that comes closest."""
    close = table[table["loss"] < margin]
    ranked = close if len(close) else table.sort_values("loss", kind="stable")
    return str(ranked.index[0]) if len(ranked) else None


def _candidate(
    table: pd.DataFrame, name: str, needed: int | None = None, trials: pd.DataFrame | None = None
) -> Candidate:
    row = table.to_dict("index")[name]
    more = cost = None
    if needed and trials is not None:
        more = math.ceil(float(f"{needed - row['cases']:.2g}"))
        cost = more * float(trials["cost"].sum()) / trials["case"].nunique()
    return Candidate(name, row["saving"], row["loss"], row["worst_loss"], row["cases"], more, cost)


def _choice(
    winner: Candidate | None, reference: str, margin: float, costs: "pd.Series[float]"
) -> str:
    if winner:
        bound = f"it solves at most {points(winner.worst_loss)} less"
        return (
            f"it is {times(winner.saving)} than {reference}, and shown to be "
            f"within {points(margin)} of it. On {counted(winner.cases, 'case')}, with 95% "
            f"confidence, {bound if winner.worst_loss > 0 else 'it solves no less'}."
        )
    if math.isnan(costs[reference]):
        return "its cost is unknown, so nothing can be shown to be cheaper."
    if not (costs < costs[reference]).any():
        return "no routing is known to be cheaper."
    return f"no cheaper routing is shown to be within {points(margin)} of it."


def _on_squads(
    scores: pd.DataFrame, routing: str, margin: float, lone: Collection[str], shown: bool
) -> str:
    """A lone agent that is only the reference has yet to be tested against the squads."""
    pairs = Pairs.of(scores.drop(index=list(lone)).to_numpy(), scores.loc[routing].to_numpy())
    if shown or (pairs.worst_loss(1) <= margin).all():
        return "You don't need a squad for this work."
    return "No squad has done better so far." if (pairs.loss <= 0).all() else ""


def _outlook(candidate: Candidate, margin: float) -> str:
    seen = f"{points(abs(candidate.loss))} {'less' if candidate.loss > 0 else 'more'}"
    facts = (
        f"The best other candidate, {candidate.routing}, is {times(candidate.saving)} and solved "
        f"{seen if abs(candidate.loss) > 1e-9 else 'as much'}, but may be up to "
        f"{points(candidate.worst_loss)} worse."
    )
    if candidate.more_cases is None or candidate.more_cost is None:
        return f"{facts} More cases are unlikely to bring it within {points(margin)}."
    more = counted(candidate.more_cases, "more case")
    return f"{facts} To settle it, run the two on about {more}, about {money(candidate.more_cost)}."
