"""Everything that can happen in a run. One event is one line of its journal."""

import time
from typing import Any, Literal

from pydantic import Field

from squadlab.values.change import Change
from squadlab.values.conversation import AssistantMessage, ToolResult
from squadlab.values.copilot import Fit
from squadlab.values.model import ModelChoice
from squadlab.values.options import RunOptions
from squadlab.values.task import Task
from squadlab.values.team import Team
from squadlab.values.ticket import Ticket
from squadlab.values.usage import Usage
from squadlab.values.value import Record

EndedBy = Literal["lead", "round_limit", "budget", "time_limit", "user", "error"]
Purpose = Literal["lead", "task", "review", "directions"]
QuestionKind = Literal["question", "plan", "cycle", "approval"]

NEARLY_SPENT = "More than 80% of the budget is used."


class Event(Record):
    """On disk, `type` holds the name of the class."""

    at: float = Field(default_factory=time.time)


class RunStarted(Event):
    id: str
    team: Team
    options: RunOptions
    models: dict[str, str]
    """The model that each agent starts on."""
    revises: str | None = None
    """The run whose result this one goes on from."""
    forks: str | None = None
    """The run whose plan this one keeps."""


class SnapshotTaken(Event):
    commit: str
    left_out: dict[str, str]
    """Paths that agents do not get, and why."""
    work: str = ""
    """A fingerprint of everything else that makes this run the work that it is."""


class TicketRead(Event):
    ticket: Ticket


class Delegated(Event):
    """@copilot has the ticket at this URL. It is recorded again when its pull request is found."""

    ticket: str
    fit: Fit
    pull_request: str | None = None


class Noted(Event):
    text: str
    warning: bool = False


class CheckStarted(Event):
    commit: str
    subject: str | None = None
    """The task or result that is checked. `None`: the project before any work."""


class CheckEnded(Event):
    commit: str
    exit_code: int | None
    """`None` if it ran out of time."""
    output: str


class Opened(Event):
    conversation: str
    purpose: Purpose
    agent: str
    lane: str
    system: str
    prompt: str
    task: str | None = None


class Prompted(Event):
    conversation: str
    text: str


class CallStarted(Event):
    call: int
    conversation: str
    model: str
    requested_model: str
    reason: str
    reserved_tokens: int
    reserved_cost: float | None
    """The most that the call can cost. `None` for an unpriced model."""


class CallEnded(Event):
    call: int
    model: str
    usage: Usage | None = None
    cost: float | None = None
    error: str | None = None
    error_kind: str | None = None
    """The name of the `ProviderError`'s class."""
    squeezed: bool = False
    """The reply was cut off at a limit that the budget had lowered."""


class Replied(Event):
    conversation: str
    message: AssistantMessage


class ToolStarted(Event):
    conversation: str
    call_id: str


class ToolEnded(Event):
    conversation: str
    result: ToolResult
    final: bool = False
    """The call ends the agent's turn."""


class Summarised(Event):
    """The conversation filled the model's context, and goes on from `text` alone."""

    conversation: str
    text: str


class Stuck(Event):
    conversation: str
    why: str
    warning: str = ""
    """Added to the agent's last tool result."""


class Drafted(Event):
    """The plan as it stands, not yet dispatched."""

    tasks: tuple[Task, ...]


class PlanReturned(Event):
    """The draft goes back to the lead."""

    text: str


class RoundPlanned(Event):
    tasks: tuple[Task, ...]


class TaskAdded(Event):
    task: Task


class TaskStarted(Event):
    task: str
    lane: str
    parents: tuple[str, ...]
    """The commits that were merged into `base`."""
    base: str
    conflicts: tuple[str, ...] = ()


class Committed(Event):
    task: str
    branch: str
    change: Change


class Reviewed(Event):
    task: str
    reviewer: str
    approved: bool | None
    """`None` if the reviewer gave no verdict."""
    feedback: str


class SentBack(Event):
    task: str
    text: str


class TaskEnded(Event):
    task: str
    status: Literal["done", "failed", "skipped"]
    answer: str = ""
    error: str | None = None


class Combined(Event):
    """A result that is no one task's: merged parts, or what an earlier run left."""

    result: str
    parts: tuple[str, ...]
    branch: str
    change: Change


class RoundEnded(Event):
    head: str
    """The commit that the next round starts from."""
    brief: str
    """What the lead is told."""
    failed: bool
    """A task failed, or the work so far fails the check."""


class Asked(Event):
    id: str
    key: str
    """Names the occasion, so that a resumed run does not ask twice."""
    kind: QuestionKind
    text: str
    options: tuple[str, ...] = ()
    conversation: str | None = None
    tasks: tuple[Task, ...] = ()
    """The plan that is to be approved."""


class Answered(Event):
    id: str
    answer: str | None
    """`None` if nobody was there to answer."""
    withdrawn: bool = False
    """Its asker stopped waiting, so it may be asked again."""


class Said(Event):
    """The user's words to a live run."""

    text: str


class Directed(Event):
    models: dict[str, ModelChoice] = Field(default_factory=dict)
    """By agent name, role, kind of task, or "default"."""
    max_parallel: int | None = None


class RunEnded(Event):
    status: Literal["ready", "stopped", "failed"]
    ended_by: EndedBy
    report: str = ""
    recommended: str | None = None
    error: str | None = None
    error_kind: str | None = None
    """The name of the error's class."""
    output: Any = None
    """The JSON data that `output=` asked for."""


class Resumed(Event):
    team: Team
    options: RunOptions
    prompt: str = ""
    """What the lead is told, if it had already reported."""


class Decided(Event):
    status: Literal["accepted", "discarded"]
    result: str | None = None
    branch: str | None = None
    """The branch made in the user's repository."""
    deleted: bool = False


class Applied(Event):
    result: str
    files: tuple[str, ...]


class Shipped(Event):
    """The result with this commit is in the pull request at `url`."""

    commit: str
    remote: str
    base: str
    branch: str
    url: str


EVENTS = {kind.__name__: kind for kind in Event.__subclasses__()}
