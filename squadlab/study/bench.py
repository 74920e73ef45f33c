"""A study's trials: which there are, what is known of each, and what they have cost."""

import math
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field

from squadlab.errors import SquadlabError
from squadlab.journal.log import Journal
from squadlab.study import ledger
from squadlab.study.arms import Arm
from squadlab.study.attempt import Job
from squadlab.study.cases import read_cases
from squadlab.study.material import Freezer
from squadlab.study.setting import Setting, split_options
from squadlab.study.trials import trials_frame
from squadlab.values.value import Arguments


class Limits(Arguments):
    budget: float = Field(gt=0, allow_inf_nan=False)
    trial_budget: float | None = Field(gt=0, allow_inf_nan=False)
    repeats: int = Field(ge=1, le=1000)
    parallel: int = Field(ge=1, le=1000)


@dataclass(eq=False)
class Trial:
    key: str
    arm: Arm
    setting: Setting
    entry: ledger.Entry
    tried: bool = False
    """It has ended in an error in this call, and is left for the next."""
    losses: int = 0
    floor: float = 0.0
    """An allowance that has proved too small."""

    @property
    def scored(self) -> bool:
        return self.entry.scored_by == self.setting.scorers

    @property
    def settled(self) -> bool:
        return self.scored or self.tried

    def job(self, allowance: float, limit: float | None) -> Job:
        setting, frozen = self.setting, self.setting.frozen
        options = {**setting.arguments, "plan": self.arm.plan or setting.options.plan}
        squad, case, material = self.arm.squad, frozen.case, frozen.material()
        return Job(squad, case, material, options, setting.scorers, self.entry, allowance, limit)

    def record(self, entry: ledger.Entry) -> None:
        ledger.save(self.key, entry)
        self.entry = entry

    def reload(self) -> None:
        """After a crash, the journal knows better what the run has cost."""
        self.entry = entry = ledger.load(self.key)
        if entry.run and entry.scored_by is None:
            try:
                self.entry = entry.charged_for(Journal.open(entry.run).state)
            except SquadlabError:
                self.entry = entry.but(restart=True)


Grid = dict[str, list[tuple[str, Trial]]]
"""By case: its trials, each with the name of its routing."""


class Bench:
    def __init__(self, settings: Mapping[str, Setting], limits: Limits) -> None:
        self.settings, self.limits = settings, limits
        self.trials: dict[str, Trial] = {}
        self._cases_by_work: defaultdict[str, dict[str, int]] = defaultdict(dict)

    @property
    def spent(self) -> float:
        return math.fsum(trial.entry.spent for trial in self.trials.values())

    def grid(self, arms: Mapping[str, Arm], cases: Sequence[str]) -> Grid:
        """Equal squads share their trials. Equal cases do not: each counts as evidence."""
        grid: Grid = defaultdict(list)
        for case in cases:
            setting = self.settings[case]
            keys = {name: setting.key(arm, self.limits.trial_budget) for name, arm in arms.items()}
            for repeat in range(self.limits.repeats):
                for name, arm in arms.items():
                    twins = self._cases_by_work[keys[name]]
                    key = f"{keys[name]}-{twins.setdefault(case, len(twins))}-{repeat}"
                    grid[case].append((name, self._trial(key, arm, setting)))
        return grid

    def admit(self, arms: Mapping[str, Arm], cases: Sequence[str]) -> None:
        """Raise if a squad cannot run, or if a hidden check can show nothing."""
        for arm in arms.values():
            next(iter(self.settings.values())).admit(arm)
        with ThreadPoolExecutor(min(self.limits.parallel, 8)) as threads:
            list(threads.map(Setting.try_hidden_check, [self.settings[case] for case in cases]))

    def _trial(self, key: str, arm: Arm, setting: Setting) -> Trial:
        if key not in self.trials:
            self.trials[key] = Trial(key, arm, setting, ledger.Entry())
            self.trials[key].reload()
        return self.trials[key]


@contextmanager
def bench_of(cases: Any, limits: Limits, options: Mapping[str, Any]) -> Iterator[Bench]:
    defaults, shared = split_options(options)
    with tempfile.TemporaryDirectory(prefix="squadlab-study-") as scratch:
        folder = Path(scratch)
        freezer = Freezer(folder, _own_files(cases))
        settings = {
            str(case.id): Setting.of(case, shared, freezer, folder / str(number))
            for number, case in enumerate(read_cases(cases, defaults))
        }
        yield Bench(settings, limits)


def _own_files(cases: object) -> list[Path]:
    """The cases' file, and the notebook that Jupyter says is running."""
    names = (cases, os.environ.get("JPY_SESSION_NAME"))
    paths = (Path(name).expanduser() for name in names if isinstance(name, str | os.PathLike))
    return [path.resolve() for path in paths if path.is_file()]


def whole_cases(grid: Grid) -> pd.DataFrame:
    """The trials of the cases that every routing has finished."""
    return trials_frame(
        trial.entry.model_dump()
        | {
            "routing": name,
            "case": case,
            "cost": trial.entry.cost if trial.entry.cost_known else None,
        }
        for case, trials in grid.items()
        if all(trial.settled for _, trial in trials)
        for name, trial in trials
    )
