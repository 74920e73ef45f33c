"""How plans, tasks, checks and results change."""

from squadlab.journal import events as e
from squadlab.journal.fold.talk import tell
from squadlab.journal.state import (
    LEAD,
    Check,
    ResultState,
    RunState,
    TaskState,
    task_conversation,
)
from squadlab.values.task import Task


def _add(state: RunState, task: Task) -> None:
    state.tasks[task.id] = TaskState(task, state.round, state.round)
    state.plan.append(task.id)


def _check_started(state: RunState, event: e.CheckStarted) -> None:
    state.checks[event.commit] = Check(event.subject, event.at)


def _check_ended(state: RunState, event: e.CheckEnded) -> None:
    check = state.checks[event.commit]
    check.ended, check.exit_code, check.output = event.at, event.exit_code, event.output
    check.passed = event.exit_code == 0


def _drafted(state: RunState, event: e.Drafted) -> None:
    state.draft = event.tasks
    state.drafts += 1


def _plan_returned(state: RunState, event: e.PlanReturned) -> None:
    state.returned, state.draft = state.draft, ()
    tell(state, LEAD, event.text, event.at)


def _round_planned(state: RunState, event: e.RoundPlanned) -> None:
    state.round += 1
    state.draft = state.returned = ()
    state.conversations[LEAD].active = False
    for task in event.tasks:
        _add(state, task)


def _task_added(state: RunState, event: e.TaskAdded) -> None:
    _add(state, event.task)


def _task_started(state: RunState, event: e.TaskStarted) -> None:
    task = state.tasks[event.task]
    task.status, task.started, task.ended = "running", task.started or event.at, None
    task.lane, task.parents, task.base = event.lane, event.parents, event.base
    task.conflicts = event.conflicts
    if conversation := state.conversations.get(task_conversation(event.task)):
        conversation.lane = event.lane


def _committed(state: RunState, event: e.Committed) -> None:
    task = state.tasks[event.task]
    task.commit = None if event.change.commit == task.base else event.change.commit
    task.unsaved = []
    state.results.pop(event.task, None)
    if task.commit and event.change.files:
        result = ResultState(event.task, task.task.agent, (), event.branch, event.change)
        state.results[event.task] = result


def _reviewed(state: RunState, event: e.Reviewed) -> None:
    task = state.tasks[event.task]
    task.reviews.append(event)
    task.verdicts[event.reviewer] = event


def _sent_back(state: RunState, event: e.SentBack) -> None:
    task = state.tasks[event.task]
    task.round += 1
    task.verdicts = {}
    state.round = max(state.round, task.round)
    tell(state, task_conversation(event.task), event.text, event.at)


def _task_ended(state: RunState, event: e.TaskEnded) -> None:
    task = state.tasks[event.task]
    task.status, task.ended, task.answer = event.status, event.at, event.answer
    task.error = event.error


def _combined(state: RunState, event: e.Combined) -> None:
    state.head = event.change.commit
    state.results[event.result] = ResultState(
        event.result, None, event.parts, event.branch, event.change
    )


def _round_ended(state: RunState, event: e.RoundEnded) -> None:
    state.head, state.plan, state.unheard = event.head, [], []
    state.failed_rounds += event.failed
    state.last_round_failed = event.failed
    tell(state, LEAD, event.brief, event.at)


STEPS = (
    _check_started,
    _check_ended,
    _drafted,
    _plan_returned,
    _round_planned,
    _task_added,
    _task_started,
    _committed,
    _reviewed,
    _sent_back,
    _task_ended,
    _combined,
    _round_ended,
)
