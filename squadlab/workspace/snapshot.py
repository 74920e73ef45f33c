"""The project as the user sees it, byte for byte, as a root commit of the private repository."""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from squadlab.errors import WorkspaceError
from squadlab.files import lock, scratch
from squadlab.home import home
from squadlab.workspace.exclusions import IGNORED, NO_FILE, OWN_DATA, reason_in_name
from squadlab.workspace.git import Git
from squadlab.workspace.paths import folders_of
from squadlab.workspace.project import Listing, head_of, list_project, repository_root
from squadlab.workspace.staging import PACK_FROM, examine, stage

_HEAD = "Project-Head: "
_PAUSES = (0.02, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Snapshot:
    commit: str
    left_out: dict[str, str]
    """The reason for each path that the commit lacks. A folder ends in a slash."""


def take_snapshot(project: Path | None, git_dir: Path) -> Snapshot:
    git = Git.private(git_dir)
    if project is None:
        return Snapshot(_keep(git, git.line("mktree"), None), {})
    if not project.is_dir():
        raise WorkspaceError(f"The project {project} is gone. Put it back and try again.")
    root = repository_root(project)
    head = head_of(root) if root else None
    own = f"{home().relative_to(project).as_posix()}/" if home().is_relative_to(project) else None
    listing = list_project(project, root is not None, git_dir, skip=own)
    left_out = _left_out_by_name(listing, own)
    tree, refused = _write_tree(project, git_dir, listing.files - left_out.keys())
    return Snapshot(_keep(git, tree, head), _collapsed(left_out | refused))


def head_at(git: Git, snapshot: str) -> str | None:
    """The user's HEAD when the snapshot was taken."""
    return git.line("cat-file", "commit", snapshot).partition(_HEAD)[2] or None


def _keep(git: Git, tree: str, head: str | None) -> str:
    commit = git.commit(tree, [], f"Snapshot\n\n{_HEAD}{head}" if head else "Snapshot")
    git.run("update-ref", f"refs/snapshots/{commit}", commit)
    return commit


def _left_out_by_name(listing: Listing, own: str | None) -> dict[str, str]:
    def reason(path: str) -> str | None:
        return OWN_DATA if own and path.startswith(own) else reason_in_name(path)

    ignored = {path: reason(path) or IGNORED for path in listing.ignored}
    return ignored | {path: why for path in listing.files if (why := reason(path))}


def _collapsed(left_out: dict[str, str]) -> dict[str, str]:
    return {
        os.fsencode(path).decode(errors="replace"): reason
        for path, reason in sorted(left_out.items())
        if reason != NO_FILE and not any(f"{above}/" in left_out for above in folders_of(path))
    }


def _write_tree(project: Path, git_dir: Path, wanted: set[str]) -> tuple[str, dict[str, str]]:
    """The index is kept, so that the next snapshot reads only the files that changed."""
    kept = git_dir / "snapshot.index"
    with lock(git_dir.parent / "snapshot.lock"), scratch(git_dir.parent) as folder:
        # A copy, so that a killed process leaves no lock behind. Git needs the file's time too.
        index = folder / "index"
        with suppress(FileNotFoundError):
            shutil.copy2(kept, index)
        git = Git.private(git_dir, project).with_index(index)
        refused = _settle(git, wanted)
        tree = git.line("write-tree")
        if not kept.exists() and len(wanted) >= PACK_FROM:
            # Every reset of a worktree reads all the trees, and loose ones double its time.
            trees = git.run("ls-tree", "-r", "-d", "--object-only", tree) + f"{tree}\n".encode()
            git.pack(git_dir / "objects" / "pack", feed=trees)
        with suppress(FileNotFoundError):
            index.replace(kept)
    return tree, refused


def _settle(git: Git, wanted: set[str]) -> dict[str, str]:
    """Read again while files change under us, as a notebook does when it is being saved."""
    for pause in _PAUSES:
        with suppress(WorkspaceError):
            refused, read = _refresh(git, wanted)
            if not read or not _stale(git):
                return refused
        time.sleep(pause)
    return _refresh(git, wanted)[0]


def _refresh(git: Git, wanted: set[str]) -> tuple[dict[str, str], set[str]]:
    known = set(git.records("ls-files", "-z"))
    reasons = examine(git, wanted - (known - _stale(git)))
    refused = {path: reason for path, reason in reasons.items() if reason}
    read = reasons.keys() - refused.keys()
    stage(git, add=read, drop=known - (wanted - refused.keys()))
    return refused, read


def _stale(git: Git) -> set[str]:
    return set(git.records("diff-files", "-z", "--name-only", "--ignore-submodules"))
