"""How conversations and questions change."""

from squadlab.journal import events as e
from squadlab.journal.state import (
    LEAD,
    Call,
    Conversation,
    Question,
    RunState,
    ToolUse,
)
from squadlab.values.conversation import UserMessage
from squadlab.values.role import FILE_CHANGING_TOOLS


def _stirred(state: RunState, conversation: str, at: float) -> Conversation:
    found = state.conversations[conversation]
    found.last_at = at
    if found.repeats < 2:
        found.stuck = None
    return found


def tell(state: RunState, conversation: str, text: str, at: float) -> None:
    found = state.conversations[conversation]
    if found.messages and isinstance(last := found.messages[-1], UserMessage):
        text = f"{last.text}\n\n{text}"  # Some chat templates refuse two user turns in a row.
        found.messages.pop()
    found.messages.append(UserMessage(text=text))
    found.final, found.stuck, found.last_use, found.last_at = None, None, None, at
    found.active, found.tool_rounds, found.repeats = True, 0, 0


def _opened(state: RunState, event: e.Opened) -> None:
    name, who = event.conversation, (event.purpose, event.agent, event.lane, event.task)
    state.conversations[name] = Conversation(name, *who, event.system, event.prompt)
    tell(state, name, event.prompt, event.at)


def _prompted(state: RunState, event: e.Prompted) -> None:
    if event.conversation == LEAD:
        state.unheard = []
    tell(state, event.conversation, event.text, event.at)


def _call_started(state: RunState, event: e.CallStarted) -> None:
    conversation = _stirred(state, event.conversation, event.at)
    in_round = state.tasks[conversation.task].round if conversation.task else max(state.round, 1)
    model = (event.model, event.requested_model, event.reason)
    state.calls.append(
        Call(conversation, in_round, *model, event.reserved_tokens, event.reserved_cost, event.at)
    )


def _call_ended(state: RunState, event: e.CallEnded) -> None:
    call = state.calls[event.call]
    call.ended, call.model, call.error = event.at, event.model, event.error
    call.usage, call.cost = event.usage, event.cost
    call.error_kind, call.squeezed = event.error_kind, event.squeezed
    state.known_cost += event.cost or 0.0
    state.unknown_costs += event.cost is None
    if event.usage:
        state.tokens += event.usage.input_tokens + event.usage.output_tokens


def _replied(state: RunState, event: e.Replied) -> None:
    conversation = _stirred(state, event.conversation, event.at)
    conversation.messages.append(event.message)
    conversation.pending = list(event.message.tool_calls)
    conversation.active = bool(conversation.pending)
    conversation.tool_rounds += conversation.active


def _tool_started(state: RunState, event: e.ToolStarted) -> None:
    conversation = _stirred(state, event.conversation, event.at)
    use = ToolUse(conversation, conversation.pending[0], event.at)
    conversation.running = use
    state.tool_uses.append(use)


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


def _summarised(state: RunState, event: e.Summarised) -> None:
    _stirred(state, event.conversation, event.at).messages = [UserMessage(text=event.text)]


def _stuck(state: RunState, event: e.Stuck) -> None:
    conversation = state.conversations[event.conversation]
    conversation.stuck = event.why
    if event.warning:
        last = conversation.messages.pop()
        conversation.messages.append(last.model_copy(update={"text": last.text + event.warning}))


def _asked(state: RunState, event: e.Asked) -> None:
    asker = state.conversations.get(event.conversation or "")
    agent = asker.agent if asker else state.team.lead.name
    state.questions[event.key] = Question(
        event.id,
        event.kind,
        agent,
        event.text,
        event.options,
        event.conversation,
        event.at,
        event.tasks,
    )
    state.asked += 1
    state.status = "waiting"


def _answered(state: RunState, event: e.Answered) -> None:
    question = next(q for q in state.open_questions if q.id == event.id)
    question.answered, question.answer = event.at, event.answer
    question.withdrawn = event.withdrawn
    if question.conversation:
        _stirred(state, question.conversation, event.at)
    state.status = "waiting" if state.open_questions else "running"


STEPS = (
    _opened,
    _prompted,
    _call_started,
    _call_ended,
    _replied,
    _tool_started,
    _tool_ended,
    _summarised,
    _stuck,
    _asked,
    _answered,
)
