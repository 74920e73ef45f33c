"""The search: race routings on ever more cases, and predict ladders from their outcomes."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, zip_longest

import numpy as np

from squadlab.study.statistics import Array, Pairs, normal_share

Ladder = tuple[str, ...]
"""Routings in the order of trying. A routing alone is a ladder of one step."""

LONGEST_LADDER = 3
FIRST_CASES = 8
HEATS = 4
FINALISTS = 5
CLEARLY = 1.645
"""Standard errors. Dropping a good routing by mistake costs a saving, never the guarantee."""
SAFELY = 0.5
"""Standard errors of room that the pick must have, since the best of many is partly lucky.

It is small because the reference, too, is the best of many.
"""


@dataclass(frozen=True)
class Outcomes:
    """Routings by cases. A case that a routing has no score for is NaN in `solved`."""

    solved: Array
    cost: Array
    passed: Array
    """By the check that agents see, which is what makes a ladder stop."""

    def of_rows(self, rows: Array) -> "Outcomes":
        return Outcomes(self.solved[rows], self.cost[rows], self.passed[rows])

    def climb(self, steps: Array) -> "Outcomes":
        """What ladders would do, given as rows of indexes: go up a step when the check fails."""
        result = self.of_rows(steps[:, -1])
        for rows in steps.T[-2::-1]:
            first = self.of_rows(rows)
            stops = first.passed > 0
            result = Outcomes(
                np.where(stops | np.isnan(first.solved), first.solved, result.solved),
                first.cost + np.where(stops, 0, result.cost),
                np.where(stops, 1, result.passed),
            )
        return result


Measure = Callable[[Sequence[str], int], Outcomes]
"""These routings on the first so many cases. It gives fewer cases if the budget is spent."""


@dataclass(frozen=True)
class Standing:
    winner: Ladder
    reference: str
    """The routing that solved the most."""
    contenders: list[str]
    """The routings that are no clear losers, those most worth measuring first."""


def race(
    families: Mapping[str, Hashable], cases: int, measure: Measure, margin: float
) -> Standing | None:
    """Routings of one family can be steps of one ladder. `None` if nothing could be scored.

    The cases double with each heat. Clear losers leave, and at most half of the field goes on.
    """
    field, standing = list(families), None
    for heat in _heats(cases):
        outcomes = measure(field, heat)
        standing = rank(field, families, outcomes, margin) or standing
        if standing is None or outcomes.solved.shape[1] < heat:
            break
        field = standing.contenders[: max(math.ceil(len(field) / 2), FINALISTS)]
    return standing


def rank(
    names: Sequence[str], families: Mapping[str, Hashable], outcomes: Outcomes, margin: float
) -> Standing | None:
    scored = (~np.isnan(outcomes.solved)).sum(axis=1)
    if not scored.any():
        return None
    usable = np.flatnonzero(scored * 2 > scored.max())
    usable = usable[np.argsort(np.nanmean(outcomes.cost[usable], axis=1), kind="stable")]
    names, outcomes = [names[row] for row in usable.tolist()], outcomes.of_rows(usable)
    strongest = _strongest(outcomes.solved)
    ladders, solved, cost = _field([families[name] for name in names], outcomes)
    evidence = Pairs.of(outcomes.solved[strongest[0]], solved).evidence(margin)
    safe = evidence >= SAFELY
    safe[strongest[0]] = True
    winner = int(np.where(safe, cost, np.inf).argmin())
    hopeful = np.flatnonzero(evidence > -CLEARLY)
    # Dearer rivals count too: they stand in if the winner has only been lucky.
    promise = normal_share(evidence[hopeful]) / np.maximum(cost[hopeful], 1e-12)
    rivals = _once(ladders[place] for place in (winner, *hopeful[np.argsort(-promise)]))
    turns = zip_longest(rivals[len(ladders[winner]) :], strongest[1:], fillvalue=strongest[0])
    order = _once([ladders[winner], strongest[:1], *turns])
    return Standing(
        tuple(names[row] for row in ladders[winner]),
        names[strongest[0]],
        [names[row] for row in order],
    )


def _heats(cases: int) -> list[int]:
    sizes = (math.ceil(cases / 2**halvings) for halvings in range(HEATS))
    return sorted({min(max(size, FIRST_CASES), cases) for size in sizes})


def _strongest(solved: Array) -> list[int]:
    """The rows that may be the best, the likeliest first. A tie goes to the dearer."""
    rates = np.nanmean(solved, axis=1)
    order = np.argsort(rates, kind="stable")[::-1]
    evidence = Pairs.of(solved[order[0]], solved).evidence(0.0)
    return [int(row) for row in order if evidence[row] > -CLEARLY]


def _field(
    families: Sequence[Hashable], outcomes: Outcomes
) -> tuple[list[tuple[int, ...]], Array, Array]:
    """Each routing, then each ladder from cheaper to dearer, with its scores and its mean cost."""
    groups = [steps for steps in _ladders(families) if steps]
    climbed = [outcomes.climb(np.array(steps)) for steps in groups]
    solved = np.concatenate([one.solved for one in climbed])
    costs = np.ma.masked_invalid(np.concatenate([one.cost for one in climbed]))
    return list(chain(*groups)), solved, costs.mean(axis=1).filled(np.inf)


def _ladders(families: Sequence[Hashable]) -> Iterator[list[tuple[int, ...]]]:
    for length in range(1, LONGEST_LADDER + 1):
        every = combinations(range(len(families)), length)
        yield [steps for steps in every if len({families[row] for row in steps}) == 1]


def _once(groups: Iterable[Sequence[int]]) -> list[int]:
    return list(dict.fromkeys(chain.from_iterable(groups)))
