"""A search and its confirmation, whether the trials are run now or were recorded."""

import random
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from squadlab.errors import InvalidValueError
from squadlab.study.racing import Ladder, Outcomes, race
from squadlab.study.trials import by_case, trials_frame
from squadlab.study.verdict import check_margin

FEWEST_CASES = 4


class Track(Protocol):
    """Where trials come from. Asking for one twice costs nothing more."""

    def name(self, ladder: Ladder) -> str: ...

    def spent(self, trials: pd.DataFrame) -> float:
        """What it has cost to get these trials, which are all so far."""

    def heat(self, routings: Sequence[str], cases: Sequence[str]) -> pd.DataFrame: ...

    def confirm(self, ladders: Sequence[Ladder], cases: Sequence[str]) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Search:
    """How the winner was found. None of these trials is in the study's own."""

    winner: str
    reference: str
    margin: float
    routings: int
    cases: int
    cost: float
    steps: Ladder = field(repr=False)
    trials: pd.DataFrame = field(repr=False, compare=False)


def split(cases: Sequence[str], holdout: float, seed: int) -> tuple[list[str], list[str]]:
    """The cases to search on, and those to confirm on."""
    if not 0 < holdout < 1:
        raise InvalidValueError(f"holdout={holdout!r} is not a share between 0 and 1.")
    if len(cases) < FEWEST_CASES:
        raise InvalidValueError(
            f"A search needs at least {FEWEST_CASES} cases, and has {len(cases)}. Add more."
        )
    shuffled = random.Random(seed).sample(sorted(cases), len(cases))
    kept_back = min(max(round(len(cases) * holdout), 1), len(cases) - 1)
    return shuffled[kept_back:], shuffled[:kept_back]


def search(
    track: Track,
    families: Mapping[str, Hashable],
    seen: Sequence[str],
    fresh: Sequence[str],
    margin: float,
) -> tuple[Search, pd.DataFrame]:
    """The search, and the trials that confirm or refute its winner."""
    check_margin(margin)
    heats: list[pd.DataFrame] = []

    def measure(routings: Sequence[str], count: int) -> Outcomes:
        heats.append(track.heat(routings, seen[:count]))
        done = set(heats[-1]["case"])
        return outcomes(heats[-1], routings, [case for case in seen[:count] if case in done])

    standing = race(families, len(seen), measure, margin)
    trials = pd.concat(heats).drop_duplicates(["routing", "case", "repeat"], ignore_index=True)
    if standing is None:
        errors = trials["error"].dropna()
        why = errors.iloc[0] if len(errors) else "The budget ended first: give a higher one."
        raise InvalidValueError(f"The search could not score one case with every routing. {why}")
    found = Search(
        winner=track.name(standing.winner),
        reference=standing.reference,
        margin=margin,
        routings=len(families),
        cases=trials["case"].nunique(),
        cost=track.spent(trials),
        steps=standing.winner,
        trials=trials,
    )
    finalists = dict.fromkeys([standing.winner, (standing.reference,)])
    return found, track.confirm(list(finalists), fresh)


def outcomes(trials: pd.DataFrame, routings: Sequence[str], cases: Sequence[str]) -> Outcomes:
    """Where the check's verdict is unknown, a ladder stops."""
    solved, cost, passed = (
        by_case(trials, column).reindex(index=[*routings], columns=[*cases]).to_numpy(float)
        for column in ("solved", "cost", "passed")
    )
    return Outcomes(solved, cost, np.nan_to_num(passed, nan=1.0))


class Recorded:
    """Trials that have been run already. A ladder's are worked out from those of its steps."""

    def __init__(self, trials: pd.DataFrame) -> None:
        first = trials[trials["repeat"] == 1]
        self._trials = first if first["passed"].notna().any() else first.assign(passed=first.solved)

    def name(self, ladder: Ladder) -> str:
        return " → ".join(ladder)

    def spent(self, trials: pd.DataFrame) -> float:
        return float(trials["cost"].sum())

    def heat(self, routings: Sequence[str], cases: Sequence[str]) -> pd.DataFrame:
        trials = self._trials
        return trials[trials["routing"].isin(routings) & trials["case"].isin(cases)]

    def confirm(self, ladders: Sequence[Ladder], cases: Sequence[str]) -> pd.DataFrame:
        rows = []
        for ladder in ladders:
            steps = outcomes(self.heat(ladder, cases), ladder, cases)
            climbed = steps.climb(np.arange(len(ladder))[None])
            rows += [
                {"routing": self.name(ladder), "case": case, "solved": solved > 0, "cost": cost}
                for case, solved, cost in zip(cases, *climbed.solved, *climbed.cost, strict=True)
                if not np.isnan(solved)
            ]
        return trials_frame(rows)
