"""What each frame holds: its columns, their dtypes, and what one row is."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from squadlab.frames.causes import causes
from squadlab.frames.clock import Clock
from squadlab.journal import outcome
from squadlab.journal.log import Journal
from squadlab.journal.state import Call, RunState, TaskState

TEXT = "string"
COUNT = "int64"
MAYBE_COUNT = "Int64"
NUMBER = "float64"
MAYBE_FLAG = "boolean"
TIME = "datetime64[us, UTC]"
OBJECT = "object"

Row = tuple[object, ...]


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, str]
    read: Callable[[Journal], Iterable[dict[str, object]]]

    def rows(self, journal: Journal) -> list[Row]:
        """A column that a row does not name is missing there."""
        with journal.lock:
            return [tuple(map(row.get, self.columns)) for row in self.read(journal)]


def _calls(journal: Journal) -> Iterator[dict[str, object]]:
    state = journal.state
    roles = {agent.name: agent.role for agent in state.team.agents}
    for call, cause in zip(state.calls, causes(journal), strict=True):
        yield {
            "run": state.id,
            "round": call.round,
            "task": call.conversation.task,
            "agent": call.conversation.agent,
            "role": roles.get(call.conversation.agent),
            "model": call.model,
            "requested_model": call.requested_model,
            "reason": call.reason,
            **(vars(call.usage) if call.usage else {}),
            "cost": call.cost,
            "started": call.started,
            "seconds": None if call.ended is None else call.ended - call.started,
            "error": call.error,
            "cause": cause,
        }


def _tasks(journal: Journal) -> Iterator[dict[str, object]]:
    state, clock = journal.state, Clock.of(journal.events)
    calls: defaultdict[str | None, list[Call]] = defaultdict(list)
    for call in state.calls:
        calls[call.conversation.task].append(call)
    for name, task in state.tasks.items():
        costs = [call.cost for call in calls[name] if call.ended is not None]
        start, end = task.started, task.ended
        yield _task(state, task) | {
            "calls": len(calls[name]),
            "cost": None if None in costs else sum(filter(None, costs)),
            "started": start,
            "seconds": None if start is None or end is None else clock(end) - clock(start),
        }


def _task(state: RunState, task: TaskState) -> dict[str, object]:
    result = state.results.get(task.task.id)
    verdicts = [review.approved for review in task.verdicts.values()]
    return {
        "run": state.id,
        "task": task.task.id,
        "agent": task.task.agent,
        "status": task.status,
        "round": task.round,
        "after": task.task.after,
        "text": task.task.text,
        "answer": task.answer or None,
        "error": task.error,
        "passed": state.passed(task.commit),
        "approved": all(verdicts) if verdicts else None,
        "files": len(result.change.files) if result else 0,
    }


def _events(journal: Journal) -> Iterator[dict[str, object]]:
    state = journal.state
    for event in journal.events:
        data = event.model_dump(mode="json", exclude={"at"})
        row = {"run": state.id, "at": event.at, "type": type(event).__name__, "data": data}
        conversation = state.conversations.get(data.get("conversation", ""))
        if "call" in data:
            conversation = state.calls[data["call"]].conversation
        named = data.get("task") or data.get("subject")
        task = state.tasks.get(named["id"] if isinstance(named, dict) else named or "")
        if conversation:
            row |= {"agent": conversation.agent, "task": conversation.task}
        elif task:
            row |= {"agent": data.get("reviewer", task.task.agent), "task": task.task.id}
        yield row


def _run(journal: Journal) -> Iterator[dict[str, object]]:
    state = journal.state
    counts, options = outcome.task_counts(state), state.options
    yield {
        "run": state.id,
        "started": state.started,
        "squad": state.team.name,
        "objective": options.objective,
        "project": options.original if options.trial else options.project,
        "status": state.status,
        "ended_by": state.ended_by,
        "passed": outcome.run_passed(state),
        "rounds": state.round,
        "tasks": len(state.tasks),
        "tasks_done": counts["done"],
        "tasks_failed": counts["failed"],
        "calls": len(state.calls),
        "cost": state.cost,
        "seconds": None if state.ended is None else Clock.of(journal.events)(state.ended),
        "models": ", ".join(sorted({call.model for call in state.calls})) or None,
        "revises": state.revises,
    }


def _columns(*groups: tuple[str, str]) -> dict[str, str]:
    return {name: dtype for names, dtype in groups for name in names.split()}


CALLS = Table(
    "calls",
    _columns(
        ("run", TEXT),
        ("round", COUNT),
        ("task agent role model requested_model reason", TEXT),
        ("input_tokens output_tokens cache_read_tokens cache_write_tokens", MAYBE_COUNT),
        ("cost", NUMBER),
        ("started", TIME),
        ("seconds", NUMBER),
        ("error cause", TEXT),
    ),
    _calls,
)
TASKS = Table(
    "tasks",
    _columns(
        ("run task agent status", TEXT),
        ("round", COUNT),
        ("after", OBJECT),
        ("passed approved", MAYBE_FLAG),
        ("files calls", COUNT),
        ("cost", NUMBER),
        ("started", TIME),
        ("seconds", NUMBER),
        ("text answer error", TEXT),
    ),
    _tasks,
)
EVENTS = Table(
    "events",
    _columns(("run", TEXT), ("at", TIME), ("type agent task", TEXT), ("data", OBJECT)),
    _events,
)
RUNS = Table(
    "runs",
    _columns(
        ("run", TEXT),
        ("started", TIME),
        ("squad objective project status ended_by", TEXT),
        ("passed", MAYBE_FLAG),
        ("rounds tasks tasks_done tasks_failed calls", COUNT),
        ("cost seconds", NUMBER),
        ("models revises", TEXT),
    ),
    _run,
)
