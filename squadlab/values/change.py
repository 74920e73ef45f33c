"""What a commit changed, against the snapshot that the run began with."""

from typing import Literal

from squadlab.values.value import Record


class FileChange(Record):
    path: str
    status: Literal["added", "changed", "deleted"]
    added: int | None
    """Lines added. `None` for a binary file."""
    removed: int | None


class Change(Record):
    commit: str
    files: tuple[FileChange, ...]
    diff: str
    """A unified diff for reading, cut at a limit. The commit holds all of it."""
    cut: bool = False
