"""What is stored of a schedule and of an execution."""

import json
from pathlib import Path
from typing import Literal

from pydantic import Field

from squadlab.report.masking import by_name
from squadlab.scheduling.environment import Environment, secrets
from squadlab.scheduling.timing import Timing
from squadlab.scheduling.work import NotebookWork, Work
from squadlab.values.agent import Seconds, Text
from squadlab.values.value import Arguments, Record, Value

Status = Literal["starting", "running", "succeeded", "failed", "interrupted"]


class Order(Arguments):
    """All that it takes to do the work, in a process that knows nothing else."""

    work: Work
    python: Path
    cwd: Path
    time_limit: Seconds | None = None
    budget: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    environment: Environment | None = None
    """`None`: the caller's own."""
    transcripts: bool = False
    """Whether the report that is sent has them."""
    code: bool = True
    """Whether the report that is sent has cells' code and diffs."""

    def secrets(self) -> set[str]:
        """What to keep out of all that it leaves: keys, and parameters such as `password`."""
        given = self.work.parameters if isinstance(self.work, NotebookWork) else {}
        named = {one.text for name, one in given.items() if by_name(name, one.text) != one.text}
        values = secrets(self.environment) | {value for value in named if len(value) >= 6}
        return {spelling for value in values for spelling in _spellings(value)}


def _spellings(value: str) -> set[str]:
    """As it is printed and as Python quotes it, and each of these inside a JSON file."""
    texts = {value, repr(value)[1:-1]}
    return texts | {json.dumps(text, ensure_ascii=False)[1:-1] for text in texts}


class Schedule(Value):
    id: str
    name: Text = Field(min_length=1, max_length=130)
    timing: Timing
    order: Order
    since: float
    """No time up to this one is due. Resuming moves it."""
    paused: str | None = None
    """Why, if it is."""


class Firing(Record):
    """Why a schedule made an execution."""

    schedule: str
    name: str
    timing: Timing
    due: float | None = None
    """`None` if it was run by hand."""
    missed: int = 0
    """Earlier due times, for which this one run stands."""
    first_missed: float | None = None


class Progress(Record):
    order: Order
    firing: Firing | None = None
    status: Status
    claimed: float
    started: float | None = None
    ended: float | None = None
    error: str | None = None
    notice: str | None = None
    """That it was sent, or why it was not."""
    runs: tuple[str, ...] = ()
    cost: float | None = None
    models: tuple[str, ...] = ()

    @property
    def seconds(self) -> float | None:
        if self.started and self.ended and self.status != "interrupted":
            return self.ended - self.started
        return None
