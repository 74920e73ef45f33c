"""Bringing an index up to date with files on disk, for snapshots and worktrees alike."""

import math
import os
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from squadlab.workspace.exclusions import NO_FILE, reason_on_disk
from squadlab.workspace.git import Git, joined
from squadlab.workspace.paths import obstacle

PACK_FROM = 200
_WORKERS = min(os.cpu_count() or 1, 8)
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
    if len(paths) >= PACK_FROM:
        _store_in_packs(git, paths)
    if paths:
        _add(git, paths)


def _store_in_packs(git: Git, paths: list[str]) -> None:
    """Only one process can write an index, but many can store the contents ahead of it."""
    count = max(min(_WORKERS, len(paths) // PACK_FROM), math.ceil(len(paths) / _PACK_AT_MOST))
    # Without the padding, glibc returns zlib's buffers to the system after every file.
    git = git.configured(_AS_PACK).with_variables(MALLOC_TOP_PAD_=str(4 << 20))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(_WORKERS) as threads:
        gits = [git.with_index(Path(folder, str(part))) for part in range(count)]
        list(threads.map(_add, gits, (paths[part::count] for part in range(count))))


def _add(git: Git, paths: list[str]) -> None:
    git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=joined(paths))
