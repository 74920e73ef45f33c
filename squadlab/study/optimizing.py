"""`sl.optimize`."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from squadlab.report.words import counted
from squadlab.study.bench import Limits, bench_of
from squadlab.study.candidates import Candidates, Models
from squadlab.study.cases import Case
from squadlab.study.comparing import PARALLEL
from squadlab.study.forecast import margin_forecast
from squadlab.study.origins import origins_of
from squadlab.study.racing import Ladder
from squadlab.study.runner import Runner
from squadlab.study.searching import search, split
from squadlab.study.sheets import Sheet
from squadlab.study.study import Study
from squadlab.study.verdict import MARGIN, check_margin
from squadlab.study.wording import money
from squadlab.values.model import Effort
from squadlab.values.options import DEFAULT_BUDGET
from squadlab.values.team import Team

SEARCH_SHARE = 0.7
"""Of the budget. The rest is kept for the confirmation."""


def optimize(
    squad: Team,
    cases: Iterable[Case] | Sheet,
    models: Models = ("fast", "standard", "premium"),
    *,
    efforts: Sequence[Effort | None] = (),
    margin: float = MARGIN,
    holdout: float = 0.5,
    seed: int = 0,
    budget: float = DEFAULT_BUDGET,
    trial_budget: float | None = None,
    parallel: int = PARALLEL,
    executor: Executor | None = None,
    show: bool = True,
    **options: Any,
) -> Study:
    """Search for the cheapest routing within `margin` of the best, and test it on fresh cases.

    Args:
        models: The models that any role may get, or lists of them by role or agent name.
        efforts: The reasoning efforts to try. By default, the agents' own.
        holdout: The share of the cases that the search never sees.
        seed: Decides which cases those are.

    The other arguments are those of `sl.compare`. `study.best` is the squad to use.
    """
    check_margin(margin)
    limits = Limits(budget=budget, trial_budget=trial_budget, repeats=1, parallel=parallel)
    candidates = Candidates(squad, models, efforts, seed)
    with bench_of(cases, limits, options) as bench:
        seen, fresh = split(list(bench.settings), holdout, seed)
        track = _Live(Runner(bench, executor, show), candidates)
        bench.admit(candidates.arms, list(bench.settings))
        track.runner.progress.say(
            f"Racing {len(candidates.arms)} of {candidates.possible:,} possible routings on "
            f"{counted(len(seen), 'case')}, for at most {money(budget * SEARCH_SHARE)}.",
            f"For the confirmation, {margin_forecast(len(fresh), 1)}",
        )
        checked = all(setting.options.check for setting in bench.settings.values())
        found, trials = search(track, candidates.families(checked), seen, fresh, margin)
    squads = {name: arm.squad for name, arm in candidates.arms.items()}
    squads[found.winner] = candidates.arm(found.steps).squad
    return Study(
        trials,
        spent=bench.spent,
        squads=squads,
        origins=origins_of(squads),
        notes=track.runner.notes,
        search=found,
    )


class _Live:
    def __init__(self, runner: Runner, candidates: Candidates) -> None:
        self.runner, self._candidates = runner, candidates

    def name(self, ladder: Ladder) -> str:
        return self._candidates.name(ladder)

    def heat(self, routings: Sequence[str], cases: Sequence[str]) -> pd.DataFrame:
        bench = self.runner.bench
        grid = bench.grid({name: self._candidates.arms[name] for name in routings}, cases)
        return self.runner.run("The search", grid, bench.limits.budget * SEARCH_SHARE)

    def confirm(self, ladders: Sequence[Ladder], cases: Sequence[str]) -> pd.DataFrame:
        bench = self.runner.bench
        grid = bench.grid({self.name(one): self._candidates.arm(one) for one in ladders}, cases)
        return self.runner.run("The confirmation", grid, bench.limits.budget)

    def spent(self, trials: pd.DataFrame) -> float:
        return self.runner.bench.spent
