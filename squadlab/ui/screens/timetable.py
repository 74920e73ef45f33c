"""Schedules: the list, their histories, and the form that makes one."""

from pathlib import Path
from typing import Any

from squadlab.errors import InvalidValueError, SquadlabError
from squadlab.scheduling import store, tables
from squadlab.scheduling.jobs import load_schedule
from squadlab.scheduling.making import NOT_TICKING, draft
from squadlab.scheduling.records import Schedule
from squadlab.scheduling.ticker import is_ticking
from squadlab.scheduling.timing import timing
from squadlab.scheduling.work import SquadWork
from squadlab.teams.defaults import STARTER
from squadlab.teams.saved import squads
from squadlab.ui.screens.history import records
from squadlab.ui.screens.screen import Blank, Prompt, Screen
from squadlab.ui.screens.tab import Tab

NOTEBOOK = ""
RECENT = 10
PRESETS = {
    "Every hour": "hourly",
    "Every day": "daily 02:30",
    "Weekdays": "weekdays 07:00",
    "Every week": "weekly mon 09:00",
}


def _in_words(schedule: Schedule) -> dict[str, str]:
    work = schedule.order.work
    does = work.objective if isinstance(work, SquadWork) else str(work.notebook)
    return {"does": does, "next": schedule.timing.next_in_words(1)[0]}


class Timetable(Tab):
    """Its controls name a schedule by its id."""

    template, title = "schedules", "Schedules"
    opened = ""

    @property
    def listing(self) -> list[dict[str, Any]]:
        return [tables.row_of(schedule) | _in_words(schedule) for schedule in store.listing()]

    @property
    def firings(self) -> list[dict[str, Any]]:
        return records(load_schedule(self.opened).history.tail(RECENT))[::-1]

    @property
    def caution(self) -> str:
        return "" if is_ticking() else NOT_TICKING

    def do_new(self, _: str) -> None:
        self.panel.push(ScheduleForm(next(iter(squads()), STARTER)))

    def do_history(self, job: str) -> None:
        self.opened = "" if job == self.opened else job

    def do_open(self, run_id: str) -> None:
        self.do_tab("history")
        self.bench.history.do_open(run_id)

    def do_pause(self, job: str) -> None:
        load_schedule(job).pause()

    def do_resume(self, job: str) -> None:
        load_schedule(job).resume()

    def do_now(self, job: str) -> None:
        load_schedule(job).run_now(wait=False)
        self.opened = job

    def do_delete(self, job: str) -> None:
        name = load_schedule(job).name

        def delete(history: str) -> str:
            load_schedule(job).delete(history=bool(history))
            return f"{name} is deleted."

        box = Blank("history", "Also delete its reports and notebooks", "box")
        title = f"Delete the schedule {name}?"
        self.panel.push(Prompt(title, "Its runs stay.", "Delete", delete, box))


class ScheduleForm(Screen):
    template, presets = "schedule_form", PRESETS

    def __init__(self, squad: str) -> None:
        blank = dict.fromkeys(("objective", "check", "budget", "notebook", "notify", "keys"), "")
        when, zone = PRESETS["Weekdays"], timing("hourly").timezone
        super().__init__(**blank, what=squad, project=str(Path.cwd()), when=when, timezone=zone)
        names = dict.fromkeys([*squads(), STARTER])
        self.subjects = [*((name, name) for name in names), (NOTEBOOK, "A notebook…")]
        self._loaded = dict(self.fields)

    @property
    def dirty(self) -> bool:
        return self.fields != self._loaded

    @property
    def times(self) -> tuple[str, list[str]]:
        """The rule in words, and its next times. Or else what is wrong, and none."""
        try:
            times = timing(self.fields["when"], self.fields["timezone"].strip() or None)
        except SquadlabError as error:
            return str(error), []
        return times.words, times.next_in_words(3)

    def do_save(self, _: str) -> None:
        texts = {name: text.strip() for name, text in self.fields.items()}
        if not texts["objective" if texts["what"] else "notebook"]:
            raise InvalidValueError("Say what the squad should do, or which notebook to run.")
        names = (
            "timezone",
            "notify",
            *(("objective", "project", "check") if texts["what"] else ()),
        )
        options: dict[str, Any] = {name: texts[name] for name in names if texts[name]}
        what = texts["what"] or Path(texts["notebook"])
        checked = draft(what, texts["when"], budget=self.number("budget", "The budget"), **options)
        job = checked.save(save_keys=bool(texts["keys"]))
        first = f"{job.name} is scheduled for {job.next_in_words(1)[0]}."
        said = {NOT_TICKING} if isinstance(self.panel.screens[0], Timetable) else set()
        self.leave("\n".join([first, *(note for note in checked.notes if note not in said)]))
