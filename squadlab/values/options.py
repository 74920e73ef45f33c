"""What one run is asked to do, and within which limits."""

from typing import Any

from pydantic import Field

from squadlab.values.agent import Seconds, Text
from squadlab.values.grants import Grants
from squadlab.values.model import ModelChoice
from squadlab.values.task import Task
from squadlab.values.value import Arguments, Record

DEFAULT_BUDGET = 5.0
DEFAULT_TOKEN_BUDGET = 5_000_000
MAX_TASKS = 5000


class Input(Record):
    """Data that agents can read at `path` in their worktrees, and that is never committed."""

    name: str
    path: str
    source: str
    digest: str | None = None
    """Of data that was given as a value, and so is stored with the run."""


class Output(Record):
    """The shape of the answer that a run owes."""

    name: str
    json_schema: dict[str, Any]


class RunOptions(Arguments):
    objective: Text = Field(min_length=1, max_length=200_000)
    links: tuple[str, ...] = ()
    """The URLs of its tickets."""
    project: str | None = None
    trial: bool = False
    """The run is part of a study, and works on a copy."""
    original: str | None = None
    """The project that was copied. Commands cannot see it, and import the copy in its place."""
    check: Text | None = Field(default=None, min_length=1)
    check_timeout: Seconds = 600
    setup: Text | None = Field(default=None, min_length=1)
    python: str | None = None
    inputs: tuple[Input, ...] = ()
    allow: Grants = Field(default_factory=Grants)
    plan: tuple[Task, ...] | None = Field(default=None, min_length=1, max_length=MAX_TASKS)
    models: dict[str, ModelChoice] = Field(default_factory=dict)
    """This run's overrides, by agent name."""
    budget: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """US dollars. `None`: the default, which also lets unpriced models run."""
    token_budget: int = Field(default=DEFAULT_TOKEN_BUDGET, gt=0)
    """The cap on the tokens of unpriced models."""
    time_limit: Seconds | None = None
    output: Output | None = None
    workspace: str | None = None
    memory: str | None = None
    """The folder of the squad's memory. `None`: memory lasts for this run alone."""
    remember: bool = True
    """Whether the run may write to the squad's memory and workspace."""

    @property
    def dollars(self) -> float:
        return self.budget or DEFAULT_BUDGET
