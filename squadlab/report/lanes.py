"""The timeline's layout: a lane for each agent, and bars on the run's own time."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from squadlab.frames.clock import Clock
from squadlab.journal import outcome
from squadlab.journal.log import Journal
from squadlab.journal.state import LEAD, Call, Conversation, RunState, task_conversation
from squadlab.report import words
from squadlab.report.markup import Part, section
from squadlab.report.transcripts import anchors
from squadlab.report.viewpoint import Viewpoint

_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)
_TICKS = 8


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
    """Only the wide bars, of tasks and reviews, have one."""


def parts(journal: Journal, viewpoint: Viewpoint, clock: Clock, elapsed: float) -> Iterator[Part]:
    state = journal.state
    span = _room_for(elapsed) if state.live else max(elapsed, 0.01)
    step = _step(span / viewpoint.zoom)
    yield section("timeline.timeline", span=span, step=step, zoomable=viewpoint.interactive)
    ticks = [n * step for n in range(math.ceil(span / step - 0.4))]
    yield Part("axis", "timeline", "timeline.axis", {"ticks": ticks})
    for agent in state.team.agents:
        yield Part(f"agent:{agent.name}", "timeline", "timeline.agent", {})
    yield from _lanes(journal, viewpoint)
    links = anchors(state) if viewpoint.medium == "page" and viewpoint.transcripts else {}
    for bar in _bars(state, viewpoint.since):
        arguments = {
            "bar": bar,
            "start": clock(bar.started),
            "end": clock(bar.ended or (bar.started if viewpoint.interactive else state.last_at)),
            "clickable": viewpoint.interactive,
            "link": links.get(bar.conversation),
        }
        yield Part(bar.key, f"lane:{bar.lane}", "timeline.bar", arguments)


def _room_for(elapsed: float) -> float:
    """A live axis grows in jumps, so that bars mostly keep still."""
    return next(span for n in count() if (span := 10 * 1.5**n) > elapsed * 1.05)


def _step(visible: float) -> float:
    hours = 3600 * math.ceil(visible / _TICKS / 3600)
    return next((step for step in _STEPS if visible / step <= _TICKS), hours)


def _lanes(journal: Journal, viewpoint: Viewpoint) -> Iterator[Part]:
    state = journal.state
    statuses = outcome.member_statuses(state)
    agents = {agent.name: agent.name for agent in state.team.agents}
    agents |= {task.lane: task.task.agent for task in state.tasks.values() if task.lane}
    agents |= {found.lane: found.agent for found in state.conversations.values()}
    by_time = sorted(state.conversations.values(), key=lambda found: found.last_at)
    latest = {found.lane: found for found in by_time if found.purpose != "directions"}
    calls = {call.conversation.lane: call for call in state.calls}
    for lane, agent in agents.items():
        conversation, call = latest.get(lane), calls.get(lane)
        status = statuses.get(lane, "Waiting")
        busy = conversation and status in ("Working", "Stuck")
        arguments = {
            "name": lane,
            "status": "Idle" if status == "Waiting" and not state.live else status,
            "model": call.model if call else state.models.get(agent, ""),
            "doing": _doing(journal, conversation) if conversation and busy else "",
            "opens": conversation.id if conversation and viewpoint.interactive else None,
        }
        yield Part(f"lane:{lane}", f"agent:{agent}", "timeline.lane", arguments)


def _doing(journal: Journal, conversation: Conversation) -> str:
    if conversation.stuck:
        return conversation.stuck
    if conversation.running:
        return words.tool_call(conversation.running.call)
    arriving = "".join(journal.streaming.get(conversation.id, [])[-200:])
    return " ".join(arriving[-200:].split())


def _bars(state: RunState, since: float) -> Iterator[Bar]:
    yield from _task_bars(state)
    yield from _review_bars(state)
    for n, call in enumerate(state.calls):
        if (call.ended or since) >= since:
            who = call.conversation
            span = (call.started, call.ended, _call_title(call))
            yield Bar(f"call:{n}", who.lane, "call", *span, who.id, bool(call.error))
    for n, use in enumerate(state.tool_uses):
        if (use.ended or since) >= since:
            who, failed = use.conversation, bool(use.result and use.result.is_error)
            span = (use.started, use.ended, words.tool_call(use.call) + " · failed" * failed)
            yield Bar(f"tool:{n}", who.lane, "tool", *span, who.id, failed)
    yield from _check_bars(state)
    yield from _wait_bars(state)


def _call_title(call: Call) -> str:
    facts = [call.model]
    if call.usage:
        facts.append(f"{call.usage.input_tokens:,} in, {call.usage.output_tokens:,} out")
    if call.cost is not None:
        facts.append(outcome.dollars(call.cost))
    if call.error:
        facts.append(f"failed: {words.line(call.error)}")
    return " · ".join(facts)


def _task_bars(state: RunState) -> Iterator[Bar]:
    for name, task in state.tasks.items():
        if task.lane and task.started:
            label = name + f" · {task.setbacks + 1} tries" * bool(task.setbacks)
            after = f" · after {outcome.some(list(task.task.after))}" * bool(task.task.after)
            title = f"{name}: {words.line(task.task.text)} · round {task.round}{after}"
            span = (task.started, task.ended, f"{title} · {task.status}")
            key, failed = task_conversation(name), task.status == "failed"
            yield Bar(key, task.lane, "task", *span, key, failed, label)


def _review_bars(state: RunState) -> Iterator[Bar]:
    reviewing = (call for call in state.calls[::-1] if call.conversation.purpose == "review")
    for first in reversed({call.conversation.id: call for call in reviewing}.values()):
        review = first.conversation
        task = state.tasks.get(review.task or "")
        ended = task.ended if task and review.active else review.last_at
        label = f"review of {review.task}"
        span = (first.started, ended, label)
        yield Bar(f"review:{review.id}", review.lane, "task", *span, review.id, label=label)


def _check_bars(state: RunState) -> Iterator[Bar]:
    for commit, check in state.checks.items():
        task = state.tasks.get(check.subject or "")
        lane = (task and task.lane) or state.team.lead.name
        verdict = {True: " · passed", False: " · failed", None: ""}[check.passed]
        title = f"Check of {check.subject or 'the project as it was'}{verdict}"
        about = task_conversation(task.task.id) if task else LEAD
        span = (check.started, check.ended, title)
        yield Bar(f"check:{commit}", lane, "check", *span, about, check.passed is False)


def _wait_bars(state: RunState) -> Iterator[Bar]:
    for question in state.questions.values():
        asker = state.conversations.get(question.conversation or LEAD)
        lane, about = (asker.lane, asker.id) if asker else (state.team.lead.name, LEAD)
        title = f"Waiting for you: {words.line(question.text)}"
        span = (question.asked, question.answered or state.ended, title)
        yield Bar(f"wait:{question.id}", lane, "wait", *span, about)
