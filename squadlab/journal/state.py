"""What is true of a run, as its events have left it. Only the fold writes here."""

from dataclasses import dataclass, field
from typing import Literal

from squadlab.journal.events import (
    Delegated,
    EndedBy,
    Noted,
    Purpose,
    QuestionKind,
    Reviewed,
    Shipped,
)
from squadlab.values.change import Change
from squadlab.values.conversation import AssistantMessage, Message, ToolCall, ToolResult
from squadlab.values.model import ModelChoice
from squadlab.values.options import RunOptions
from squadlab.values.task import Task
from squadlab.values.team import Team
from squadlab.values.ticket import Ticket
from squadlab.values.usage import Usage

LEAD = "lead"
"""The id of the lead's conversation."""

Status = Literal[
    "running", "waiting", "ready", "accepted", "discarded", "stopped", "failed", "interrupted"
]
TaskStatus = Literal["pending", "running", "done", "failed", "skipped", "stopped"]


def task_conversation(task: str) -> str:
    return f"task:{task}"


@dataclass(slots=True)
class Conversation:
    """One agent's exchange with its model, about one thing."""

    id: str
    purpose: Purpose
    agent: str
    lane: str
    task: str | None
    system: str
    opening: str
    messages: list[Message] = field(default_factory=list)
    active: bool = False
    """Whether it is the agent's turn."""
    pending: list[ToolCall] = field(default_factory=list)
    final: ToolCall | None = None
    """The call that ended the turn, if a call did."""
    tool_rounds: int = 0
    """In this turn."""
    results: int = 0
    """How many tool results it has had in all."""
    repeats: int = 0
    """How many times in a row the same call has had the same result."""
    stuck: str | None = None
    running: "ToolUse | None" = None
    last_use: "ToolUse | None" = None
    last_at: float = 0.0

    @property
    def tool_calls(self) -> list[ToolCall]:
        said = (one for one in self.messages if isinstance(one, AssistantMessage))
        return [call for message in said for call in message.tool_calls]


@dataclass(slots=True)
class Call:
    """One attempt to get a reply from a model."""

    conversation: Conversation
    round: int
    model: str
    requested_model: str
    reason: str
    reserved_tokens: int
    reserved_cost: float | None
    started: float
    ended: float | None = None
    usage: Usage | None = None
    cost: float | None = None
    error: str | None = None
    error_kind: str | None = None
    squeezed: bool = False


@dataclass(slots=True)
class ToolUse:
    conversation: Conversation
    call: ToolCall
    started: float
    ended: float | None = None
    result: ToolResult | None = None

    def repeats(self, other: "ToolUse") -> bool:
        same_call = (self.call.name, self.call.arguments) == (other.call.name, other.call.arguments)
        return bool(
            same_call and self.result and other.result and self.result.text == other.result.text
        )


@dataclass(slots=True)
class Check:
    subject: str | None
    started: float
    ended: float | None = None
    exit_code: int | None = None
    output: str = ""
    passed: bool | None = None
    """`None` until it has run to its end."""


@dataclass(slots=True)
class TaskState:
    task: Task
    planned_in: int
    round: int
    """The round that it was planned in, plus one for each time it was sent back."""
    status: TaskStatus = "pending"
    lane: str | None = None
    started: float | None = None
    ended: float | None = None
    parents: tuple[str, ...] = ()
    base: str | None = None
    conflicts: tuple[str, ...] = ()
    commit: str | None = None
    """`None` unless it has changed files."""
    unsaved: list[ToolCall] = field(default_factory=list)
    """The file tools that it has used since its last commit."""
    reviews: list[Reviewed] = field(default_factory=list)
    verdicts: dict[str, Reviewed] = field(default_factory=dict)
    """The reviews of its latest version, by reviewer."""
    answer: str = ""
    error: str | None = None

    @property
    def setbacks(self) -> int:
        return self.round - self.planned_in

    @property
    def outputs(self) -> tuple[str, ...]:
        """The commits that a dependant starts from."""
        return (self.commit,) if self.commit else self.parents


@dataclass(slots=True)
class ResultState:
    id: str
    agent: str | None
    """`None` for a combination."""
    parts: tuple[str, ...]
    branch: str
    change: Change


@dataclass(slots=True)
class Question:
    id: str
    kind: QuestionKind
    agent: str
    text: str
    options: tuple[str, ...]
    conversation: str | None = field(repr=False)
    asked: float = field(repr=False)
    tasks: tuple[Task, ...] = field(default=(), repr=False)
    answered: float | None = field(default=None, repr=False)
    answer: str | None = None
    withdrawn: bool = field(default=False, repr=False)


@dataclass(slots=True)
class RunState:
    id: str
    team: Team
    options: RunOptions
    models: dict[str, str]
    revises: str | None
    forks: str | None
    started: float
    last_at: float
    ended: float | None = None
    status: Status = "running"
    ended_by: EndedBy | None = None
    error: str | None = None
    error_kind: str | None = None
    report: str = ""
    output: object = None
    recommended: str | None = None
    snapshot: str = ""
    work: str = ""
    head: str = ""
    """The work so far, from which the next round starts."""
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[Noted] = field(default_factory=list)
    round: int = 0
    failed_rounds: int = 0
    last_round_failed: bool = False
    draft: tuple[Task, ...] = ()
    drafts: int = 0
    returned: tuple[Task, ...] = ()
    """The draft that last went back to the lead, who may edit it."""
    plan: list[str] = field(default_factory=list)
    """The tasks of the round under way. Empty while the lead has the word."""
    tasks: dict[str, TaskState] = field(default_factory=dict)
    results: dict[str, ResultState] = field(default_factory=dict)
    conversations: dict[str, Conversation] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    tool_uses: list[ToolUse] = field(default_factory=list)
    checks: dict[str, Check] = field(default_factory=dict)
    """By commit."""
    questions: dict[str, Question] = field(default_factory=dict)
    """By key."""
    asked: int = 0
    said: list[str] = field(default_factory=list)
    unheard: list[str] = field(default_factory=list)
    """What the user has said that the lead is yet to be told."""
    directed_models: dict[str, ModelChoice] = field(default_factory=dict)
    directed_parallel: int | None = None
    known_cost: float = 0.0
    unknown_costs: int = 0
    """How many calls have a cost that is not in `known_cost`."""
    tokens: int = 0
    accepted_branch: str | None = None
    applied: list[str] = field(default_factory=list)
    deleted: bool = False
    exported: bool = False
    """It was read from an export, so its paths and commits mean nothing on this machine."""
    tickets: dict[str, Ticket] = field(default_factory=dict)
    """By URL, like `delegated`."""
    delegated: dict[str, Delegated] = field(default_factory=dict)
    shipped: Shipped | None = None

    @property
    def own_tickets(self) -> list[Ticket]:
        """Those that @copilot does not have."""
        return [ticket for url, ticket in self.tickets.items() if url not in self.delegated]

    @property
    def live(self) -> bool:
        return self.status in ("running", "waiting")

    @property
    def cost(self) -> float | None:
        return None if self.unknown_costs else self.known_cost

    @property
    def max_parallel(self) -> int:
        return self.directed_parallel or self.team.max_parallel

    @property
    def open_questions(self) -> list[Question]:
        """Those of an interrupted run are asked again when it is resumed."""
        if not self.live and self.status != "interrupted":
            return []
        return [q for q in self.questions.values() if q.answered is None]

    def passed(self, commit: str | None) -> bool | None:
        """The check's verdict on a commit. `None` if it has not run there."""
        check = self.checks.get(commit or "")
        return check.passed if check else None
