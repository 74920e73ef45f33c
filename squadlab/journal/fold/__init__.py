"""The one place where events become state. Each step's annotation names its event."""

from typing import Any

from squadlab.journal import events as e
from squadlab.journal.fold import talk, tickets, work
from squadlab.journal.state import LEAD, Check, RunState, ToolUse


def begin(event: e.RunStarted) -> RunState:
    return RunState(
        event.id,
        event.team,
        event.options,
        event.models,
        event.revises,
        event.forks,
        event.at,
        event.at,
    )


def fold(state: RunState, event: e.Event) -> None:
    """Bring `state` up to date with the next event."""
    if state.live and isinstance(event, e.Resumed | e.Decided | e.Applied):
        interrupt(state)  # Its process died, and this is the first word since.
    _STEPS[type(event)](state, event)
    if state.live:
        state.last_at = event.at


def interrupt(state: RunState) -> None:
    """The journal says that the run is live, but no process drives it."""
    _halt(state, state.last_at)
    state.status = "interrupted"


def _halt(state: RunState, at: float) -> None:
    """Close whatever was under way."""
    state.ended = at
    for task in state.tasks.values():
        if task.status == "running":
            task.status, task.ended = "stopped", at
    for call in state.calls:
        if call.ended is None:
            call.ended, call.error = at, "interrupted"
            state.unknown_costs += 1
    spans: list[ToolUse | Check] = [*state.tool_uses, *state.checks.values()]
    for span in spans:
        span.ended = span.ended or at


def _snapshot_taken(state: RunState, event: e.SnapshotTaken) -> None:
    state.snapshot = state.head = event.commit
    state.left_out, state.work = event.left_out, event.work


def _noted(state: RunState, event: e.Noted) -> None:
    state.notes.append(event)


def _said(state: RunState, event: e.Said) -> None:
    state.said.append(event.text)
    state.unheard.append(event.text)


def _directed(state: RunState, event: e.Directed) -> None:
    state.directed_models |= event.models
    state.directed_parallel = event.max_parallel or state.directed_parallel


def _run_ended(state: RunState, event: e.RunEnded) -> None:
    _halt(state, event.at)
    state.status, state.ended_by, state.error = event.status, event.ended_by, event.error
    state.report, state.recommended, state.last_at = event.report, event.recommended, event.at
    state.output, state.error_kind = event.output, event.error_kind


def _resumed(state: RunState, event: e.Resumed) -> None:
    before, now = state.options, event.options
    if now.dollars > before.dollars or now.token_budget > before.token_budget:
        state.notes = [note for note in state.notes if note.text != e.NEARLY_SPENT]
    state.team, state.options = event.team, now
    state.ended = state.ended_by = state.error = state.error_kind = state.recommended = None
    state.status, state.report = "running", ""
    for question in state.open_questions:  # Whoever still needs an answer asks again.
        question.answered, question.withdrawn = state.last_at, True
    if event.prompt:
        talk.tell(state, LEAD, event.prompt, event.at)


def _decided(state: RunState, event: e.Decided) -> None:
    state.status, state.accepted_branch = event.status, event.branch or state.accepted_branch
    state.recommended = event.result or state.recommended
    state.deleted |= event.deleted


def _applied(state: RunState, event: e.Applied) -> None:
    state.applied.append(event.result)


_OWN = (_snapshot_taken, _noted, _said, _directed, _run_ended, _resumed, _decided, _applied)
_ALL: tuple[Any, ...] = (*_OWN, *talk.STEPS, *tickets.STEPS, *work.STEPS)
_STEPS = {step.__annotations__["event"]: step for step in _ALL}
