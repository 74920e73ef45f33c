"""`sl.compare`."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

from squadlab.errors import InvalidValueError
from squadlab.study.arms import Routings, arms_of, baseline_arms
from squadlab.study.bench import Limits, bench_of
from squadlab.study.cases import Case
from squadlab.study.forecast import cost_forecast, margin_forecast
from squadlab.study.origins import origins_of
from squadlab.study.runner import Runner
from squadlab.study.sheets import Sheet
from squadlab.study.study import Study
from squadlab.values.options import DEFAULT_BUDGET
from squadlab.values.team import Team

PARALLEL = 4


def compare(
    squad: Team | None,
    cases: Iterable[Case] | Sheet,
    routings: Routings | None = None,
    *,
    repeats: int = 1,
    budget: float = DEFAULT_BUDGET,
    baselines: bool | Iterable[str] = False,
    trial_budget: float | None = None,
    parallel: int = PARALLEL,
    executor: Executor | None = None,
    show: bool = True,
    **options: Any,
) -> Study:
    """Run every routing on every case. The same call again runs only what is missing.

    Args:
        cases: `sl.Case` objects, a DataFrame, or a CSV, Excel or JSON Lines file.
        routings: By name: what `squad.with_models` takes, or a whole squad.
        budget: The most that all the trials may cost, in US dollars, earlier calls included.
        baselines: Add one agent alone: "cheapest alone", "strongest alone", "retries",
            "escalation", or `True` for all four.
        trial_budget: The most for one trial. A trial that reaches it is scored as it stands.
        parallel: How many trials run at once.
        executor: Where they run: any `concurrent.futures.Executor`, or a Dask client.
        options: Defaults for the cases' fields, such as `project` and `check`, and the runs'
            `allow`, `plan`, `output`, `time_limit` and `check_timeout`.
    """
    limits = Limits(budget=budget, trial_budget=trial_budget, repeats=repeats, parallel=parallel)
    arms = arms_of(squad, routings)
    lone = baseline_arms(baselines, list(arms.values()))
    if taken := arms.keys() & lone.keys():
        raise InvalidValueError(f"{min(taken)!r} is a baseline's name. Rename your routing.")
    arms |= lone
    with bench_of(cases, limits, options) as bench:
        runner = Runner(bench, executor, show)
        grid = bench.grid(arms, list(bench.settings))
        bench.admit(arms, [case for case in grid if not all(t.scored for _, t in grid[case])])
        runner.progress.say(
            cost_forecast(grid, budget - bench.spent),
            margin_forecast(len(grid), len(arms) - 1),
        )
        trials = runner.run("The comparison", grid, budget)
    squads = {name: arm.squad for name, arm in arms.items()}
    return Study(
        trials,
        spent=bench.spent,
        squads=squads,
        origins=origins_of(squads),
        lone=lone.keys(),
        notes=runner.notes,
    )
