"""The timeline's layout: a lane for each agent, on an axis of the run's own time."""

import math
from collections.abc import Iterable, Iterator
from itertools import count, pairwise
from typing import NamedTuple

from squadlab.frames.clock import Clock
from squadlab.journal import outcome
from squadlab.journal.log import Journal
from squadlab.journal.state import Conversation, RunState
from squadlab.report import dependencies, words
from squadlab.report.bars import OWN_LANE, Bar, bars
from squadlab.report.markup import Part, section
from squadlab.report.transcripts import anchors
from squadlab.report.viewpoint import Viewpoint

_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)
_TICKS = 8


class Arrow(NamedTuple):
    """From the end of one task to the start of another."""

    start: float
    end: float
    from_row: int
    to_row: int


def parts(journal: Journal, viewpoint: Viewpoint, clock: Clock, elapsed: float) -> Iterator[Part]:
    yield from frame(journal, viewpoint, clock, elapsed)
    yield from _bars(journal, viewpoint, clock)


def frame(journal: Journal, viewpoint: Viewpoint, clock: Clock, elapsed: float) -> Iterator[Part]:
    """All but the bars, which only an event can change."""
    state = journal.state
    span = _room_for(elapsed) if state.live else max(elapsed, 0.01)
    step = _step(span / viewpoint.zoom)
    lanes = _agents_by_lane(state)
    rows = {lane: row for row, lane in enumerate([OWN_LANE, *lanes])}
    drawn, is_all = dependencies.drawn(state)
    arrow = ("Dependency" if is_all else "Critical path") if drawn else None
    yield section(
        "timeline.timeline", span=span, step=step, zoomable=viewpoint.interactive, arrow=arrow
    )
    ticks = [n * step for n in range(math.ceil(span / step - 0.4))]
    yield Part("axis", "timeline", "timeline.axis", {"ticks": ticks})
    arrows = [_arrow(dependency, rows, clock) for dependency in drawn]
    yield Part("arrows", "timeline", "timeline.arrows", {"found": arrows})
    yield Part(f"lane:{OWN_LANE}", "timeline", "timeline.own_lane", {})
    for agent in state.team.agents:
        yield Part(f"agent:{agent.name}", "timeline", "timeline.agent", {})
    yield from _lanes(journal, viewpoint, lanes)


def _bars(journal: Journal, viewpoint: Viewpoint, clock: Clock) -> Iterator[Part]:
    state, sheets = journal.state, set()
    links = anchors(state) if viewpoint.medium == "page" and viewpoint.transcripts else {}
    found = list(bars(journal, viewpoint.since))
    borders = _borders(found, clock)
    for bar in found:
        parent = lane = f"lane:{bar.lane}"
        if bar.sheet and (parent := f"sheet:{bar.sheet}:{bar.lane}") not in sheets:
            sheets.add(parent)
            yield Part(parent, lane, "timeline.sheet", {})
        arguments = {
            "bar": bar,
            "start": clock(bar.started),
            "end": clock(bar.ended or (bar.started if viewpoint.interactive else state.last_at)),
            "borders": borders.get(bar.key),
            "clickable": viewpoint.interactive,
            "link": links.get(bar.conversation),
        }
        yield Part(bar.key, parent, "timeline.bar", arguments)


def _borders(found: Iterable[Bar], clock: Clock) -> dict[str, dict[str, float]]:
    """By band, the times that its label may reach: half way to its neighbours, if it has any."""
    bands = sorted((bar for bar in found if bar.label), key=lambda bar: (bar.lane, bar.started))
    borders: dict[str, dict[str, float]] = {band.key: {} for band in bands}
    for band, following in pairwise(bands):
        if band.lane == following.lane:
            ended = min(band.ended or math.inf, following.started)
            middle = (clock(ended) + clock(following.started)) / 2
            borders[band.key]["right"] = borders[following.key]["left"] = middle
    return borders


def _room_for(elapsed: float) -> float:
    """A live axis grows in jumps, so that bars mostly keep still."""
    return next(span for n in count() if (span := 10 * 1.5**n) > elapsed * 1.05)


def _step(visible: float) -> float:
    hours = 3600 * math.ceil(visible / _TICKS / 3600)
    return next((step for step in _STEPS if visible / step <= _TICKS), hours)


def _agents_by_lane(state: RunState) -> dict[str, str]:
    """From top to bottom: by agent, then by the lane's number."""
    agents = {agent.name: agent.name for agent in state.team.agents}
    agents |= {task.lane: task.task.agent for task in state.tasks.values() if task.lane}
    agents |= {found.lane: found.agent for found in state.conversations.values()}
    places = {agent.name: place for place, agent in enumerate(state.team.agents)}
    ordered = sorted(agents, key=lambda lane: (places[agents[lane]], len(lane), lane))
    return {lane: agents[lane] for lane in ordered}


def _arrow(dependency: dependencies.Dependency, rows: dict[str, int], clock: Clock) -> Arrow:
    earlier, later = dependency
    times = clock(earlier.ended or 0), clock(later.started or 0)
    return Arrow(*times, rows[earlier.lane or ""], rows[later.lane or ""])


def _lanes(journal: Journal, viewpoint: Viewpoint, agents: dict[str, str]) -> Iterator[Part]:
    state = journal.state
    statuses = outcome.member_statuses(state)
    by_time = sorted(state.conversations.values(), key=lambda found: found.last_at)
    latest = {found.lane: found for found in by_time if found.purpose != "directions"}
    calls = {call.conversation.lane: call for call in state.calls}
    for row, (lane, agent) in enumerate(agents.items()):
        conversation, call = latest.get(lane), calls.get(lane)
        status = statuses.get(lane, "Waiting")
        busy = conversation and status in ("Working", "Stuck")
        arguments = {
            "name": lane,
            "row": row,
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
