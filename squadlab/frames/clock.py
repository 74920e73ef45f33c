"""A run's own time, which stands still between a stop and a resume."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from squadlab.journal.events import Applied, Decided, Event, Resumed


@dataclass(frozen=True)
class Clock:
    started: float
    pauses: tuple[tuple[float, float], ...]

    @classmethod
    def of(cls, events: Sequence[Event]) -> Self:
        resumes = [n for n, event in enumerate(events) if type(event) is Resumed]
        return cls(events[0].at, tuple((_last_work(events, n), events[n].at) for n in resumes))

    def __call__(self, at: float) -> float:
        """The seconds for which the run had been going at that time."""
        paused = sum(min(at, end) - start for start, end in self.pauses if at > start)
        return max(at - self.started - paused, 0.0)


def _last_work(events: Sequence[Event], before: int) -> float:
    earlier = (events[n] for n in reversed(range(before)))
    return next(event.at for event in earlier if not isinstance(event, Decided | Applied))
