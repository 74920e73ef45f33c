"""What is stored of a schedule and of an execution."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from squadlab.report.masking import by_name
from squadlab.scheduling.environment import Environment, secrets
from squadlab.scheduling.timing import Timing
from squadlab.scheduling.work import NotebookWork, Work
from squadlab.values.agent import Seconds, Text
from squadlab.values.value import Record, Value

Status = Literal["starting", "running", "succeeded", "failed", "interrupted"]


class Order(Value):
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
        values = {name: one.shown.strip("'\"") for name, one in given.items()}
        named = {value for name, value in values.items() if by_name(name, value) != value}
        return secrets(self.environment) | {value for value in named if len(value) >= 6}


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
        known = self.started and self.ended and self.status != "interrupted"
        return (self.ended or 0) - (self.started or 0) if known else None
