"""A saved squad's own folder: the rules for it, and how it is made and removed."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from squadlab import files
from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.home import home
from squadlab.teams import documents
from squadlab.values.team import Team
from squadlab.values.value import Record

MANIFEST = ".squad-config.json"
OWN = ".squadlab"
PARTS = ("agents", "plans", "tasks", "logs")

Location = str | os.PathLike[str]


class Manifest(Record):
    id: str
    squad: Team


def allowed(path: Location) -> Path:
    """The folder's real path, if a workspace may be there at all."""
    try:
        given = Path(path).expanduser()
        folder = given.resolve()
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidValueError(f"The workspace {path!r} is not a usable path: {error}") from None
    if not given.is_absolute():
        raise InvalidValueError(f"The workspace {str(path)!r} must be absolute, such as {folder}")
    if fault := _fault(folder):
        leads = "" if folder == given else f" (which leads to {folder})"
        raise InvalidValueError(f"The workspace {given}{leads} {fault}. Choose another folder.")
    return folder


def existing(path: Path) -> Path:
    """A recorded workspace, checked again."""
    folder = allowed(path)
    if not folder.is_dir():
        raise WorkspaceError(
            f"The workspace {path} is gone. squad.save() makes it again, "
            "and squad.save(workspace=...) sets another."
        )
    return folder


def _fault(folder: Path) -> str | None:
    if is_within(Path.home().resolve(), folder):
        return "is your home folder or holds it; a project folder inside it is fine"
    if overlap(folder, home()):
        return f"is at, inside or above squadlab's own data in {home()}"
    own = (folder / OWN, *(folder / OWN / part for part in PARTS))
    link = next(filter(os.path.islink, own), None)
    return f"has a symlink at {link}, where squadlab keeps its files" if link else None


def is_within(inner: Path, outer: Path) -> bool:
    """Also on a file system that ignores letter case, and through a second mount."""
    for place in (inner, *inner.parents):
        with suppress(OSError):
            if place == outer or place.samefile(outer):
                return True
    return False


def overlap(one: Path, other: Path) -> bool:
    return is_within(one, other) or is_within(other, one)


def require_writable(folder: Path) -> None:
    """A forecast that writes nothing. `prepared` gives the proof."""
    nearest = next(filter(os.path.lexists, (folder, *folder.parents)))
    if not nearest.is_dir():
        raise WorkspaceError(f"Cannot use {folder} as a workspace: {nearest}: Not a directory.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        reason = "Permission denied"
        if hasattr(os, "statvfs") and os.statvfs(nearest).f_flag & os.ST_RDONLY:
            reason = "Read-only file system"
        raise WorkspaceError(f"Cannot use {folder} as a workspace: {nearest}: {reason}.")


def manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    return documents.load(path, Manifest) if os.path.lexists(path) else None


@contextmanager
def prepared(folder: Path) -> Iterator[bool]:
    """Make the workspace, and say whether the folder itself is new. A failure undoes it all."""
    wanted = [*reversed(folder.parents), folder, folder / OWN, *(folder / OWN / p for p in PARTS)]
    missing = [place for place in (*wanted, folder / MANIFEST) if not os.path.lexists(place)]
    try:
        _make(folder)
        yield folder in missing
    except BaseException:
        for place in reversed(missing):
            with suppress(OSError):
                files.remove(place) if place.is_relative_to(folder / OWN) else _remove_bare(place)
        raise


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for place in (folder / OWN, *(folder / OWN / part for part in PARTS)):
            place.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder / OWN / "logs", buffering=0) as proof:
            proof.write(b"writable")
    except OSError as error:
        raise WorkspaceError(
            f"Cannot use {folder} as a workspace: {error.filename or folder}: {error.strerror}."
        ) from error


def leave(path: Path, name: str, texts: Mapping[str, str]) -> None:
    """Write a file of this name into some of the workspace's parts."""
    folder = existing(path)
    _make(folder)
    for part, text in texts.items():
        files.write_text(folder / OWN / part / name, text)


def clear(folder: Path, whole: bool) -> None:
    """Remove squadlab's own files, or the whole folder."""
    try:
        for place in [folder] if whole else [folder / OWN, folder / MANIFEST]:
            files.remove(place)
    except OSError as error:
        raise WorkspaceError(f"Cannot remove {error.filename}: {error.strerror}.") from error


def _remove_bare(place: Path) -> None:
    """A folder goes only if it is empty."""
    place.rmdir() if place.is_dir() else place.unlink()
