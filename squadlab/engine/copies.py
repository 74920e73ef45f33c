"""Readable copies of a run in its squad's workspace. The journal stays the only record."""

from datetime import UTC, datetime
from pathlib import Path

from squadlab.background import in_thread
from squadlab.engine import plans
from squadlab.engine.context import Engine
from squadlab.errors import SquadlabError
from squadlab.journal.events import Noted
from squadlab.journal.outcome import cost_text
from squadlab.journal.state import RunState, TaskState
from squadlab.teams import workspaces


async def leave_copies(engine: Engine, report: str = "") -> None:
    state = engine.state
    if not (state.options.workspace and state.options.remember):
        return
    parts = {"plans": _plans(state), "tasks": _tasks(state), "logs": _log(state, report)}
    title = f"# Run {state.id}\n\n{state.options.objective}"
    texts = {part: engine.journal.mask(f"{title}\n\n{text}\n") for part, text in parts.items()}
    try:
        await in_thread(workspaces.leave, Path(state.options.workspace), f"{state.id}.md", texts)
    except SquadlabError as error:
        engine.record(Noted(text=f"The workspace has no copy of this run. {error}", warning=True))


def _plans(state: RunState) -> str:
    tasks = state.tasks.values()
    return "\n\n".join(
        f"## Round {number}\n\n{plans.describe([t.task for t in tasks if t.planned_in == number])}"
        for number in sorted({task.planned_in for task in tasks})
    )


def _tasks(state: RunState) -> str:
    def section(task: TaskState) -> str:
        result = state.results.get(task.task.id)
        parts = (
            f"## {task.task.id} ({task.task.agent}): {task.status}",
            task.task.text,
            task.answer and f"### Result\n\n{task.answer}",
            task.error and f"Error: {task.error}",
            result and f"Changed: {', '.join(file.path for file in result.change.files)}",
            *(f"{one.reviewer}: {one.feedback}" for one in task.reviews if one.feedback),
        )
        return "\n\n".join(str(part) for part in parts if part)

    return "\n\n".join(map(section, state.tasks.values()))


def _log(state: RunState, report: str) -> str:
    steps = [
        *((c.started, c.conversation.lane, f"calls {c.model}", c.error) for c in state.calls),
        *((u.started, u.conversation.lane, f"uses {u.call.name}", None) for u in state.tool_uses),
        *((note.at, "Note:", note.text, None) for note in state.notes),
    ]
    lines = (
        f"- {datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S} {who} {what} {error or ''}".rstrip()
        for at, who, what, error in sorted(steps, key=lambda step: step[0])
    )
    ending = f"\n\n## Report\n\n{report}" if report else ""
    return "## Steps (UTC)\n\n" + "\n".join(lines) + f"\n\nCost: {cost_text(state)}{ending}"
