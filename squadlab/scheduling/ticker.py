"""Does what is due. Any number of tickers may run at once, and any may be killed at any point."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile
from pathlib import Path

from squadlab.errors import ScheduleError, SquadlabError
from squadlab.home import home, private_folder
from squadlab.scheduling import ending, restrictions, store
from squadlab.scheduling.environment import SHELF
from squadlab.scheduling.execution import Execution
from squadlab.scheduling.records import Schedule

STARTING_TAKES = 45
"""Seconds after which a runner that has not begun is launched again."""
LAUNCHES = 3
SILENCE = 180
"""Seconds without a tick, after which nothing is taken to be ticking."""


@dataclass
class Tick:
    launched: list[Execution] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """About one schedule each. The others have had their turn."""


def tick(now: datetime | None = None) -> Tick:
    """Launch each schedule that is due in a process of its own, and return without waiting."""
    instant = now.timestamp() if now else time.time()
    mark_alive()
    done, lost = Tick(), list[tuple[Execution, str | None]]()
    for schedule_id in store.ids():
        try:
            with store.editing(schedule_id) as schedule:
                _advance(schedule, instant, done, lost)
        except (SquadlabError, OSError) as error:
            done.problems.append(restrictions.explained(str(error)))
    for execution, why in lost:  # Last, since their notices may be slow.
        try:
            ending.abandon(execution, why)
        except (SquadlabError, OSError) as error:
            why = str(error)
        done.problems.append(f"{execution.folder}: {why or execution.error}")
    return done


def _advance(
    schedule: Schedule, now: float, done: Tick, lost: list[tuple[Execution, str | None]]
) -> None:
    last = store.unfinished(schedule.id)
    status, launches = (last.status, last.launches) if last else (None, [])
    if status == "running" or (status == "starting" and _is_fresh(launches, now)):
        return
    if last and (status == "interrupted" or (status == "starting" and len(launches) >= LAUNCHES)):
        lost.append((last, None))
    elif due := last if status == "starting" else _claim_if_due(schedule, now):
        try:
            due.launch(now)
            done.launched.append(due)
        except SquadlabError as error:
            lost.append((due, str(error)))


def _is_fresh(launches: list[float], now: float) -> bool:
    return bool(launches) and abs(now - launches[-1]) < STARTING_TAKES


def _claim_if_due(schedule: Schedule, now: float) -> Execution | None:
    if store.why_paused(schedule):
        return None
    coming = (time.timestamp() for time in schedule.timing.times(store.settled_until(schedule)))
    if not (passed := list(takewhile(lambda due: due <= now, coming))):
        return None
    *missed, due = passed
    first = missed[0] if missed else None
    return store.claim(schedule, now, due=due, missed=len(missed), first_missed=first)


def serve() -> Iterator[Tick]:
    """Tick now, and then at the start of every minute, for good."""
    going: list[Execution] = []
    while True:
        minute = time.time() // 60
        yield (done := tick())
        going += done.launched
        while time.time() // 60 == minute:  # Short sleeps notice a suspend or a set clock.
            time.sleep(0.5)
            going = [one for one in going if one.process and one.process.poll() is None]


def mark_alive() -> None:
    try:
        private_folder(SHELF)
        _mark().touch(mode=0o600)
    except OSError as error:
        problem = f"Cannot write in {home()}: {error.strerror}."
        raise ScheduleError(restrictions.explained(problem)) from None


def mark_stopped() -> None:
    _mark().unlink(missing_ok=True)


def is_ticking() -> bool:
    """Whether a timer, cron or `serve` has ticked in the last few minutes."""
    with suppress(FileNotFoundError):
        return time.time() - _mark().stat().st_mtime < SILENCE
    return False


def _mark() -> Path:
    return home() / SHELF / "ticked"
