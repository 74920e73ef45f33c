"""What a study is likely to cost, and what it will be able to show."""

from collections import defaultdict
from statistics import fmean

from squadlab.providers import prices
from squadlab.report.words import counted
from squadlab.study.arms import Arm, agents_models
from squadlab.study.bench import Grid
from squadlab.study.statistics import showable_margin
from squadlab.study.wording import money, points
from squadlab.values.usage import Usage

DISAGREEMENT = 0.2
"""The share of cases that just one of two equally good routings solves."""
_BUILDING = Usage(input_tokens=40_000, output_tokens=3000)
_JUDGING = Usage(input_tokens=8000, output_tokens=500)


def likely_cost(grid: Grid) -> tuple[float, bool]:
    """Of the trials still to run, and whether that rests on finished trials of each routing."""
    trials = dict.fromkeys(trial for pairs in grid.values() for _, trial in pairs)
    seen: defaultdict[int, list[float]] = defaultdict(list)
    for trial in trials:
        if trial.scored:
            seen[id(trial.arm)].append(trial.entry.run_cost + trial.entry.other_cost)
    due = [trial.arm for trial in trials if not trial.settled]
    arms = {id(arm): arm for arm in due}
    each = {key: fmean(seen[key]) if seen[key] else _guess(arm) for key, arm in arms.items()}
    return sum(each[id(arm)] for arm in due), all(seen[key] for key in arms)


def cost_forecast(grid: Grid, left: float) -> str:
    cost, measured = likely_cost(grid)
    basis = "going by the finished trials" if measured else "a rough guess from list prices"
    short = " That may not cover every case." if cost > left else ""
    return f"Likely cost: {money(cost)} ({basis}). The budget has {money(max(left, 0))}.{short}"


def margin_forecast(cases: int, comparisons: int) -> str:
    margin = showable_margin(cases, comparisons, DISAGREEMENT)
    if margin == 1:
        return f"{counted(cases, 'case')} cannot show that two routings are equally good."
    return (
        f"{counted(cases, 'case')} can show an equally good routing to be within about "
        f"{points(margin)} (margin={margin:.2f})."
    )


def _guess(arm: Arm) -> float:
    total = 0.0
    for agent in arm.squad.agents:
        cost = prices.cost(agents_models(agent)[0], _BUILDING if agent.can_write else _JUDGING)
        total += (cost or 0.0) * (agent.copies or 1)
    return total
