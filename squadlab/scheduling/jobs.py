"""What can be done to a schedule."""

import shutil
import time
from datetime import datetime
from typing import TYPE_CHECKING, Self

from squadlab.errors import InvalidValueError, ScheduleError
from squadlab.scheduling import ending, environment, notices, store, tables
from squadlab.scheduling.execution import Execution
from squadlab.scheduling.now import see_through
from squadlab.scheduling.records import Schedule
from squadlab.scheduling.work import SquadWork
from squadlab.values.team import folded

if TYPE_CHECKING:
    import pandas as pd


class Job:
    """A stored schedule. It always shows what is on disk."""

    def __init__(self, schedule_id: str) -> None:
        self.id = schedule_id

    def __repr__(self) -> str:
        schedule = self.schedule
        state = f"paused: {why}" if (why := self.paused) else f"next: {self.next_in_words(1)[0]}"
        return f"<Schedule {schedule.name!r}: {schedule.timing.words}; {state}>"

    @property
    def schedule(self) -> Schedule:
        return store.load(self.id)

    @property
    def name(self) -> str:
        return self.schedule.name

    @property
    def paused(self) -> str | None:
        """Why it does not fire, if it does not."""
        return store.why_paused(self.schedule)

    def next_times(self, count: int = 3, after: datetime | None = None) -> list[datetime]:
        """In the schedule's zone. A time that the clocks skip comes at the end of the gap."""
        return self.schedule.timing.next_times(count, after)

    def next_in_words(self, count: int = 3, after: datetime | None = None) -> list[str]:
        return self.schedule.timing.next_in_words(count, after)

    @property
    def executions(self) -> list[Execution]:
        """Oldest first."""
        return list(store.executions(self.id))[::-1]

    @property
    def history(self) -> "pd.DataFrame":
        """One row for each firing, oldest first."""
        return tables.history(self.executions, self.schedule.timing.timezone)

    def pause(self) -> Self:
        """A firing that has begun goes on."""
        with store.editing(self.id) as schedule:
            store.write(schedule.replace(paused="paused by you"))
        return self

    def resume(self) -> Self:
        """The times that passed while it was paused are not caught up."""
        with store.editing(self.id) as schedule:
            _require_its_squad(schedule)
            if schedule.paused:
                store.write(schedule.replace(paused=None, since=time.time()))
        return self

    def run_now(self, wait: bool = True, *, progress: bool = False) -> Execution:
        """Fire once, even if it is paused, just as a tick would. Its times stay as they are."""
        if (last := store.unfinished(self.id)) and last.status == "interrupted":
            ending.abandon(last)
        with store.editing(self.id) as schedule:
            _require_its_squad(schedule)
            self._require_idle()
            execution = store.claim(schedule, time.time())
            try:
                execution.launch(time.time())
            except ScheduleError as error:
                ending.abandon(execution, str(error))
        return see_through(execution, progress) if wait else execution

    def try_notice(self) -> None:
        """Send a test message to its `notify=` addresses. Raises if one is not reached."""
        if not (urls := environment.vault().notify.get(self.id)):
            raise ScheduleError(f"{self.name} notifies nobody. Make it again with notify=.")
        notices.send_trial(urls, self.schedule)

    def delete(self, history: bool = False) -> None:
        """Its runs stay. So do its reports and notebooks, unless `history` is set."""
        with store.editing(self.id):
            if history:
                self._require_idle()
            (store.folder(self.id) / store.FILE).unlink()
        environment.store_notify(self.id, ())
        if history:
            shutil.rmtree(store.folder(self.id))

    def _require_idle(self) -> None:
        if (last := store.unfinished(self.id)) and last.status != "interrupted":
            raise ScheduleError(f"{self.name} is running now. Wait for it: its log is {last.log}")


def _require_its_squad(schedule: Schedule) -> None:
    if store.why_paused(schedule) == store.SQUAD_DELETED:
        raise ScheduleError(
            f"The squad of {schedule.name} was deleted. Delete the schedule, or give it another "
            f"squad: sl.schedule(squad, ..., name={schedule.name!r})"
        )


def load_schedule(name: str) -> Job:
    """A schedule by its name, in any letter case, or by its id."""
    known = store.listing()
    for schedule in known:
        if folded(name) in (folded(schedule.name), schedule.id):
            return Job(schedule.id)
    names = ", ".join(schedule.name for schedule in known) or "none yet; sl.schedule() makes one"
    raise InvalidValueError(f"There is no schedule {name!r}. Schedules: {names}")


def schedules() -> "pd.DataFrame":
    """One row for each schedule. `sl.load_schedule(name)` gives its job."""
    return tables.listing(store.listing())


def needed_keys() -> set[str]:
    """The variables that the stored schedules cannot fire without."""
    needed: set[str] = set()
    for schedule in store.listing():
        order = schedule.order
        needed.update(order.environment.keys if order.environment else ())
        if isinstance(order.work, SquadWork) and not store.why_paused(schedule):
            needed.update(order.work.key_variables)
    return needed


def save_keys() -> list[str]:
    """Copy the keys that schedules need from this environment to a file that only you can read.

    From then on, making a schedule adds its keys too. Returns the variables' names.
    """
    return environment.store_keys(needed_keys())
