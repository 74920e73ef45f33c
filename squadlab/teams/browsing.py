"""Looking through a workspace. Its rules are checked again each time, and no link is followed."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.files import is_folder
from squadlab.teams import workspaces

LARGEST_READ = 2_000_000
_NOT_SEARCHED = {".git", ".venv", "node_modules", "__pycache__"}


class Entry(NamedTuple):
    path: str
    is_folder: bool
    size: int


class Match(NamedTuple):
    path: str
    line: int | None
    """`None` if it is the file's name that matches."""
    text: str


class Files:
    """Paths are relative to the workspace."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace

    def browse(self, folder: str = "") -> list[Entry]:
        """Its folders, then its files."""
        root, place = self._locate(folder)
        try:
            entries = [
                Entry(path.relative_to(root).as_posix(), is_folder(path), path.lstat().st_size)
                for path in place.iterdir()
            ]
        except OSError as error:
            raise WorkspaceError(f"Cannot list {place}: {error.strerror}.") from error
        return sorted(entries, key=lambda entry: (not entry.is_folder, entry.path.casefold()))

    def read(self, path: str) -> str:
        _, place = self._locate(path)
        if (text := _text(place)) is None:
            raise WorkspaceError(
                f"{place} is not a readable text file of at most {LARGEST_READ:,} bytes."
            )
        return text

    def search(self, text: str, limit: int = 100) -> list[Match]:
        """The file names and lines that hold `text`, in any letter case."""
        root, _ = self._locate("")
        if not text.strip() or limit < 1:
            raise InvalidValueError("A search needs some text, and a limit of 1 or more.")
        return list(islice(_matches(root, text.casefold()), limit))

    def _locate(self, path: str) -> tuple[Path, Path]:
        root = workspaces.existing(self._workspace)
        if "\0" in path or not (place := Path(os.path.realpath(root / path))).is_relative_to(root):
            raise InvalidValueError(f"{path!r} is not inside the workspace {root}.")
        return root, place


def _text(path: Path) -> str | None:
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > LARGEST_READ:
            return None
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return None
    return None if "\0" in text else text


def _matches(root: Path, wanted: str) -> Iterator[Match]:
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(set(inner) - _NOT_SEARCHED)
        for name in sorted(names):
            file = Path(folder, name)
            path = file.relative_to(root).as_posix()
            if wanted in name.casefold():
                yield Match(path, None, name)
            for number, line in enumerate((_text(file) or "").split("\n"), 1):
                if wanted in line.casefold():
                    yield Match(path, number, line.strip()[:300])
