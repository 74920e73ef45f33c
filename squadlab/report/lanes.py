"""The timeline's layout: a lane for each agent, on an axis of the run's own time."""

import math
from collections.abc import Iterator
from itertools import count

from squadlab.frames.clock import Clock
from squadlab.journal import outcome
from squadlab.journal.log import Journal
from squadlab.journal.state import Conversation
from squadlab.report import words
from squadlab.report.bars import bars
from squadlab.report.markup import Part, section
from squadlab.report.transcripts import anchors
from squadlab.report.viewpoint import Viewpoint

_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)
_TICKS = 8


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
    for bar in bars(journal, viewpoint.since):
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
