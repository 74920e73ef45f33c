"""What `compare` and `optimize` share: run a grid of trials, in view, and note what is missing."""

from typing import Any

import pandas as pd

from squadlab.report.words import counted
from squadlab.study.bench import Bench, Grid, whole_cases
from squadlab.study.dispatch import Dispatch
from squadlab.study.progress import Progress
from squadlab.study.wording import money
from squadlab.study.workers import as_executor


class Runner:
    def __init__(self, bench: Bench, executor: Any, show: bool) -> None:
        self.bench, self.progress = bench, Progress(bench, show)
        self._executor = None if executor is None else as_executor(executor)
        self._shortfalls: list[str] = []

    def run(self, stage: str, grid: Grid, budget: float) -> pd.DataFrame:
        """Case by case, so that a spent budget leaves every routing with the same cases."""
        self.progress.begin(stage, grid)
        dispatch = Dispatch(self.bench, budget, self._executor, self.progress.update)
        dispatch.run(trial for pairs in grid.values() for _, trial in pairs)
        self.progress.update(now=True)
        trials = whole_cases(grid)
        if (done := trials["case"].nunique()) < len(grid):
            self._shortfalls.append(
                f"{stage} ran out of budget after {done} of {counted(len(grid), 'case')}. The "
                "others count for no routing. The same call with a higher budget goes on."
            )
        return trials

    @property
    def notes(self) -> list[str]:
        notes = list(self._shortfalls)
        if held := sum(trial.entry.held for trial in self.bench.trials.values()):
            notes.append(
                f"Lost workers may have spent up to {money(held)}. That counts against the "
                "budget, and not against any routing."
            )
        return notes
