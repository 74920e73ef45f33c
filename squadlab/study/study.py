"""A study: its trials, and what they show."""

import os
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from squadlab.errors import InvalidValueError
from squadlab.report import delivered
from squadlab.squad import Squad
from squadlab.study import cautions, searching, summary
from squadlab.study.origins import Origin
from squadlab.study.searching import Search
from squadlab.study.sheets import Sheet
from squadlab.study.trials import read_trials
from squadlab.study.verdict import MARGIN, Verdict, verdict_on

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PERFECT_CHECK = (
    "No trial has a visible check in `passed`, so ladders are assumed to notice every failure. "
    "A real check misses some, and then a ladder solves less."
)


class Study:
    """Made by `sl.compare`, `sl.optimize` or `Study.from_frame`."""

    def __init__(
        self,
        trials: pd.DataFrame,
        *,
        spent: float | None = None,
        squads: Mapping[str, Squad] = {},
        origins: Mapping[str, Origin] = {},
        lone: Collection[str] = (),
        notes: Sequence[str] = (),
        search: Search | None = None,
    ) -> None:
        self.trials = trials
        """One row for each routing, case and repeat. `sl.load_run(row.run)` opens its run."""
        self.spent = float(trials["cost"].sum(skipna=False)) if spent is None else spent
        """US dollars in all, with judges, the search, and cases that were left unfinished."""
        self.squads = dict(squads)
        """A ready squad for each routing."""
        self.origins = dict(origins)
        """For each routing: its squad's name, its models and the prices' version, as it ran."""
        self.search = search
        self._lone, self._notes = lone, notes

    @classmethod
    def from_frame(cls, frame: Sheet) -> Self:
        """Outcomes from anywhere, as a DataFrame or a file: routing, case, solved and cost."""
        return cls(read_trials(frame))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each routing. `cost` and `seconds` are for one trial."""
        return summary.summarise(self.trials)

    @property
    def check_misses(self) -> pd.DataFrame:
        """How often the check that agents see passed work that the scorer failed."""
        return summary.check_misses(self._all_trials)

    @property
    def cautions(self) -> list[str]:
        """What to know before trusting the verdict."""
        return [*self._notes, *cautions.about(self.trials), *cautions.misses(self._all_trials)]

    def verdict(self, reference: str | None = None, margin: float | None = None) -> Verdict:
        """The cheapest routing that is shown to be within `margin` of `reference`.

        By default the reference is the routing that solved the most, and the margin is 0.05.
        After a search, both are the search's.
        """
        if self.search and reference is None:
            reference = self.search.reference
        if margin is None:
            margin = self.search.margin if self.search else MARGIN
        return verdict_on(self.trials, self.summary, reference, margin, self._lone)

    @property
    def recommended(self) -> str:
        """The verdict's routing. After a search, its winner if that held up on fresh cases."""
        if self.search and not self._verdict_if_any(None, None):
            return self.search.reference
        verdict = self.verdict()
        close = verdict.candidate and verdict.candidate.loss <= verdict.margin
        return self.search.winner if self.search and close else verdict.routing

    @property
    def best(self) -> Squad:
        """The squad of the `recommended` routing, ready to run."""
        if self.recommended not in self.squads:
            raise InvalidValueError(
                f"Recorded trials have no squads. The best routing is {self.recommended!r}."
            )
        return self.squads[self.recommended]

    def optimize(self, *, margin: float = MARGIN, holdout: float = 0.5, seed: int = 0) -> "Study":
        """Replay `sl.optimize`'s search on these trials. It runs nothing and costs nothing."""
        trials = self.trials
        seen, fresh = searching.split(list(trials["case"].unique()), holdout, seed)
        families = dict.fromkeys(trials["routing"].unique())
        found, confirming = searching.search(
            searching.Recorded(trials), families, seen, fresh, margin
        )
        notes = [] if trials["passed"].notna().any() else [PERFECT_CHECK]
        spent = found.cost + float(confirming["cost"].sum())
        return Study(
            confirming,
            spent=spent,
            squads=self.squads,
            origins=self.origins,
            notes=notes,
            search=found,
        )

    def plot(self) -> "Figure":
        """Solve rate against cost, with intervals and the frontier."""
        from squadlab.study.plotting import frontier

        return frontier(self.summary)

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        reference: str | None = None,
        margin: float | None = None,
    ) -> str | Path:
        """A self-contained report. Given a path, writes it there and returns the path."""
        from squadlab.study import view

        return delivered(view.page(self, self._verdict_if_any(reference, margin)), path)

    def to_text(self, *, reference: str | None = None, margin: float | None = None) -> str:
        """The verdict, the summary and the cautions, for a terminal."""
        from squadlab.study import view

        return view.text(self, self._verdict_if_any(reference, margin))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from squadlab.study import view

        return view.fragment(self, self._verdict_if_any(None, None))

    def _verdict_if_any(self, reference: str | None, margin: float | None) -> Verdict | None:
        scored = self.summary.index[self.summary["cases"] > 0]
        named = reference or (self.search and self.search.reference)
        if scored.empty or (named in self.summary.index and named not in scored):
            return None
        return self.verdict(reference, margin)

    @property
    def _all_trials(self) -> pd.DataFrame:
        if not self.search or PERFECT_CHECK in self._notes:
            return self.trials
        return pd.concat([self.search.trials, self.trials], ignore_index=True)
