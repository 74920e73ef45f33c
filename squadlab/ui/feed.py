"""The parts of a run's view that have changed since it was last looked at."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from squadlab.frames.clock import Clock
from squadlab.report import lanes, overview
from squadlab.report.markup import Part
from squadlab.report.scene import parts
from squadlab.report.viewpoint import Viewpoint

if TYPE_CHECKING:
    from squadlab.run.run import Run

Rendered = tuple[str, str | None, str]
"""A part's key, its parent's key, and its HTML."""


class Feed:
    def __init__(self, run: "Run") -> None:
        self.run = run
        self.zoom = 1
        self.reading: str | None = None
        self.live = False
        self.elapsed = 0.0
        self.events = 0
        """How many events the parts cover."""
        self.rendered: dict[str, Rendered] = {}
        self._parts: dict[str, Part] = {}
        self._signs: tuple[object, ...] = ()
        self._stirs: tuple[object, ...] = ()
        self._clock = Clock(0.0, ())
        self._last_at = 0.0

    def changes(self) -> list[Rendered]:
        changed = []
        for part in self._look():
            if self._parts.get(part.key) != part:
                self._parts[part.key] = part
                self.rendered[part.key] = (part.key, part.parent, part.html())
                changed.append(self.rendered[part.key])
        return changed

    def _look(self) -> list[Part]:
        """All that is done under the journal's lock, which the engine needs for every event."""
        run, journal = self.run, self.run.journal
        with journal.current() as state:
            now = time.time()
            arriving = sum(map(len, list(journal.streaming.values())))
            moving = (int(now * 4), arriving, journal.progress) if state.live else ()
            signs = (len(journal.events), state.status, self.reading, run.drives, run.blocking)
            stirs = (self.zoom, *moving)
            if (signs, stirs) == (self._signs, self._stirs):
                return []
            viewpoint = Viewpoint(
                "widget",
                now=now,
                since=min([self._last_at, *(event.at for event in journal.events[self.events :])]),
                zoom=self.zoom,
                reading=self.reading,
                drives=run.drives,
                blocked=run.blocking,
            )
            eventful = signs != self._signs
            if eventful:
                self._clock = Clock.of(journal.events)
            self._signs, self._stirs, self._last_at = signs, stirs, state.last_at
            self.live, self.elapsed, self.events = state.live, self._clock(now), len(journal.events)
            return list(parts(journal, viewpoint) if eventful else self._stirring(viewpoint))

    def _stirring(self, viewpoint: Viewpoint) -> Iterator[Part]:
        """What can change with no event: the time, the zoom and the text that is arriving."""
        journal, clock = self.run.journal, self._clock
        elapsed = clock(journal.state.ended or viewpoint.now or journal.state.last_at)
        yield from overview.parts(journal, viewpoint, elapsed)
        yield from lanes.frame(journal, viewpoint, clock, elapsed)
