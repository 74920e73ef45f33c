"""`sl.wizard()`, `squad.pick_models()` and `sl.workbench()`."""

from squadlab.errors import InvalidValueError
from squadlab.squad import Squad
from squadlab.teams.workspaces import Location
from squadlab.ui.panel import Panel
from squadlab.ui.screens.bench import Bench
from squadlab.ui.screens.building import Builder
from squadlab.ui.screens.gallery import Gallery
from squadlab.ui.screens.picking import Picker


def wizard(squad: Squad | str | None = None, *, folder: Location | None = None) -> Panel:
    """Build a squad in four steps. `.value` is the squad, once it has been saved.

    Args:
        squad: A squad to edit, or a saved squad's name. By default, it opens on the templates.
        folder: A workspace. Its squad is opened or restored, or a new one is begun there.
    """
    if squad is not None and folder is not None:
        raise InvalidValueError("Give sl.wizard() a squad or folder=, not both.")
    if folder is not None:
        return Panel(Builder.of_folder(folder))
    if squad is None:
        return Panel(Gallery())
    squad = Squad.load(squad) if isinstance(squad, str) else squad
    return Panel(Builder(squad, "edit" if squad.id else "create"), squad)


def pick_models(squad: Squad) -> Panel:
    return Panel(Picker(squad), squad)


def workbench() -> Panel:
    """Runs, squads, schedules, agents and settings. `.value` is the run last started or opened."""
    return Panel(Bench().tabs["run"])
