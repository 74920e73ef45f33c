"""Schedules on disk: a folder each, with a numbered folder for each firing."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from squadlab.errors import ScheduleError, SquadlabError, UnknownSquadError
from squadlab.files import lock
from squadlab.home import home
from squadlab.scheduling.environment import SHELF
from squadlab.scheduling.execution import RECORD, Execution
from squadlab.scheduling.records import Firing, Schedule
from squadlab.scheduling.work import SquadWork
from squadlab.teams import documents

FILE = "schedule.json"
SQUAD_DELETED = "its squad was deleted"


def folder(schedule_id: str) -> Path:
    return home() / SHELF / schedule_id


def ids() -> list[str]:
    return sorted(path.parent.name for path in (home() / SHELF).glob(f"*/{FILE}"))


def load(schedule_id: str) -> Schedule:
    if not (file := folder(schedule_id) / FILE).exists():
        raise ScheduleError("This schedule has been deleted. sl.schedules() lists the others.")
    return documents.load(file, Schedule)


def listing() -> list[Schedule]:
    """By name. An unreadable one is left out, with a warning."""
    found = []
    for schedule_id in ids():
        try:
            found.append(load(schedule_id))
        except SquadlabError as error:
            warnings.warn(str(error), stacklevel=2)
    return sorted(found, key=lambda schedule: schedule.name.casefold())


def write(schedule: Schedule) -> None:
    documents.write(folder(schedule.id) / FILE, schedule)


@contextmanager
def editing(schedule_id: str) -> Iterator[Schedule]:
    """The schedule, for this thread alone to change or to fire."""
    load(schedule_id)
    with lock(folder(schedule_id) / ".lock"):
        yield load(schedule_id)


def why_paused(schedule: Schedule) -> str | None:
    if isinstance(work := schedule.order.work, SquadWork):
        try:
            _ = work.team
        except UnknownSquadError:
            return SQUAD_DELETED
    return schedule.paused


def executions(schedule_id: str) -> Iterator[Execution]:
    """Newest first. Only the newest can be unfinished."""
    root = folder(schedule_id)
    numbers = (name for name in os.listdir(root) if name.isdecimal())  # noqa: PTH208
    for name in sorted(numbers, key=int, reverse=True):
        if (root / name / RECORD).exists():
            yield Execution(root / name)


def latest(schedule_id: str) -> Execution | None:
    return next(executions(schedule_id), None)


def unfinished(schedule_id: str) -> Execution | None:
    last = latest(schedule_id)
    return last if last and last.record.status in ("starting", "running") else None


def claim(schedule: Schedule, now: float, **why: float | None) -> Execution:
    """Under `editing`. Writing this one record is what makes a due time taken."""
    last = latest(schedule.id)
    number = int(last.folder.name) + 1 if last else 1
    named = {"schedule": schedule.id, "name": schedule.name, "timing": schedule.timing}
    firing = Firing.model_validate(named | why)
    return Execution.claim(folder(schedule.id) / f"{number:06}", schedule.order, now, firing)


def settled_until(schedule: Schedule) -> float:
    """Every due time up to this one has fired, or has been counted as missed."""
    firings = (execution.record.firing for execution in executions(schedule.id))
    return max(schedule.since, next((one.due for one in firings if one and one.due), 0))
