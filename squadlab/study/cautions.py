"""What a reader must know before trusting a study."""

from collections.abc import Iterator

import pandas as pd

from squadlab.journal.outcome import some
from squadlab.report.words import counted, line


def about(trials: pd.DataFrame) -> Iterator[str]:
    if len(failed := trials[trials["solved"].isna()]):
        reasons = failed["error"].dropna()
        first = f" The first: {line(reasons.iloc[0], 300)}" if len(reasons) else ""
        yield f"Errors left {_whose(failed)} without a score. Their costs count.{first}"
    if trials["solved"].notna().any() and not trials["solved"].any():
        yield (
            "No trial was solved. To see whether the cases lack a project or the scorer is wrong, "
            'open one: sl.load_run(study.trials["run"].iloc[0])'
        )
    if len(helped := trials[trials["fallback"].fillna(False)]):
        yield f"A fallback model served {_whose(helped)}."
    if len(unpriced := trials[trials["cost"].isna()]):
        yield f"The cost is unknown for {_whose(unpriced)}, so no saving can be shown there."
    if (trials.groupby("routing")["case"].nunique() < trials["case"].nunique()).any():
        yield (
            "The routings did not all get the same cases, so their solve rates and costs are not "
            "comparable. The verdict uses only the cases that a pair shares."
        )


def misses(trials: pd.DataFrame) -> Iterator[str]:
    checked = trials.loc[trials["solved"].eq(False).fillna(False), "passed"].dropna()
    if checked.any():
        yield (
            f"Your check passed {checked.sum()} of {counted(len(checked), 'unsolved trial')} "
            f"({checked.mean():.0%}). Retries and escalation cannot mend what the check misses."
        )


def _whose(trials: pd.DataFrame) -> str:
    return f"{counted(len(trials), 'trial')} of {some(list(trials['routing'].unique()), 5)}"
