"""The documents, tables and images of the recommended result, as a reader would see them."""

import csv
import functools
import io
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from markupsafe import Markup

from squadlab.errors import SquadlabError
from squadlab.journal import outcome
from squadlab.journal.state import RunState
from squadlab.report import pictures, words
from squadlab.report.markup import markdown
from squadlab.values.change import FileChange
from squadlab.workspace.git import Git
from squadlab.workspace.repository import Repository
from squadlab.workspace.snapshot import head_at

MAX_DOCUMENTS = 20
MAX_ROWS, MAX_COLUMNS = 50, 30
MAX_TEXT = 200_000
PICTURE_ROOM = 8_000_000
"""Bytes for all images together, so that the page still goes by mail."""

_SEPARATORS = {".csv": ",;", ".tsv": "\t"}
_SHOWN = (".md", *_SEPARATORS, *pictures.TYPES)


class Document(NamedTuple):
    path: str
    is_new: bool
    prose: Markup | None = None
    picture: str | None = None
    rows: list[list[str]] | None = None
    more_rows: int = 0


def base_commit(state: RunState) -> str | None:
    """The project's HEAD when the run began."""
    if state.exported:
        return None
    with suppress(SquadlabError):
        if state.snapshot and (folder := Repository(state.options.project).git_dir).is_dir():
            return head_at(Git.private(folder), state.snapshot)
    return None


class Written:
    """Read from the result's commit, never from the disk, so no path can lead elsewhere."""

    def __init__(self, state: RunState) -> None:
        best = None if state.live or state.deleted or state.exported else outcome.best_result(state)
        self._repository = Repository(state.options.project if best else None)
        self._change = best.change if best and self._repository.git_dir.is_dir() else None
        self._room = PICTURE_ROOM
        self.rendered: set[str] = set()

    def prose(self, text: str, folder: str = "") -> Markup:
        return markdown(words.clipped(text, MAX_TEXT), functools.partial(self._linked, folder))

    def documents(self) -> tuple[list[Document], int]:
        """Those shown, and how many are not. An image that a text shows is not repeated."""
        files = [
            file
            for file in (self._change.files if self._change else ())
            if file.status != "deleted" and _suffix(file.path) in _SHOWN
        ]
        files.sort(key=lambda file: (_SHOWN.index(_suffix(file.path)), file.status != "added"))
        shown = [document for file in files[:MAX_DOCUMENTS] for document in self._document(file)]
        self.rendered.update(document.path for document in shown)
        return shown, len({file.path for file in files} - self.rendered)

    def _document(self, file: FileChange) -> Iterator[Document]:
        path, suffix, is_new = file.path, _suffix(file.path), file.status == "added"
        if suffix in pictures.TYPES:
            if path not in self.rendered and (picture := self._picture(path)):
                yield Document(path, is_new, picture=picture)
        elif text := self._read(path).decode("utf-8-sig", errors="replace"):
            if suffix == ".md":
                yield Document(path, is_new, prose=self.prose(text, posixpath.dirname(path)))
            elif rows := _table(text, _SEPARATORS[suffix]):
                shown = [row[:MAX_COLUMNS] for row in rows[: MAX_ROWS + 1]]
                yield Document(path, is_new, rows=shown, more_rows=len(rows) - len(shown))

    def _linked(self, folder: str, address: str) -> str | None:
        path = posixpath.normpath(posixpath.join(folder, unquote(address)))
        return self._picture(path) if _suffix(path) in pictures.TYPES else None

    def _picture(self, path: str) -> str | None:
        if not 0 < len(content := self._read(path)) <= self._room:
            return None
        self._room -= len(content)
        self.rendered.add(path)
        return pictures.data_url(pictures.TYPES[_suffix(path)], content)

    def _read(self, path: str) -> bytes:
        with suppress(SquadlabError):
            return self._repository.read(self._change.commit, path) if self._change else b""
        return b""


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def _table(text: str, separators: str) -> list[list[str]]:
    separator = max(separators, key=text.partition("\n")[0].count)
    with suppress(csv.Error):
        return list(filter(None, csv.reader(io.StringIO(text, newline=None), delimiter=separator)))
    return []
