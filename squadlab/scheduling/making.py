"""Making a schedule. All that would fail at three in the morning is refused here."""

import os
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from squadlab.errors import InvalidValueError
from squadlab.files import lock
from squadlab.home import private_folder
from squadlab.scheduling import environment, notices, store, ticker
from squadlab.scheduling.environment import SHELF
from squadlab.scheduling.jobs import Job
from squadlab.scheduling.notebooks import Notebook
from squadlab.scheduling.now import working_folder
from squadlab.scheduling.records import Order, Schedule
from squadlab.scheduling.timing import timing
from squadlab.scheduling.work import SquadWork, Work, notebook_work, squad_work
from squadlab.teams import defaults, documents
from squadlab.teams.workspaces import Location
from squadlab.values.options import DEFAULT_BUDGET
from squadlab.values.team import Team, folded, unused

DEFAULT_TIME_LIMIT = 3600.0
NOT_TICKING = (
    "Nothing is ticking, so this will not fire yet. Run: squadlab schedule install "
    "(or keep this running: squadlab schedule serve)"
)


@dataclass(frozen=True)
class Draft:
    """A schedule that has been checked, and is not yet stored."""

    schedule: Schedule
    notify: tuple[str, ...]
    named: bool

    def __repr__(self) -> str:
        return f"<Draft of {self.schedule.name!r}: {self.schedule.timing.words}>"

    @property
    def notes(self) -> list[str]:
        """What its maker should know, beyond its times."""
        notes, order = [], self.schedule.order
        if isinstance(order.work, SquadWork) and isinstance(order.work.squad, Team):
            notes.append("This squad is not saved as it is here, so the schedule keeps a copy.")
        keys = ", ".join(order.environment.keys if order.environment else ())
        if keys and environment.vault().keys is None:
            notes.append(
                f"It needs {keys}, which cron and timers do not have. To keep keys in a file "
                "that only you can read, pass save_keys=True, or run: squadlab schedule keys"
            )
        elif keys:
            notes.append(f"It reads {keys} from {environment.vault_path()}.")
        return notes if ticker.is_ticking() else [*notes, NOT_TICKING]

    def try_notice(self) -> None:
        if not self.notify:
            raise InvalidValueError("There is no notice to try. Give notify= an address.")
        notices.send_trial(self.notify, self.schedule)

    def save(self, save_keys: bool = False) -> Job:
        """It takes the place of one of its `name=`, or else of one with its work and times."""
        with documents.editing(SHELF):
            new = self._placed(store.listing())
            with lock(private_folder(SHELF, new.id) / ".lock"):
                store.write(new)
        environment.store_notify(new.id, self.notify)
        if new.order.environment and (save_keys or environment.vault().keys is not None):
            environment.store_keys(new.order.environment.keys)
        return Job(new.id)

    def _placed(self, others: list[Schedule]) -> Schedule:
        new = self.schedule
        for old in others:
            if folded(old.name) == folded(new.name) if self.named else _alike(old, new):
                goes_on = old.timing == new.timing and not store.why_paused(old)
                since = old.since if goes_on else new.since
                return new.replace(id=old.id, name=old.name, since=since, paused=old.paused)
        return new.replace(name=unused(new.name, {folded(old.name) for old in others}, " "))


def _alike(one: Schedule, other: Schedule) -> bool:
    ours, theirs = (s.order.model_dump(mode="json", include={"work", "cwd"}) for s in (one, other))
    return ours == theirs and one.timing == other.timing


def draft(
    what: Location | Team | None,
    when: str,
    *,
    timezone: str | ZoneInfo | None = None,
    name: str | None = None,
    parameters: Mapping[str, object] | None = None,
    cwd: Location | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    budget: float | None = None,
    env: Iterable[str] = (),
    notify: str | Iterable[str] | None = None,
    transcripts: bool = False,
    code: bool = True,
    **options: Any,
) -> Draft:
    """Check a schedule and store nothing. It takes the arguments of `sl.schedule`."""
    times = timing(when, timezone)
    work, folder = _work(what, parameters, cwd, budget, options)
    own = [env] if isinstance(env, str) else list(env)
    is_a_squad = isinstance(work, SquadWork)
    order = Order(
        work=work,
        python=Path(sys.executable),
        cwd=folder,
        time_limit=DEFAULT_TIME_LIMIT if time_limit is None else time_limit,
        budget=DEFAULT_BUDGET if budget is None and not is_a_squad else budget,
        environment=environment.captured([*own, *work.key_variables]),
        transcripts=transcripts,
        code=code,
    )
    _refuse_keys(order)
    called = " ".join((work.name[:120] if name is None else name).split())
    made = Schedule(
        id=os.urandom(6).hex(), name=called, timing=times, order=order, since=time.time()
    )
    return Draft(made, notices.checked(notify), named=name is not None)


def _work(
    what: Location | Team | None,
    parameters: Mapping[str, object] | None,
    cwd: Location | None,
    budget: float | None,
    options: Mapping[str, Any],
) -> tuple[Work, Path]:
    if isinstance(what, os.PathLike) or (isinstance(what, str) and what.endswith(".ipynb")):
        if options:
            raise InvalidValueError(
                f"A notebook has no option {min(options)}=. Its values go in parameters=."
            )
        notebook = Notebook(what)
        notebook.check_syntax()
        return notebook_work(notebook, parameters), working_folder(cwd, notebook)
    if parameters or cwd or not options.get("objective"):
        raise InvalidValueError(
            "Schedule a notebook (.ipynb), with parameters= and cwd= if need be, "
            "or a squad, with objective= and project=."
        )
    if not isinstance(what, Team):
        what = defaults.default_team("schedule") if what is None else defaults.team_called(what)
    return squad_work(what, options, budget), Path.cwd()


def _refuse_keys(order: Order) -> None:
    stored = order.work.model_dump_json()
    if any(secret in stored for secret in order.secrets()):
        raise InvalidValueError(
            "A parameter or option holds a key or a password, and a schedule never does. "
            "Have the notebook read it from os.environ, and name the variable in env=."
        )


def schedule(
    what: Location | Team | None,
    when: str,
    *,
    save_keys: bool = False,
    try_notice: bool = False,
    **options: Any,
) -> Job:
    """Run a notebook or a squad again and again, with JupyterLab closed.

    Args:
        what: A notebook's path; or a squad, a saved squad's name, or `None` for the default one.
        when: "hourly", "daily 02:30", "weekdays 07:00", "weekly mon 09:00", or a cron expression.
        timezone: Such as "Europe/Berlin". By default, this machine's.
        name: A schedule that has this name is replaced, and keeps its history.
        parameters, cwd: For a notebook, as in `sl.run_notebook`.
        objective, project, check, allow, ...: For a squad, as in `Squad.start`.
        time_limit: Seconds for each firing. By default, an hour.
        budget: US dollars for each firing. By default, 5.
        env: The names of further variables that it needs, beside the providers' keys.
        save_keys: Keep the keys in a file that only you can read, where cron finds them.
        notify: One or more addresses for the outcome and the report: mail, or a webhook.
        transcripts, code: Whether the report that is sent has them. By default, code only.
        try_notice: Send a test message now, and make no schedule if that fails.
    """
    from squadlab.run.attention import printable

    checked = draft(what, when, **options)
    if try_notice:
        checked.try_notice()
    job = checked.save(save_keys)
    notes = checked.notes
    if folded(job.name) != folded(asked := checked.schedule.name):
        notes.insert(
            0, f"This is {job.name!r}, and {asked!r} still fires too. name= would replace it."
        )
    for note in notes:
        print(printable(note), file=sys.stderr)
    return job
