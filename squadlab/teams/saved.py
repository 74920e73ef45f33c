"""Saved squads. Users know one by its name; its id stays the same when it is renamed."""

import os
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from squadlab.errors import InvalidValueError, UnknownSquadError
from squadlab.home import home
from squadlab.teams import documents, workspaces
from squadlab.teams.templates import template
from squadlab.teams.trust import disarmed, warn_of_losses
from squadlab.teams.workspaces import MANIFEST, OWN, Location, Manifest
from squadlab.values.role import role_of
from squadlab.values.team import Team, folded, unused
from squadlab.values.value import Record

SHELF = "squads"
_ID = re.compile(r"[0-9a-f]{12}")


class Saved(Record):
    id: str
    squad: Team
    workspace: Path | None = None
    made_workspace: bool = False
    """squadlab created the folder, and so may remove it."""

    @property
    def name(self) -> str:
        return self.squad.name

    @property
    def own_folder(self) -> Path:
        """Where its memory is kept."""
        return self.workspace / OWN if self.workspace else home() / SHELF / self.id

    def checked_folder(self) -> Path:
        return workspaces.allowed(self.workspace) / OWN if self.workspace else self.own_folder


class Found(NamedTuple):
    """What importing a folder would do."""

    mode: Literal["open", "moved", "restore", "create"]
    path: Path
    squad: Team


def listing() -> list[Saved]:
    """Every saved squad, by name. An unreadable one is left out, with a warning."""
    found = []
    for path in (home() / SHELF).glob(f"{'?' * 12}.json"):
        try:
            found.append(documents.load(path, Saved))
        except InvalidValueError as error:
            if path.exists():
                warnings.warn(str(error), stacklevel=2)
    return sorted(found, key=lambda saved: folded(saved.name))


def squads() -> list[str]:
    """The names that `Squad.load` takes."""
    return [saved.name for saved in listing()]


def named(name: str) -> Saved | None:
    return next((saved for saved in listing() if folded(saved.name) == folded(name)), None)


def record_of(team: Team) -> Saved | None:
    """A `.squad/` folder does not get a saved squad's workspace by claiming its name."""
    saved = named(team.name)
    return saved if saved and saved.squad.folder == team.folder else None


def own_record(team: Team) -> Saved:
    """Like `record_of`, for a step that makes no sense without one."""
    if (saved := find(team.name)).squad.folder != team.folder:
        raise UnknownSquadError(
            f"This squad is not saved, though another called {saved.name!r} is. "
            "To reach that one, load it by its name."
        )
    return saved


def find(name: str) -> Saved:
    """By its name, in any letter case, or by its id."""
    if saved := named(name):
        return saved
    if _ID.fullmatch(name):
        return by_id(name)
    known = ", ".join(squads()) or "none yet; squad.save() adds one"
    raise UnknownSquadError(f"No squad called {name!r} is saved. Saved squads: {known}")


def by_id(squad_id: str) -> Saved:
    if _ID.fullmatch(squad_id) and _file(squad_id).exists():
        return documents.load(_file(squad_id), Saved)
    raise UnknownSquadError(
        f"The saved squad with the id {squad_id!r} has been deleted. sl.squads() lists the others."
    )


def means_a_folder(name: str) -> bool:
    """Whether it is a path, such as `.`, and no saved squad's name."""
    return (name.startswith(".") or os.sep in name) and not named(name)


def free_name(name: str) -> str:
    return unused(name[:110], {folded(taken) for taken in squads()}, " ")


def check_name(name: str, squad: str | None = None) -> None:
    """Refuse a name that a saved squad other than `squad` has."""
    other = named(name)
    if other and not (squad and find(squad).id == other.id):
        raise InvalidValueError(f"A squad called {other.name!r} is already saved. Rename one.")


def check_workspace(path: Location, squad: str | None = None) -> Path:
    """The real path, if a new squad, or the saved `squad`, may have this workspace."""
    folder, own = workspaces.allowed(path), squad and find(squad).id
    for other in listing():
        if other.id != own and other.workspace and workspaces.overlap(folder, other.workspace):
            raise InvalidValueError(
                f"The squad {other.name!r} already uses {other.workspace}, "
                f"so {folder} cannot be another's workspace. Choose another folder."
            )
    workspaces.require_writable(folder)
    if not (squad and find(squad).workspace == folder):
        workspaces.manifest(folder)  # One that cannot be read is not overwritten.
    return folder


def inspect_workspace(path: Location, trust: bool = False) -> Found:
    """The folder's saved squad, else the one in its manifest, else a blank one. It only reads."""
    folder = workspaces.allowed(path)
    if live := next((saved for saved in listing() if saved.workspace == folder), None):
        workspaces.manifest(folder)
        return Found("open", folder, live.squad)
    if manifest := workspaces.manifest(check_workspace(folder)):
        if moved := _moved_away(manifest):
            return Found("moved", folder, moved.squad)
        team = manifest.squad if trust or _was_ours(manifest) else disarmed(manifest.squad)
        return Found("restore", folder, team.replace(name=free_name(team.name)))
    return Found("create", folder, template("blank").squad.replace(name=free_name(folder.name)))


def save(
    team: Team,
    workspace: Location | None = None,
    replacing: str | None = None,
    overwrite: bool = True,
) -> Saved:
    warn_of_losses(team.agents)
    with documents.editing(SHELF):
        old = find(replacing) if replacing else named(team.name) if overwrite else None
        return _store(team, workspace, old)


def rename(name: str, new_name: str) -> Saved:
    with documents.editing(SHELF):
        old = find(name)
        return _store(old.squad.replace(name=new_name), None, old)


def delete(name: str, keep_workspace: bool = True) -> None:
    with documents.editing(SHELF) as shelf:
        saved = find(name)
        if saved.workspace and keep_workspace:
            shutil.copy(_file(saved.id), _trace(saved.id))
        elif _still_ours(saved) and saved.workspace:
            has_a_repository = any(saved.workspace.rglob(".git"))  # That is never ours.
            workspaces.clear(saved.workspace, whole=saved.made_workspace and not has_a_repository)
        _file(saved.id).unlink()
        shutil.rmtree(shelf / saved.id, ignore_errors=True)


def _moved_away(manifest: Manifest) -> Saved | None:
    """The saved squad whose workspace this folder was, if that is no longer where it stood."""
    ours = (saved for saved in listing() if saved.id == manifest.id and saved.workspace)
    return next((saved for saved in ours if not _still_ours(saved)), None)


def _was_ours(manifest: Manifest) -> bool:
    """Whether this is exactly a squad that was saved here, not one that someone else wrote."""
    places = (_file(manifest.id), _trace(manifest.id)) if _ID.fullmatch(manifest.id) else ()
    return any(documents.load(p, Saved).squad == manifest.squad for p in places if p.exists())


def _store(team: Team, workspace: Location | None, old: Saved | None) -> Saved:
    own = old.id if old else None
    check_name(team.name, own)
    saved = Saved(id=own or os.urandom(6).hex(), squad=Team(**dict(team)))
    place = old.workspace if old and workspace is None else workspace
    if place is None:
        _onboard(saved, old)
        documents.write(_file(saved.id), saved)
        return saved
    folder = check_workspace(place, own)
    with workspaces.prepared(folder) as is_new:
        made = is_new or bool(old and old.made_workspace and _still_ours(old, folder))
        saved = saved.model_copy(update={"workspace": folder, "made_workspace": made})
        with _moving(old, saved):
            _onboard(saved, old)
            documents.write(folder / MANIFEST, Manifest(id=saved.id, squad=saved.squad))
            documents.write(_file(saved.id), saved)
    return saved


def _onboard(saved: Saved, old: Saved | None) -> None:
    from squadlab.teams.casting.store import Casting
    from squadlab.teams.memory import Memory

    if old and (names := saved.squad.renames_since(old.squad)):
        Casting(saved.own_folder).rename(old.squad.agents, names)
    Casting(saved.own_folder).name(saved.squad.agents)
    memory = Memory(saved.own_folder).as_listed_now()
    for agent in saved.squad.agents:
        parts = (agent.personality, agent.backstory, agent.job and f"Job: {agent.job}")
        charter = "\n\n".join(filter(None, (*parts, agent.instructions)))
        memory.onboard(agent.name, role_of(agent.role).title, charter, saved.squad.description)


@contextmanager
def _moving(old: Saved | None, new: Saved) -> Iterator[None]:
    """Memory follows a squad to a new workspace, and the old one stops naming it."""
    moves = old is not None and old.workspace != new.workspace
    if old and moves:
        _copy_memory(old.own_folder, new.own_folder)
    yield
    if old and moves and old.workspace and _still_ours(old):
        with suppress(OSError):
            (old.workspace / MANIFEST).unlink()


def _copy_memory(source: Path, target: Path) -> None:
    """Memory only grows, so a copy that an earlier stay left is brought up to date."""
    from squadlab.teams.folders.state import StateFolder

    old, new = StateFolder(source), StateFolder(target)
    for pattern in ("agents/*/*", "casting/*", "decisions.md"):
        for name in (path.relative_to(source).as_posix() for path in source.glob(pattern)):
            if (text := old.text(name)).startswith(new.text(name)):
                new.write_text(name, text)


def _still_ours(saved: Saved, folder: Path | None = None) -> bool:
    """The user may have put something else at that path since."""
    with suppress(InvalidValueError):
        if saved.workspace and workspaces.allowed(saved.workspace) == (folder or saved.workspace):
            return documents.read(saved.workspace / MANIFEST).get("id") == saved.id
    return False


def _file(squad_id: str) -> Path:
    return home() / SHELF / f"{squad_id}.json"


def _trace(squad_id: str) -> Path:
    return home() / SHELF / f"{squad_id}.deleted"
