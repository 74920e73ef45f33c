"""What the trials say of each routing."""

import numpy as np
import pandas as pd

from squadlab.study.statistics import wilson
from squadlab.study.trials import by_case


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    scores, groups = by_case(trials, "solved"), trials.groupby("routing", sort=False)
    cases, rate = scores.count(axis=1), scores.mean(axis=1)
    low, high = wilson(rate.to_numpy(float), cases.to_numpy())
    cost = cost_per(trials, trials["solved"].notna())
    columns = {
        "cases": cases.astype("int64"),
        "solve_rate": rate,
        "solve_low": low,
        "solve_high": high,
        "cost": cost,
        "cost_per_solved": cost_per(trials, trials["solved"].fillna(False)),
        "seconds": groups["seconds"].mean(),
        "errors": (groups.size() - groups["solved"].count()).astype("int64"),
        "on_frontier": _on_frontier(cost, rate),
    }
    return pd.DataFrame(columns, index=scores.index.rename("routing"))


def cost_per(trials: pd.DataFrame, counts: "pd.Series[bool]") -> "pd.Series[float]":
    """By routing: all that it spent, for each trial that `counts`. Each case weighs the same."""
    repeats = trials.groupby(["routing", "case"])["cost"].transform("size")
    parts = {"spent": trials["cost"], "counted": counts, "unknown": trials["cost"].isna()}
    shares = pd.DataFrame(parts).astype(float).div(repeats, axis=0)
    sums = shares.groupby(trials["routing"], sort=False).sum()
    return (sums["spent"] / sums["counted"]).where((sums["counted"] > 0) & (sums["unknown"] == 0))


def check_misses(trials: pd.DataFrame) -> pd.DataFrame:
    """A case counts once here too, however often it was repeated."""
    wrong = trials[trials["solved"].eq(False).fillna(False) & trials["passed"].notna()]
    shares = wrong["passed"].astype(float).groupby([wrong["routing"], wrong["case"]]).mean()
    groups = shares.groupby("routing")
    rate, cases = groups.mean(), groups.size()
    low, high = wilson(rate.to_numpy(float), cases.to_numpy())
    return pd.DataFrame({"unsolved": cases, "miss_rate": rate, "miss_low": low, "miss_high": high})


def _on_frontier(cost: "pd.Series[float]", rate: "pd.Series[float]") -> "pd.Series[bool]":
    costs, rates = cost.to_numpy(float)[:, None], rate.to_numpy(float)[:, None]
    no_worse = (costs >= costs.T) & (rates <= rates.T)
    better = (costs > costs.T) | (rates < rates.T)
    return cost.notna() & rate.notna() & ~np.asarray((no_worse & better).any(axis=1))
