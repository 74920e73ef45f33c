"""Removes what a private repository can do without. Each step is safe beside a live run."""

from collections.abc import Collection
from pathlib import Path

from squadlab.errors import WorkspaceError
from squadlab.files import lock, reporting, scratch
from squadlab.workspace.debris import wipe
from squadlab.workspace.git import Git
from squadlab.workspace.history import drop_unused_snapshots

GRACE = "1.hour.ago"
"""A younger object may belong to a commit that is being made."""


@reporting("empty the pool of worktrees")
def empty_pool(git_dir: Path) -> None:
    for lock_file in git_dir.parent.glob("worktrees/*.lock"):
        try:
            with lock(lock_file).acquire(blocking=False):
                wipe(git_dir / "worktrees" / lock_file.stem)
                wipe(lock_file.with_suffix(""))
        except TimeoutError:
            continue
    drop_unused_snapshots(git_dir)


def drop_checkout(git_dir: Path, commit: str, folder: Path) -> None:
    with lock(git_dir.parent / "checkout.lock"), scratch(git_dir.parent) as draft:
        git = Git.private(git_dir, folder).with_index(draft / "index")
        git.run("read-tree", commit)
        git.run("update-index", "--refresh", ok=(0, 1))
        differing = git.records("ls-files", "-z", "--modified", "--others")
        if edits := [path for path in differing if "__pycache__/" not in path]:
            raise WorkspaceError(f"It has changes of its own, such as {edits[0]}.")
        wipe(folder)


@reporting("prune the repository")
def prune(git_dir: Path, needed: Collection[str]) -> None:
    """Delete the objects that neither a branch, a snapshot nor one of these commits reaches."""
    git = Git.private(git_dir)
    with lock(git_dir.parent / "snapshot.lock"):
        earlier = set(git.line("for-each-ref", "--format=%(objectname)", "refs/kept/").split())
        steps = [f"update refs/kept/{commit} {commit}\n" for commit in {*needed} - earlier]
        steps += [f"delete refs/kept/{commit}\n" for commit in earlier - {*needed}]
        git.run("update-ref", "--stdin", feed="".join(steps).encode())
        git.run("prune", f"--expire={GRACE}")
