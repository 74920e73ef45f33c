"""The one place where events become state."""

from collections.abc import Callable
from typing import Any, TypeVar

from squadlab.journal import events as e
from squadlab.journal.state import (
    LEAD,
    Call,
    Check,
    Conversation,
    Question,
    ResultState,
    RunState,
    TaskState,
    ToolUse,
    task_conversation,
)
from squadlab.values.conversation import UserMessage
from squadlab.values.role import FILE_CHANGING_TOOLS
from squadlab.values.task import Task

E = TypeVar("E", bound=e.Event)
_STEPS: dict[type[e.Event], Callable[[RunState, Any], None]] = {}


def begin(event: e.RunStarted) -> RunState:
    return RunState(
        event.id, event.team, event.options, event.models, event.revises, event.at, event.at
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


def _step(step: Callable[[RunState, E], None]) -> Callable[[RunState, E], None]:
    _STEPS[step.__annotations__["event"]] = step
    return step


def _stirred(state: RunState, conversation: str, at: float) -> Conversation:
    found = state.conversations[conversation]
    found.last_at = at
    if found.repeats < 2:
        found.stuck = None
    return found


def _tell(state: RunState, conversation: str, text: str, at: float) -> None:
    found = state.conversations[conversation]
    if found.messages and isinstance(last := found.messages[-1], UserMessage):
        text = f"{last.text}\n\n{text}"  # Some chat templates refuse two user turns in a row.
        found.messages.pop()
    found.messages.append(UserMessage(text=text))
    found.final, found.stuck, found.last_use, found.last_at = None, None, None, at
    found.active, found.tool_rounds, found.repeats = True, 0, 0


def _add(state: RunState, task: Task) -> None:
    state.tasks[task.id] = TaskState(task, state.round, state.round)
    state.plan.append(task.id)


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


@_step
def _snapshot_taken(state: RunState, event: e.SnapshotTaken) -> None:
    state.snapshot = state.head = event.commit
    state.left_out = event.left_out


@_step
def _noted(state: RunState, event: e.Noted) -> None:
    state.notes.append(event)


@_step
def _check_started(state: RunState, event: e.CheckStarted) -> None:
    state.checks[event.commit] = Check(event.subject, event.at)


@_step
def _check_ended(state: RunState, event: e.CheckEnded) -> None:
    check = state.checks[event.commit]
    check.ended, check.exit_code, check.output = event.at, event.exit_code, event.output
    check.passed = event.exit_code == 0


@_step
def _opened(state: RunState, event: e.Opened) -> None:
    name, who = event.conversation, (event.purpose, event.agent, event.lane, event.task)
    state.conversations[name] = Conversation(name, *who, event.system, event.prompt)
    _tell(state, name, event.prompt, event.at)


@_step
def _prompted(state: RunState, event: e.Prompted) -> None:
    if event.conversation == LEAD:
        state.unheard = []
    _tell(state, event.conversation, event.text, event.at)


@_step
def _call_started(state: RunState, event: e.CallStarted) -> None:
    conversation = _stirred(state, event.conversation, event.at)
    in_round = state.tasks[conversation.task].round if conversation.task else max(state.round, 1)
    model = (event.model, event.requested_model, event.reason)
    state.calls.append(
        Call(conversation, in_round, *model, event.reserved_tokens, event.reserved_cost, event.at)
    )


@_step
def _call_ended(state: RunState, event: e.CallEnded) -> None:
    call = state.calls[event.call]
    call.ended, call.model, call.error = event.at, event.model, event.error
    call.usage, call.cost = event.usage, event.cost
    state.known_cost += event.cost or 0.0
    state.unknown_costs += event.cost is None
    if event.usage:
        state.tokens += event.usage.input_tokens + event.usage.output_tokens


@_step
def _replied(state: RunState, event: e.Replied) -> None:
    conversation = _stirred(state, event.conversation, event.at)
    conversation.messages.append(event.message)
    conversation.pending = list(event.message.tool_calls)
    conversation.active = bool(conversation.pending)
    conversation.tool_rounds += conversation.active


@_step
def _tool_started(state: RunState, event: e.ToolStarted) -> None:
    conversation = _stirred(state, event.conversation, event.at)
    use = ToolUse(conversation, conversation.pending[0], event.at)
    conversation.running = use
    state.tool_uses.append(use)


@_step
def _tool_ended(state: RunState, event: e.ToolEnded) -> None:
    conversation = state.conversations[event.conversation]
    use, last = conversation.running, conversation.last_use
    assert use
    use.ended, use.result = use.ended or event.at, event.result
    conversation.repeats = conversation.repeats + 1 if last and use.repeats(last) else 0
    conversation.running, conversation.last_use = None, use
    conversation.messages.append(event.result)
    conversation.pending.pop(0)
    conversation.results += 1
    if conversation.task and use.call.name in FILE_CHANGING_TOOLS and not event.result.is_error:
        state.tasks[conversation.task].unsaved.append(use.call)
    if event.final:
        conversation.final = use.call
    conversation.active = bool(conversation.pending) or not conversation.final
    _stirred(state, event.conversation, event.at)


@_step
def _summarised(state: RunState, event: e.Summarised) -> None:
    _stirred(state, event.conversation, event.at).messages = [UserMessage(text=event.text)]


@_step
def _stuck(state: RunState, event: e.Stuck) -> None:
    conversation = state.conversations[event.conversation]
    conversation.stuck = event.why
    if event.warning:
        last = conversation.messages.pop()
        conversation.messages.append(last.model_copy(update={"text": last.text + event.warning}))


@_step
def _drafted(state: RunState, event: e.Drafted) -> None:
    state.draft = event.tasks
    state.drafts += 1


@_step
def _plan_returned(state: RunState, event: e.PlanReturned) -> None:
    state.returned, state.draft = state.draft, ()
    _tell(state, LEAD, event.text, event.at)


@_step
def _round_planned(state: RunState, event: e.RoundPlanned) -> None:
    state.round += 1
    state.draft = state.returned = ()
    state.conversations[LEAD].active = False
    for task in event.tasks:
        _add(state, task)


@_step
def _task_added(state: RunState, event: e.TaskAdded) -> None:
    _add(state, event.task)


@_step
def _task_started(state: RunState, event: e.TaskStarted) -> None:
    task = state.tasks[event.task]
    task.status, task.started, task.ended = "running", task.started or event.at, None
    task.lane, task.parents, task.base = event.lane, event.parents, event.base
    task.conflicts = event.conflicts
    if conversation := state.conversations.get(task_conversation(event.task)):
        conversation.lane = event.lane


@_step
def _committed(state: RunState, event: e.Committed) -> None:
    task = state.tasks[event.task]
    task.commit = None if event.change.commit == task.base else event.change.commit
    task.unsaved = []
    state.results.pop(event.task, None)
    if task.commit and event.change.files:
        result = ResultState(event.task, task.task.agent, (), event.branch, event.change)
        state.results[event.task] = result


@_step
def _reviewed(state: RunState, event: e.Reviewed) -> None:
    task = state.tasks[event.task]
    task.reviews.append(event)
    task.verdicts[event.reviewer] = event


@_step
def _sent_back(state: RunState, event: e.SentBack) -> None:
    task = state.tasks[event.task]
    task.round += 1
    task.verdicts = {}
    state.round = max(state.round, task.round)
    _tell(state, task_conversation(event.task), event.text, event.at)


@_step
def _task_ended(state: RunState, event: e.TaskEnded) -> None:
    task = state.tasks[event.task]
    task.status, task.ended, task.answer = event.status, event.at, event.answer
    task.error, task.out_of_rounds = event.error, event.out_of_rounds


@_step
def _combined(state: RunState, event: e.Combined) -> None:
    state.head = event.change.commit
    state.results[event.result] = ResultState(
        event.result, None, event.parts, event.branch, event.change
    )


@_step
def _round_ended(state: RunState, event: e.RoundEnded) -> None:
    state.head, state.plan, state.unheard = event.head, [], []
    state.failed_rounds += event.failed
    state.last_round_failed = event.failed
    _tell(state, LEAD, event.brief, event.at)


@_step
def _asked(state: RunState, event: e.Asked) -> None:
    asker = state.conversations.get(event.conversation or "")
    agent = asker.agent if asker else state.team.lead.name
    state.questions[event.key] = Question(
        event.id, event.kind, agent, event.text, event.options, event.conversation, event.at
    )
    state.asked += 1
    state.status = "waiting"


@_step
def _answered(state: RunState, event: e.Answered) -> None:
    question = next(q for q in state.open_questions if q.id == event.id)
    question.answered, question.answer = event.at, event.answer
    if question.conversation:
        _stirred(state, question.conversation, event.at)
    state.status = "waiting" if state.open_questions else "running"


@_step
def _said(state: RunState, event: e.Said) -> None:
    state.said.append(event.text)
    state.unheard.append(event.text)


@_step
def _directed(state: RunState, event: e.Directed) -> None:
    state.directed_models |= event.models
    state.directed_parallel = event.max_parallel or state.directed_parallel


@_step
def _run_ended(state: RunState, event: e.RunEnded) -> None:
    _halt(state, event.at)
    state.status, state.ended_by, state.error = event.status, event.ended_by, event.error
    state.report, state.recommended, state.last_at = event.report, event.recommended, event.at


@_step
def _resumed(state: RunState, event: e.Resumed) -> None:
    state.team, state.options = event.team, event.options
    state.ended = state.ended_by = state.error = state.recommended = None
    state.status, state.report = "running", ""
    # Whoever still needs an answer asks again.
    state.questions = {key: q for key, q in state.questions.items() if q.answered is not None}


@_step
def _decided(state: RunState, event: e.Decided) -> None:
    state.status, state.accepted_branch = event.status, event.branch or state.accepted_branch
    state.recommended = event.result or state.recommended
    state.deleted |= event.deleted


@_step
def _applied(state: RunState, event: e.Applied) -> None:
    state.applied.append(event.result)
