"""Shows a study at work: in a notebook's output, or as lines on standard error."""

import sys
import time
from collections import Counter
from typing import Any

from squadlab.run.attention import printable, shell
from squadlab.study import view
from squadlab.study.bench import Bench, Grid
from squadlab.study.wording import money

_SECONDS_BETWEEN = {"notebook": 0.25, "terminal": 5.0}


class Progress:
    def __init__(self, bench: Bench, shown: bool) -> None:
        self._bench = bench
        self._medium = ("notebook" if shell() else "terminal") if shown else None
        self._said: list[str] = []
        self._stage, self._grid = "", Grid()
        self._display: Any = None
        self._drawn = 0.0

    def say(self, *sentences: str) -> None:
        self._said += sentences
        if self._medium == "terminal":
            print(printable("\n".join(sentences)), file=sys.stderr, flush=True)

    def begin(self, stage: str, grid: Grid) -> None:
        self._stage, self._grid = stage, grid
        self.update(now=self._medium == "notebook")

    def update(self, now: bool = False) -> None:
        if self._medium and (
            now or time.monotonic() - self._drawn > _SECONDS_BETWEEN[self._medium]
        ):
            self._drawn = time.monotonic()
            self._draw()

    def _draw(self) -> None:
        counts: dict[str, Counter[str]] = {}
        for name, trial in (pair for pairs in self._grid.values() for pair in pairs):
            solved = trial.scored and bool(trial.entry.solved)
            counts.setdefault(name, Counter()).update(
                {"all": 1, "done": trial.settled, "solved": solved, "errors": trial.tried}
            )
        total = sum(counts.values(), Counter[str]())
        status = (
            f"{self._stage}: {total['done']:,} of {total['all']:,} trials, "
            f"{money(self._bench.spent)} of {money(self._bench.limits.budget)}"
        ) + (f", {total['errors']} with errors" if total["errors"] else "")
        if self._medium == "terminal":
            print(status, file=sys.stderr, flush=True)
            return
        from IPython.display import display

        bundle = {"text/html": view.progress(status, self._said, counts), "text/plain": status}
        if self._display:
            self._display.update(bundle, raw=True)
        else:
            self._display = display(bundle, raw=True, display_id=True)
