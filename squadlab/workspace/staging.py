"""Bringing an index up to date with files on disk, for snapshots and worktrees alike."""

from collections.abc import Iterable
from functools import cache

from squadlab.workspace.disk import obstacle
from squadlab.workspace.exclusions import NO_FILE, reason_on_disk
from squadlab.workspace.git import Git, joined

_PACK_FROM = 200
# Git checks each object of a pack against all those before it.
_PACK_AT_MOST = 10_000
# Every file counts as big, and so is streamed into one pack. Uncompressed, it checks out faster.
_AS_PACK = {"core.bigFileThreshold": "1", "pack.compression": "0"}


def examine(git: Git, paths: Iterable[str]) -> dict[str, str | None]:
    """For each path, the reason on disk not to commit it, if there is one."""

    @cache
    def blocked(folder: str) -> bool:
        return obstacle(git.folder, f"{folder}/file") is not None

    def reason(path: str) -> str | None:
        folder = path.rpartition("/")[0]
        return NO_FILE if folder and blocked(folder) else reason_on_disk(git.folder / path)

    return {path: reason(path) for path in paths}


def stage(git: Git, add: Iterable[str], drop: Iterable[str]) -> None:
    git.set_entries(("0", "0" * 40, path) for path in drop)
    paths = sorted(add)
    if len(paths) >= _PACK_FROM:
        git = git.configured(_AS_PACK)
    for start in range(0, len(paths), _PACK_AT_MOST):
        feed = joined(paths[start : start + _PACK_AT_MOST])
        git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=feed)
