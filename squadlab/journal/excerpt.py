"""The part of a run that a fork keeps: its plan, and all that one task builds on."""

from collections.abc import Iterator, Sequence

from squadlab.errors import InvalidValueError
from squadlab.journal import events as e
from squadlab.journal.state import RunState

# What was spent, asked, told and decided belongs to the first run alone.
_NOT_KEPT = (
    *(e.RunStarted, e.RunEnded, e.Resumed, e.Decided, e.Applied, e.CallStarted, e.CallEnded),
    *(e.Asked, e.Answered, e.Said, e.Directed, e.Noted),
)


def upstream_of(task: str, events: Sequence[e.Event], state: RunState) -> Iterator[e.Event]:
    if task not in state.tasks:
        raise InvalidValueError(f"Run {state.id} has no task {task!r}: {', '.join(state.tasks)}")
    needed = _needed(state, task)
    planned, checked, subjects = False, set[str](), {None, *needed}
    for event in events:
        conversation = state.conversations.get(getattr(event, "conversation", None) or "")
        if isinstance(event, _NOT_KEPT) or (conversation and conversation.purpose == "directions"):
            continue
        if isinstance(event, e.CheckStarted) and (not planned or event.subject in subjects):
            checked.add(event.commit)
        if isinstance(event, e.CheckStarted | e.CheckEnded):
            is_needed = event.commit in checked
        else:
            is_needed = (
                conversation.task if conversation else getattr(event, "task", "")
            ) in needed
        if is_needed or not planned:
            yield event
        planned = planned or _plans(event, task)


def _needed(state: RunState, task: str) -> set[str]:
    found, waiting = set[str](), list(state.tasks[task].task.after)
    while waiting:
        if (name := waiting.pop()) in state.tasks and name not in found:
            found.add(name)
            waiting += state.tasks[name].task.after
    return found


def _plans(event: e.Event, task: str) -> bool:
    if isinstance(event, e.RoundPlanned):
        return any(planned.id == task for planned in event.tasks)
    return isinstance(event, e.TaskAdded) and event.task.id == task
