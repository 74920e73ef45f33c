"""What each agent was told, said and did. Read from events, which a summary does not shorten."""

import json
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import islice
from typing import NamedTuple

from squadlab.frames.clock import Clock
from squadlab.journal import events as e
from squadlab.journal.log import Journal
from squadlab.journal.state import LEAD, Conversation, RunState, task_conversation
from squadlab.report import words
from squadlab.report.markup import Part, section
from squadlab.values.conversation import ToolCall

MAX_CONVERSATIONS = 200
MAX_ENTRIES = 500
SHORTEST, LONGEST = 400, 8000
"""Characters shown of one long text."""
PAGE_ROOM, OUTPUT_ROOM = 1_500_000, 100_000
"""Characters for all of a run's transcripts together."""


class Entry(NamedTuple):
    at: float
    kind: str
    title: str
    texts: tuple[str, ...]


def anchors(state: RunState) -> dict[str, str]:
    shown = islice(state.conversations, MAX_CONVERSATIONS)
    return {name: f"transcript-{n}" for n, name in enumerate(shown)}


def folded(journal: Journal, page: bool, clock: Clock) -> Part:
    """Every transcript, each cut to its share of the room."""
    state, names = journal.state, anchors(journal.state)
    entries = _entries(journal, names, clock)
    room = (PAGE_ROOM if page else OUTPUT_ROOM) // max(len(names), 1)
    most = min(max(room // SHORTEST // 4, 1), MAX_ENTRIES // 2)
    shown = []
    for name, anchor in names.items():
        found = list(entries[name].values())
        if (skipped := len(found) - 2 * most) > 0:
            gap = Entry(found[most].at, "gap", f"{words.counted(skipped, 'step')} left out", ())
            found[most:-most] = [gap]
        limit = min(max(room // len(found), SHORTEST), LONGEST)
        shown.append((anchor if page else None, _title(state.conversations[name]), found, limit))
    return section("transcript.transcripts", shown=shown, total=len(state.conversations))


def opened(journal: Journal, name: str | None, clock: Clock) -> Iterator[Part]:
    """The one transcript that the widget has open, a part for each entry."""
    yield section("transcript.reader")
    if name and (conversation := journal.state.conversations.get(name)):
        key = f"transcript:{name}"
        yield Part(key, "reader", "transcript.panel", {"name": name, "title": _title(conversation)})
        for n, entry in list(_entries(journal, {name}, clock)[name].items())[-MAX_ENTRIES:]:
            yield Part(f"entry:{n}", key, "transcript.entry", {"entry": entry, "limit": LONGEST})


def _title(conversation: Conversation) -> str:
    topics = {
        "lead": "planning and judging",
        "task": conversation.task,
        "review": f"review of {conversation.task}",
        "directions": "your directions",
    }
    return f"{conversation.lane} · {topics[conversation.purpose]}"


def _entries(journal: Journal, names: Container[str], clock: Clock) -> dict[str, dict[str, Entry]]:
    """By conversation, then by a key that is unique in the run."""
    found: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
    uses = iter(journal.state.tool_uses)
    for n, event in enumerate(journal.events):
        use = next(uses) if type(event) is e.ToolStarted else None
        if (name := _conversation(journal.state, event)) not in names:
            continue
        if use:
            kind = "tool failed" if use.result and use.result.is_error else "tool"
            texts = (_arguments(use.call), use.result.text if use.result else "")
            found[name][str(n)] = Entry(clock(event.at), kind, words.tool_call(use.call), texts)
        for m, (kind, title, text) in enumerate(_texts(journal.state, event)):
            found[name][f"{n}.{m}"] = Entry(clock(event.at), kind, title, (text,))
    return found


def _conversation(state: RunState, event: e.Event) -> str:
    fields = vars(event)
    if type(event) is e.CallEnded:
        return state.calls[event.call].conversation.id
    if type(event) is e.SentBack:
        return task_conversation(event.task)
    if type(event) is e.CheckEnded:
        subject = state.checks[event.commit].subject
        return task_conversation(subject) if subject and subject in state.tasks else LEAD
    if type(event) in (e.PlanReturned, e.RoundEnded):
        return LEAD
    return fields.get("conversation") or ""


def _texts(state: RunState, event: e.Event) -> Iterator[tuple[str, str, str]]:
    match event:
        case e.Opened():
            yield "system", "Instructions", event.system
            yield "told", "Prompt", event.prompt
        case e.Prompted(text=text) | e.SentBack(text=text) | e.PlanReturned(text=text):
            yield "told", "Prompt", text
        case e.RoundEnded():
            yield "told", "The round's outcome", event.brief
        case e.Summarised():
            yield "told", "Goes on from a summary", event.text
        case e.Replied() if event.message.text.strip():
            yield "said", state.conversations[event.conversation].agent, event.message.text
        case e.CheckEnded():
            yield "tool" if event.exit_code == 0 else "tool failed", "the check", event.output
        case e.CallEnded() if event.error:
            yield "told failed", f"The call to {event.model} failed", event.error


def _arguments(call: ToolCall) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in call.arguments.items()
    )
