"""Turns a path from a model into a file that the agent may touch, or refuses."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from squadlab.errors import ToolError

_STRICT = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
_FOLDER = getattr(os, "O_DIRECTORY", 0) | _STRICT


@dataclass(frozen=True, slots=True)
class Place:
    """A path with no link in it, at or under a root that the agent was given."""

    root: str
    parts: tuple[str, ...]

    @property
    def relative(self) -> str:
        return "/".join(self.parts)

    @property
    def path(self) -> Path:
        return Path(self.root, *self.parts)

    def touches(self, folder: Path, *, write: bool) -> bool:
        """Whether it is in a folder below its root. A move or a delete also takes what it holds."""
        if Path(self.root) not in folder.parents:
            return False
        return self.path.is_relative_to(folder) or (write and self.path in folder.parents)

    @contextlib.contextmanager
    def pinned(self, create: bool = False) -> Iterator[tuple[str, int | None]]:
        """The name and its folder's descriptor, reached without following a link.

        A command in the background could swap a folder for a link once the path has been checked.
        """
        if not self.parts or os.open not in os.supports_dir_fd:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            yield str(self.path), None
            return
        folder = os.open(self.root, _FOLDER)
        try:
            for part in self.parts[:-1]:
                if create:
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(part, dir_fd=folder)
                outer, folder = folder, os.open(part, _FOLDER, dir_fd=folder)
                os.close(outer)
            yield self.parts[-1], folder
        finally:
            os.close(folder)

    def open(self, write: bool = False) -> BinaryIO:
        with self.pinned(create=write) as (name, folder):

            def opener(path: str, flags: int) -> int:
                return os.open(path, flags | _STRICT, 0o666, dir_fd=folder)

            file = open(name, "wb", opener=opener) if write else open(name, "rb", opener=opener)  # noqa: SIM115
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            file.close()
            raise ToolError(f"{self.relative} is not a regular file.")
        return file


def locate(path: str, worktree: str, others: Sequence[str] = (), follow: bool = True) -> Place:
    """`path` inside the worktree or one of `others`. Without `follow`, a last link is itself."""
    if "\0" in path:
        raise ToolError("A path cannot hold a NUL character.")
    joined = os.path.join(worktree, path)  # noqa: PTH118
    folder, name = os.path.split(joined.rstrip("/") or "/")
    if follow or name in (".", ".."):
        real = os.path.realpath(joined)
    else:
        real = os.path.join(os.path.realpath(folder), name)  # noqa: PTH118
    for root in (worktree, *sorted(others, key=len, reverse=True)):
        if real == root or real.startswith(root.rstrip(os.sep) + os.sep):
            parts = tuple(filter(None, real[len(root) :].split(os.sep)))  # noqa: PTH206
            if any(part.casefold() == ".git" for part in parts):
                raise ToolError(f"{path} is git's own data, which tools cannot touch.")
            return Place(root, parts)
    raise ToolError(f"{path} is outside what you may change or read. Use the project's own paths.")
