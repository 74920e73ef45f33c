"""The git directory that commands see: one worktree's own history, and no other work."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from squadlab.files import lock, remove, scratch
from squadlab.workspace.git import Git
from squadlab.workspace.pool import Slot

_CONFIG = "[core]\n    repositoryformatversion = 0\n    quotePath = false\n"


class History:
    """Our own git calls never read it."""

    def __init__(self, slot: Slot, git: Git, head: str) -> None:
        self.path = slot.git_dir / "history"
        self._slot, self._git = slot, git
        self._packs = self.path / "objects" / "pack"
        remove(self.path)
        self._packs.mkdir(parents=True)
        (self.path / "refs").mkdir()
        (self.path / "config").write_text(_CONFIG)
        shutil.copytree(slot.git_dir.parents[1] / "info", self.path / "info")
        self._shown = git.line("rev-list", "--max-parents=0", head).split()[0]
        self._borrow_snapshot()

    def show(self, head: str) -> None:
        if head != self._shown:
            self._git.pack(self._packs, "--revs", feed=f"{head}\n^{self._shown}\n".encode())
            self._shown = head
        draft = self.path / "draft"
        shutil.copy2(self._slot.git_dir / "index", draft)
        draft.replace(self.path / "index")
        draft.write_text(f"{head}\n")
        draft.replace(self.path / "HEAD")

    def _borrow_snapshot(self) -> None:
        """The snapshot is packed once, and the worktrees share it by hard links."""
        shelf = _shelf(self._slot.git_dir.parents[1])
        shelf.mkdir(exist_ok=True)
        with lock(shelf.with_suffix(".lock")):
            if not (shelf / self._shown).exists():
                _drop_unused(shelf)
                with scratch(shelf) as draft:
                    (draft / "pack").mkdir()
                    self._git.pack(draft / "pack", "--revs", feed=f"{self._shown}\n".encode())
                    (draft / "pack").rename(shelf / self._shown)
            for file in (shelf / self._shown).iterdir():
                try:
                    os.link(file, self._packs / file.name)
                except OSError:
                    shutil.copy(file, self._packs)


def drop_unused_snapshots(git_dir: Path) -> None:
    if (shelf := _shelf(git_dir)).is_dir():
        with lock(shelf.with_suffix(".lock")):
            _drop_unused(shelf)


def _shelf(git_dir: Path) -> Path:
    return git_dir / "worktrees" / "snapshots"


def _drop_unused(shelf: Path) -> None:
    for folder in shelf.iterdir():
        with suppress(OSError):
            if all(file.stat().st_nlink == 1 for file in folder.glob("pack-*")):
                remove(folder)
