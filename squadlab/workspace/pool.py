"""The numbered checkouts of one project. A file lock says which are in use."""

import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from squadlab.files import lock, remove
from squadlab.workspace.debris import wipe

if TYPE_CHECKING:
    from filelock import BaseFileLock

_ORPHAN_SECONDS = 120


@dataclass(frozen=True)
class Slot:
    """A linked worktree, made by hand: `git worktree add` is slow and unsafe in parallel."""

    path: Path
    git_dir: Path
    """Its HEAD and index, inside the private repository and so out of an agent's reach."""
    lock: "BaseFileLock"

    def is_checked_out(self) -> bool:
        return (self.git_dir / "index").exists() and self.path.is_dir()

    def empty(self) -> None:
        remove(self.git_dir / "index")
        wipe(self.path)
        self.path.mkdir(mode=0o700)

    def set_head(self, commit: str) -> None:
        self.git_dir.mkdir(parents=True, exist_ok=True)
        self.write("commondir", "../..\n")
        self.write("gitdir", f"{self.path / '.git'}\n")
        self.write("HEAD", f"{commit}\n")

    def write(self, name: str, text: str) -> None:
        draft = self.git_dir / f"{name}.new"
        draft.write_bytes(text.encode(errors="surrogateescape"))
        draft.replace(self.git_dir / name)

    def restore_git_file(self, git_dir: Path) -> None:
        """Only an agent's own git commands read this file."""
        remove(self.path / ".git")
        (self.path / ".git").write_bytes(b"gitdir: " + bytes(git_dir) + b"\n")


def take_slot(git_dir: Path) -> Slot:
    """The first free slot, so that the warm ones are used again."""
    pool = git_dir.parent / "worktrees"
    pool.mkdir(mode=0o700, exist_ok=True)
    for name in map(str, count()):
        slot = Slot(pool / name, git_dir / "worktrees" / name, lock(pool / f"{name}.lock"))
        try:
            slot.lock.acquire(blocking=False)
        except TimeoutError:
            continue
        if not _has_orphan(slot):
            break
        slot.lock.release()
    return slot


def _has_orphan(slot: Slot) -> bool:
    """Whether the git of a killed process may still be writing there."""
    busy = slot.git_dir / "index.lock"
    try:
        if time.time() - busy.stat().st_mtime < _ORPHAN_SECONDS:
            return True
        busy.unlink()
    except FileNotFoundError:
        pass
    return False
