"""What the trials say of each routing."""

import numpy as np
import pandas as pd

from squadlab.study.statistics import wilson
from squadlab.study.trials import by_case


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    scores, groups = by_case(trials, "solved"), trials.groupby("routing", sort=False)
    cases, rate = scores.count(axis=1), scores.mean(axis=1)
    low, high = wilson(rate.to_numpy(float), cases.to_numpy())
    spent = groups["cost"].sum().mask(groups["cost"].count() < groups.size())
    scored, solved = groups["solved"].count(), groups["solved"].sum().astype(float)
    cost = spent / scored.where(scored > 0).astype(float)
    columns = {
        "cases": cases.astype("int64"),
        "solve_rate": rate,
        "solve_low": low,
        "solve_high": high,
        "cost": cost,
        "cost_per_solved": spent / solved.where(solved > 0),
        "seconds": groups["seconds"].mean(),
        "errors": (groups.size() - scored).astype("int64"),
        "on_frontier": _on_frontier(cost, rate),
    }
    return pd.DataFrame(columns, index=scores.index.rename("routing"))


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
