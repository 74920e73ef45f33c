"""A folder of team state, `.squad/` or `.squadlab/`. Nothing leads out of it."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.files import lock, reporting, write_text
from squadlab.home import private_folder
from squadlab.teams.workspaces import Location

FOLDER_NAMES = (".squad", ".ai-team")
VERSION = 1

Json = dict[str, Any]


def mapping(value: object) -> Json:
    """Models write these files too, so any part may have another shape than it should."""
    return value if isinstance(value, dict) else {}


class StateFolder:
    """A file that is a link out of the folder reads as absent, and is refused for writing."""

    def __init__(self, folder: Location) -> None:
        given = Path(folder).expanduser().absolute()
        self.root = Path(os.path.realpath(given))
        is_shared = given.name in FOLDER_NAMES and self.root.name in FOLDER_NAMES
        if given.is_symlink() and not is_shared:
            raise WorkspaceError(
                f"{given} is a link to {self.root}. Only a .squad link to another checkout's "
                ".squad is followed. Give the real folder instead."
            )

    def file(self, name: str) -> Path | None:
        """The regular file of that name, if it is there."""
        path = self._inside(name)
        return path if path and os.path.isfile(path) else None  # noqa: PTH113

    def names_in(self, folder: str) -> list[str]:
        path = self._inside(folder)
        with reporting(f"list {self.root / folder}"):
            return sorted(p.name for p in path.iterdir()) if path and path.is_dir() else []

    def content(self, name: str) -> bytes:
        with reporting(f"read {self.root / name}"):
            return path.read_bytes() if (path := self.file(name)) else b""

    def text(self, name: str) -> str:
        return re.sub(r"\r\n?", "\n", self.content(name).decode("utf-8-sig", "replace"))

    def json(self, name: str) -> Json:
        try:
            data = json.loads(self.content(name).strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise InvalidValueError(
                f"{self.root / name} is not valid JSON: {error}. Repair or delete it."
            ) from None
        if not isinstance(data, dict):
            raise InvalidValueError(
                f"{self.root / name} is not a JSON object. Repair or delete it."
            )
        version = data.get("version", data.get("casting_policy_version"))
        if (major := str(version).partition(".")[0]).isdecimal() and int(major) > VERSION:
            raise InvalidValueError(
                f"{self.root / name} has version {version}, and this squadlab reads version "
                f"{VERSION}. Upgrade squadlab."
            )
        return data

    def write_json(self, name: str, data: Json) -> None:
        if data != self.json(name):
            self.write_text(name, json.dumps(data, indent=2, ensure_ascii=False) + "\n")

    def write_text(self, name: str, text: str) -> None:
        """All or nothing. A new file is private; an old one keeps its mode and line ending."""
        old = self.content(name)
        text = text.replace("\r\n", "\n").replace("\n", "\r\n" if b"\r\n" in old else "\n")
        if text.encode(errors="replace") != old:
            with reporting(f"write {self.root / name}"):
                path = self._writable(name)
                mode = path.stat().st_mode if path.exists() else 0o600
                write_text(path, text).chmod(mode)

    def append(self, name: str, text: str) -> None:
        """Add lines in one write, in the file's line ending. The time is the same at any size."""
        with reporting(f"append to {self.root / name}"):
            path = self._writable(name)
            with open(path, "a+b", opener=lambda at, flags: os.open(at, flags, 0o600)) as file:
                file.seek(max(0, file.tell() - 1024))
                end = file.read()
                lines = text if end[-1:] in (b"", b"\n") else f"\n{text}"
                newline = "\r\n" if b"\r\n" in end else "\n"
                file.write(lines.replace("\n", newline).encode(errors="replace"))

    @contextmanager
    def locked(self, part: str) -> Iterator[None]:
        """Excludes threads and processes. The lock's file stays out of the user's repository."""
        key = hashlib.sha256(os.fsencode(self.root / part)).hexdigest()[:32]
        with reporting(f"lock {self.root}"):
            held = lock(private_folder("locks") / key)
            held.acquire(poll_interval=0.005)
        try:
            yield
        finally:
            held.release()

    def _inside(self, name: str) -> Path | None:
        path = Path(os.path.realpath(self.root / name))
        return path if path.is_relative_to(self.root) else None

    def _writable(self, name: str) -> Path:
        path = self._inside(name)
        if path is None or (path.exists() and not path.is_file()):
            raise WorkspaceError(
                f"{self.root / name} is a link out of {self.root}, or not a file, so it is not "
                "written. Put a plain file in its place."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        return path
