"""The private repository of one project: its snapshots, results and pool of worktrees."""

import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.files import lock, reporting, scratch
from squadlab.home import home, private_folder
from squadlab.values.change import Change
from squadlab.workspace.branches import branch_name, slug
from squadlab.workspace.edits import Edit, change_between, diff_between, edits_between
from squadlab.workspace.exclusions import ALWAYS_IGNORED
from squadlab.workspace.git import Git, require_version
from squadlab.workspace.paths import relative
from squadlab.workspace.pool import take_slot
from squadlab.workspace.project import check_project, repository_root
from squadlab.workspace.snapshot import Snapshot, head_at, take_snapshot
from squadlab.workspace.worktree import Worktree

__all__ = ["Merge", "Repository", "Snapshot", "Worktree", "branch_name", "check_project", "slug"]

# This file outranks every .gitattributes, so bytes go in and come out unchanged.
_ATTRIBUTES = (
    "* -text !eol !crlf !filter !ident !working-tree-encoding !diff !merge !conflict-marker-size\n"
)
_CONFIG = """\
[core]
    quotePath = false
    logAllRefUpdates = false
[gc]
    auto = 0
[merge]
    directoryRenames = false
"""


@dataclass(frozen=True)
class Merge:
    commit: str
    conflicts: tuple[str, ...] = ()
    """The files that could not be merged. In the commit, text files hold conflict markers."""


class Repository:
    """Safe to share between threads and processes. Only `apply` and `export` touch the project."""

    def __init__(self, project: str | Path | None) -> None:
        self.project = Path(project).resolve() if project else None
        name = "empty"
        if self.project:  # It shows in tracebacks, so of the project's path it has only a digest.
            digest = hashlib.sha256(os.fsencode(self.project)).hexdigest()[:10]
            name = f"{slug(self.project.name)[:30]}-{digest}"
        self.git_dir = home() / "projects" / name / "git"

    @reporting("take a snapshot")
    def snapshot(self) -> Snapshot:
        return take_snapshot(self.project, self._git().folder)

    def files(self, commit: str) -> tuple[str, ...]:
        return _files(self._git().folder, _id(commit))

    def read(self, commit: str, path: str) -> bytes:
        return self._git().run("cat-file", "blob", f"{_id(commit)}:{relative(path)}")

    @reporting("lease a worktree")
    def lease(self, commit: str) -> Worktree:
        """A clean checkout of `commit`, ours alone until it is released or the process ends."""
        git = self._git()
        known = git.line("rev-parse", "--verify", f"{_id(commit)}^{{commit}}")
        return Worktree(take_slot(git.folder), known)

    def merge(self, commits: Sequence[str], message: str) -> Merge:
        tips = list(dict.fromkeys(map(_id, commits)))
        if not tips:
            raise InvalidValueError("There is nothing to merge. Give at least one commit.")
        if len(tips) == 1:
            return Merge(tips[0])
        git = self._git()
        independent = git.line("merge-base", "--independent", *tips).split()
        merged, *others = (tip for tip in tips if tip in independent)
        conflicts = set()
        for other in others:
            options = ("--write-tree", "-z", "--name-only", "--no-messages")
            tree, *clashing = git.records("merge-tree", *options, merged, other, ok=(0, 1))
            merged = git.commit(tree, [merged, other], message)
            conflicts.update(clashing)
        return Merge(merged, tuple(sorted(conflicts)))

    @reporting("compare two commits")
    def change(self, base: str, commit: str) -> Change:
        return change_between(self._git(), _id(base), _id(commit))

    def diff(self, base: str, commit: str) -> str:
        return diff_between(self._git(), _id(base), _id(commit))

    def set_branch(self, name: str, commit: str) -> None:
        self._git().run("update-ref", f"refs/heads/{name}", _id(commit))

    def delete_branches(self, prefix: str) -> None:
        """Delete the branch `prefix` and those below `prefix/`."""
        git = self._git()
        refs = git.line("for-each-ref", "--format=%(refname)", f"refs/heads/{prefix}")
        feed = "".join(f"delete {ref}\n" for ref in refs.split("\n") if ref)
        git.run("update-ref", "--stdin", feed=os.fsencode(feed))

    @reporting("check out the result")
    def checkout(self, commit: str, folder: Path) -> None:
        """Fill `folder` with the commit's plain files. It replaces only an earlier checkout."""
        git_dir, folder = self._git().folder, folder.resolve()
        record = git_dir.parent / "checkouts" / slug(str(folder))
        record.parent.mkdir(exist_ok=True)
        with lock(git_dir.parent / "checkout.lock"):
            if folder.exists() and any(folder.iterdir()):
                if not record.exists():
                    raise WorkspaceError(f"{folder} already holds files. Choose an empty folder.")
                if record.read_text() == commit:
                    return
            folder.parent.mkdir(parents=True, exist_ok=True)
            with scratch(folder.parent) as draft:
                (draft / "new").mkdir()
                git = Git.private(git_dir, draft / "new").with_index(draft / "index")
                git.run("read-tree", "--reset", "-u", _id(commit))
                if folder.exists():
                    folder.rename(draft / "old")
                record.write_text(commit)
                (draft / "new").rename(folder)

    @reporting("apply the result")
    def apply(self, snapshot: Snapshot | str, commit: str) -> list[str]:
        """Write the changes from `snapshot` to `commit` into the project. Returns their paths."""
        from squadlab.workspace.apply import apply_edits

        project, git = self._existing_project(), self._git()
        edits = edits_between(git, _id(snapshot), _id(commit))
        with lock(git.folder.parent / "project.lock"):
            return apply_edits(git, project, edits)

    @reporting("create the branch")
    def export(self, snapshot: Snapshot | str, commit: str, branch: str, message: str) -> bool:
        """Create `branch` in the user's repository. False if the project is in none."""
        from squadlab.workspace.export import Export

        if self.project is None or not (root := repository_root(self._existing_project())):
            return False
        git, inside = self._git(), self.project.relative_to(root)
        edits = [
            Edit((inside / edit.path).as_posix(), edit.old, edit.new)
            for edit in edits_between(git, _id(snapshot), _id(commit))
        ]
        ours = git.folder.parent
        with lock(ours / "project.lock"), scratch(ours) as folder:
            export = Export(root, head_at(git, _id(snapshot)), folder / "index")
            export.create(branch, edits, message)
        return True

    def _existing_project(self) -> Path:
        if self.project is None:
            raise WorkspaceError("The run had no project. Copy the files from the result's path.")
        if not self.project.is_dir():
            raise WorkspaceError(f"The project {self.project} is gone. Put it back and try again.")
        return self.project

    def _git(self) -> Git:
        require_version(shutil.which("git"))
        with reporting(f"create {self.git_dir}"):
            if not self.git_dir.exists():
                _create(self.git_dir)
        return Git.private(self.git_dir)


def _create(git_dir: Path) -> None:
    ours = git_dir.parent
    private_folder("projects")
    ours.mkdir(mode=0o700, parents=True, exist_ok=True)
    with lock(ours / "create.lock"), scratch(ours) as folder:
        if git_dir.exists():
            return
        draft = folder / "git"
        (draft / "info").mkdir(parents=True)
        Git.private(draft).run("init", "--quiet", "--bare", "--template=", "--object-format=sha1")
        (draft / "info" / "attributes").write_text(_ATTRIBUTES)
        (draft / "info" / "exclude").write_text("\n".join(ALWAYS_IGNORED) + "\n")
        with (draft / "config").open("a") as config:
            config.write(_CONFIG)
        draft.rename(git_dir)


@lru_cache(maxsize=16)
def _files(git_dir: Path, commit: str) -> tuple[str, ...]:
    return tuple(Git.private(git_dir).records("ls-tree", "-r", "-z", "--name-only", commit))


def _id(commit: Snapshot | str) -> str:
    name = commit.commit if isinstance(commit, Snapshot) else commit
    if not re.fullmatch("[0-9a-f]{40}", name):
        raise InvalidValueError(f"{name!r} is not a commit id of 40 hexadecimal digits.")
    return name
