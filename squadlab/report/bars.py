"""What the timeline draws: everything in a run that has a start and an end."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from squadlab.journal import outcome
from squadlab.journal.events import Delegated, Opened, RoundEnded, RoundPlanned
from squadlab.journal.log import Journal
from squadlab.journal.state import LEAD, Call, RunState, task_conversation
from squadlab.report import words

OWN_LANE = ""
"""For what squadlab does itself, beside the agents. No agent has this name."""

_TURNS: dict[type, str | None] = {Opened: "planning", RoundPlanned: None, RoundEnded: "judging"}
"""What the lead does from each of these events on."""
_SHEET = 200
_CUT_SHORT = ("cancelled", "interrupted")
"""The run stopped under such a call, which is no fault of the model."""


class Bar(NamedTuple):
    key: str
    lane: str
    kind: str
    started: float
    ended: float | None
    title: str
    conversation: str
    failed: bool = False
    label: str = ""
    """Only a band has one: the tall bar behind the calls of a task, a review or a turn."""
    sheet: str | None = None
    """Bars of about the same age share one, so that a browser lays out only the newest again."""


def bars(journal: Journal, since: float) -> Iterator[Bar]:
    """Calls and tools that ended before `since` are left out."""
    state = journal.state
    yield _preparing(journal)
    yield from _lead_bars(journal)
    yield from _task_bars(state)
    yield from _review_bars(state)
    for n, call in enumerate(state.calls):
        if (call.ended or since) >= since:
            who = call.conversation
            span = (call.started, call.ended, _call_title(call))
            failed, sheet = call.error not in (None, *_CUT_SHORT), f"call:{n // _SHEET}"
            yield Bar(f"call:{n}", who.lane, "call", *span, who.id, failed, sheet=sheet)
    for n, use in enumerate(state.tool_uses):
        if (use.ended or since) >= since:
            who, failed = use.conversation, bool(use.result and use.result.is_error)
            span = (use.started, use.ended, words.tool_call(use.call) + " · failed" * failed)
            sheet = f"tool:{n // _SHEET}"
            yield Bar(f"tool:{n}", who.lane, "tool", *span, who.id, failed, sheet=sheet)
    yield from _check_bars(state)
    yield from _wait_bars(state)


def _call_title(call: Call) -> str:
    facts = [call.model]
    if call.usage:
        facts.append(f"{call.usage.input_tokens:,} in, {call.usage.output_tokens:,} out")
    if call.cost is not None:
        facts.append(outcome.dollars(call.cost))
    if call.error:
        facts.append("failed: " * (call.error not in _CUT_SHORT) + words.line(call.error))
    return " · ".join(facts)


def _preparing(journal: Journal) -> Bar:
    """Until work begins, or the baseline check ends: that may go on while the lead plans."""
    state = journal.state
    beginnings = (event.at for event in journal.events if type(event) in (Opened, Delegated))
    ended = next(beginnings, state.ended)
    baseline = state.checks.get(state.snapshot)
    if ended and baseline and baseline.subject is None:
        ended = baseline.ended and max(ended, baseline.ended)
    title = "Preparing: the snapshot, and any tickets, setup, check and model to load"
    return Bar("preparing", OWN_LANE, "band", state.started, ended, title, LEAD, label="preparing")


def _lead_bars(journal: Journal) -> Iterator[Bar]:
    state = journal.state
    turns = [
        event
        for event in journal.events
        if type(event) in _TURNS and vars(event).get("conversation", LEAD) == LEAD
    ]
    for n, (event, following) in enumerate(zip_longest(turns, turns[1:])):
        if label := _TURNS[type(event)]:
            span = (event.at, following.at if following else state.ended, label)
            if state.options.plan and label == "planning":  # The user made the plan.
                continue
            yield Bar(f"turn:{n}", state.team.lead.name, "band", *span, LEAD, label=label)


def _task_bars(state: RunState) -> Iterator[Bar]:
    for name, task in state.tasks.items():
        if task.lane and task.started:
            label = name + f" · {task.setbacks + 1} tries" * bool(task.setbacks)
            after = f" · after {outcome.some(list(task.task.after))}" * bool(task.task.after)
            title = f"{name}: {words.line(task.task.text)} · round {task.round}{after}"
            span = (task.started, task.ended, f"{title} · {task.status}")
            key, failed = task_conversation(name), task.status == "failed"
            yield Bar(key, task.lane, "band", *span, key, failed, label)


def _review_bars(state: RunState) -> Iterator[Bar]:
    reviewing = (call for call in state.calls[::-1] if call.conversation.purpose == "review")
    for first in reversed({call.conversation.id: call for call in reviewing}.values()):
        review = first.conversation
        task = state.tasks.get(review.task or "")
        ended = task.ended if task and review.active else review.last_at
        span = (first.started, ended, f"Review of {review.task}")
        yield Bar(f"review:{review.id}", review.lane, "band", *span, review.id, label="review")


def _check_bars(state: RunState) -> Iterator[Bar]:
    for commit, check in state.checks.items():
        task = state.tasks.get(check.subject or "")
        lane = (task and task.lane) or OWN_LANE
        verdict = {True: " · passed", False: " · failed", None: ""}[check.passed]
        title = f"Check of {check.subject or 'the project as it was'}{verdict}"
        about = task_conversation(task.task.id) if task else LEAD
        span = (check.started, check.ended, title)
        if check.subject and not task:
            yield Bar(f"checking:{commit}", lane, "band", *span, about, label="check")
        yield Bar(f"check:{commit}", lane, "check", *span, about, check.passed is False)


def _wait_bars(state: RunState) -> Iterator[Bar]:
    for question in state.questions.values():
        asker = state.conversations.get(question.conversation or LEAD)
        lane, about = (asker.lane, asker.id) if asker else (state.team.lead.name, LEAD)
        title = f"Waiting for you: {words.line(question.text)}"
        span = (question.asked, question.answered or state.ended, title)
        yield Bar(f"wait:{question.id}", lane, "wait", *span, about)
