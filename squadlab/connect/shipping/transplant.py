"""Moves the squad's changes from the snapshot, which is private, onto a published commit.

Files are merged one by one with no merge driver, because `merge=union` would keep private lines.
"""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from squadlab.errors import ConflictError
from squadlab.journal.outcome import some
from squadlab.workspace.edits import EXECUTABLE, FILE, Edit, Version, edits_between
from squadlab.workspace.export import as_user
from squadlab.workspace.git import Git
from squadlab.workspace.repository import Repository


def own_edits(repository: Repository, git: Git, snapshot: str, commit: str) -> list[Edit]:
    """From the repository's root, and through the user's filters, as `accept()` commits them.

    The accepted branch itself will not do: the user may have committed to it since.
    """
    branch = f"squadlab/shipping-{os.urandom(6).hex()}"
    repository.export(snapshot, commit, branch, "The squad's changes")
    exported = git.line("rev-parse", f"refs/heads/{branch}")
    git.run("update-ref", "-d", f"refs/heads/{branch}")
    parent = git.attempt("rev-parse", "--quiet", "--verify", f"{exported}^").stdout.decode().strip()
    return edits_between(git, parent or git.line("mktree"), exported)


def since(shipped: list[Edit], edits: list[Edit]) -> list[Edit]:
    """What turns one result into another. Both start from the same snapshot."""
    old = {edit.path: edit.old for edit in edits} | {edit.path: edit.new for edit in shipped}
    new = {edit.path: edit.old for edit in shipped} | {edit.path: edit.new for edit in edits}
    return [Edit(path, old[path], new[path]) for path in sorted(old) if old[path] != new[path]]


@dataclass(frozen=True)
class Transplant:
    git: Git
    edits: list[Edit]

    def onto(self, parent: str, message: str) -> str:
        """A commit whose only parent is `parent`, or `parent` if it has the changes already."""
        with tempfile.TemporaryDirectory(prefix="squadlab-") as scratch:
            folder = Path(scratch)
            git = as_user(self.git.folder, folder / "index")
            git.run("read-tree", parent)
            published = self._versions(git)
            merged = {edit.path: self._merged(edit, published, folder) for edit in self.edits}
            git.set_entries(self._entries(merged, "0" * len(parent)))
            tree = git.line("write-tree", "--missing-ok")
        changed = set(git.records("diff-tree", "-r", "-z", "--name-only", parent, tree))
        if displaced := changed - merged.keys():  # A file where a folder was, or the reverse.
            raise entangled(sorted(displaced))
        return git.commit(tree, [parent], message) if changed else parent

    def _versions(self, git: Git) -> dict[str, Version]:
        wanted = {edit.path for edit in self.edits}
        rows = (record.split("\t", 1) for record in git.records("ls-files", "-z", "--stage"))
        entries = {path: details.split() for details, path in rows if path in wanted}
        return {
            path: Version(mode, git.attempt("cat-file", "blob", blob).stdout)
            for path, (mode, blob, _) in entries.items()
        }

    def _merged(self, edit: Edit, published: dict[str, Version], folder: Path) -> Version | None:
        there, old, new = published.get(edit.path), edit.old, edit.new
        if there in (old, new):
            return new
        if not (there and old and new) or {there.mode, old.mode, new.mode} - {FILE, EXECUTABLE}:
            raise entangled([edit.path])
        sides = {folder / "there": there, folder / "old": old, folder / "new": new}
        for file, version in sides.items():
            file.write_bytes(version.content)
        done = self.git.attempt("merge-file", "--stdout", *map(str, sides))
        if done.returncode:
            raise entangled([edit.path])
        return Version(there.mode if old.mode == new.mode else new.mode, done.stdout)

    def _entries(
        self, merged: dict[str, Version | None], nothing: str
    ) -> list[tuple[str, str, str]]:
        gone = [("0", nothing, path) for path, version in merged.items() if version is None]
        store = ("hash-object", "-w", "--no-filters", "--stdin")
        return gone + [
            (version.mode, self.git.line(*store, feed=version.content), path)
            for path, version in merged.items()
            if version
        ]


def entangled(paths: list[str]) -> ConflictError:
    return ConflictError(
        f"Nothing was pushed. The squad's changes to {some(paths)} cannot be separated from a "
        "version that the remote branch does not have: your uncommitted or unpushed work, or "
        "later commits there. Push that work and try again, name a branch that has it with "
        "base=, or push the accepted branch yourself."
    )
