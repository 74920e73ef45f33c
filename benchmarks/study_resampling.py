"""Tests a study's statistics on recorded outcomes, by resampling through squadlab's own code.

    python benchmarks/study_resampling.py OUTCOMES.csv

The file has the columns routing, case, solved and cost, and a row for every routing and case. Its
cases are the population: a routing's true solve rate is its rate on all of them.
"""

import argparse
from collections.abc import Sequence

import numpy as np
import pandas as pd

import squadlab as sl
from squadlab.study import racing, searching
from squadlab.study.racing import Outcomes
from squadlab.study.statistics import Array, Pairs, wilson
from squadlab.study.verdict import decide

SIZES = (20, 50, 200)


class Population:
    def __init__(self, trials: pd.DataFrame, seed: int = 0) -> None:
        self.names, self.cases = list(trials["routing"].unique()), list(trials["case"].unique())
        found = searching.outcomes(trials, self.names, self.cases)
        self.solved, self.cost = found.solved, found.cost
        self.rates, self.costs = self.solved.mean(axis=1), self.cost.mean(axis=1)
        self.best = int(self.rates.argmax())
        self.random = np.random.default_rng(seed)

    def draw(self, studies: int, cases: int) -> tuple[Array, Array]:
        """Scores by study, routing and case, and costs by study and routing."""
        picks = self.random.integers(len(self.cases), size=(studies, cases))
        return self.solved[:, picks].swapaxes(0, 1), self.cost[:, picks].mean(axis=-1).T


def coverage(population: Population, cases: int, studies: int) -> dict[str, float]:
    low, high = wilson(population.draw(studies, cases)[0].mean(axis=-1), cases)
    covered = ((low <= population.rates) & (population.rates <= high)).mean(axis=0)
    return {"cases": cases, "covered": covered.mean(), "worst routing": covered.min()}


def verdicts(population: Population, cases: int, margin: float, studies: int) -> dict[str, float]:
    """All routings against the truly best. A study is wrong if it passes any that is outside."""
    scores, costs = population.draw(studies, cases)
    chosen, worst = decide(scores, costs, np.full(studies, population.best), margin)
    outside = population.rates[population.best] - population.rates > margin
    passed = (worst <= margin) & (costs < costs[:, [population.best]])
    saving = population.costs[population.best] / population.costs[chosen]
    return {
        "cases": cases,
        "margin": margin,
        "wrong": (passed & outside).any(axis=1).mean(),
        "median saving": float(np.median(saving)),
        "saves 5x": (saving >= 5).mean(),
    }


def at_the_edge(population: Population, cases: int, studies: int) -> dict[str, float]:
    """The hardest test: one comparison, with the margin just short of the true loss."""
    scores, best = population.draw(studies, cases)[0], population.best
    worst = Pairs.of(scores[:, [best]], scores).worst_loss(1)
    loss = population.rates[best] - population.rates
    wrong = (worst < loss).mean(axis=0)[loss > 0]
    return {"cases": cases, "wrong": wrong.mean(), "worst routing": wrong.max()}


def one_search(
    population: Population, seed: int, margin: float, ladders: bool, missed: float
) -> dict[str, float]:
    """Race on half of the cases, and score the pick and the full grid's pick on the rest."""
    names, best = population.names, population.best
    lucky = population.random.random(population.solved.shape) < missed
    passed = np.maximum(population.solved, lucky)
    halves = searching.split(population.cases, 0.5, seed)
    seen, fresh = ([population.cases.index(case) for case in half] for half in halves)
    families = {name: None if ladders else name for name in names}
    paid = np.zeros(population.solved.shape, dtype=bool)

    def outcomes(routings: Sequence[str], cases: Sequence[int]) -> Outcomes:
        cells = np.ix_([names.index(name) for name in routings], cases)
        return Outcomes(population.solved[cells], population.cost[cells], passed[cells])

    def measure(routings: Sequence[str], count: int) -> Outcomes:
        paid[np.ix_([names.index(name) for name in routings], seen[:count])] = True
        return outcomes(routings, seen[:count])

    raced = racing.race(families, len(seen), measure, margin)
    grid = racing.rank(names, families, outcomes(names, seen), margin)
    assert raced and grid
    row = {"spent": population.cost[paid].sum() / population.cost[:, seen].sum()}
    reference = outcomes([raced.reference], fresh).solved.mean()
    row["reference loss"] = population.solved[best, fresh].mean() - reference
    for label, steps in (("race", raced.winner), ("grid", grid.winner)):
        pick = outcomes(steps, fresh).climb(np.arange(len(steps))[None])
        row[f"{label} saving"] = population.cost[best, fresh].mean() / pick.cost.mean()
        row[f"{label} loss"] = population.solved[best, fresh].mean() - pick.solved.mean()
    return row


def searches(
    population: Population, splits: int, margin: float, ladders: bool = True, missed: float = 0
) -> dict[str, float]:
    """Medians over splits. Savings and losses are against the truly best single routing."""
    rows = [one_search(population, seed, margin, ladders, missed) for seed in range(splits)]
    medians = pd.DataFrame(rows).median().to_dict()
    medians["race saves 4x"] = np.mean([row["race saving"] >= 4 for row in rows])
    return {"margin": margin, "ladders": ladders, "check misses": missed} | medians


def show(title: str, rows: list[dict[str, float]]) -> None:
    print(f"\n{title}\n{pd.DataFrame(rows).round(3).to_string(index=False)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outcomes")
    parser.add_argument("--studies", type=int, default=4000)
    parser.add_argument("--splits", type=int, default=200)
    given = parser.parse_args()
    population, studies = Population(sl.Study.from_frame(given.outcomes).trials), given.studies
    show("95% intervals", [coverage(population, cases, studies) for cases in SIZES])
    margins = (0.05, 0.10, 0.20, 0.30)
    show("Verdicts", [verdicts(population, n, m, studies) for m in margins for n in SIZES])
    show("At the edge of the margin", [at_the_edge(population, n, studies) for n in SIZES])
    settings = [(0.05, True, 0), (0.03, True, 0), (0.05, True, 0.25), (0.05, False, 0)]
    show("Searches", [searches(population, given.splits, *setting) for setting in settings])


if __name__ == "__main__":
    main()
