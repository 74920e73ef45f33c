"""Which squad the cell magic, the command line and schedules use when none is named."""

from contextlib import suppress
from typing import Literal, get_args

from squadlab.errors import InvalidValueError, UnknownSquadError
from squadlab.home import home
from squadlab.teams import documents, saved
from squadlab.teams.templates import template
from squadlab.values.team import Team, folded
from squadlab.values.value import Record

App = Literal["magic", "cli", "schedule"]
APPS: tuple[App, ...] = get_args(App)
STARTER = "Starter team"
_FILE = "defaults.json"


class Defaults(Record):
    squads: dict[App, str] = {}  # noqa: RUF012
    """By id, so that a rename changes nothing."""


def team_called(name: str) -> Team:
    """A saved squad. The Starter team is there even if it has never been saved."""
    if folded(name) == folded(STARTER) and not saved.named(STARTER):
        return template("starter").squad
    return saved.find(name).squad


def default_team(app: App) -> Team:
    with suppress(UnknownSquadError):
        return saved.by_id(_read().get(_known(app), "")).squad
    return team_called(STARTER)


def set_default_squad(app: App, squad: Team | str | None) -> None:
    """Have "magic", "cli" or "schedule" use a saved squad. `None`: the Starter team."""
    name = squad.name if isinstance(squad, Team) else squad
    with documents.editing(saved.SHELF) as shelf:
        chosen = _read()
        chosen.pop(_known(app), None)
        if name is not None and folded(name) != folded(STARTER):
            found = saved.own_record(squad) if isinstance(squad, Team) else saved.find(name)
            chosen[app] = found.id
        documents.write(shelf / _FILE, Defaults(squads=chosen))


def restore_starter() -> None:
    """Undo every change to the Starter team. It keeps its workspace and its memory."""
    if saved.named(STARTER):
        saved.save(template("starter").squad)


def _read() -> dict[App, str]:
    path = home() / saved.SHELF / _FILE
    return dict(documents.load(path, Defaults).squads) if path.exists() else {}


def _known(app: App) -> App:
    if app not in APPS:
        raise InvalidValueError(f"There is no default squad for {app!r}. Use: {', '.join(APPS)}")
    return app
