"""Folders that last as long as a sandbox, even one whose process is killed."""

import contextlib
import functools
import os
import socket
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from squadlab.workspace.debris import wipe


def new_scratch(parent: Path) -> Path:
    _sweep(parent)
    return Path(tempfile.mkdtemp(prefix=f"{_prefix()}{os.getpid()}-", dir=parent)).resolve()


def remove(folder: Path) -> None:
    with contextlib.suppress(OSError):
        wipe(folder)


@contextlib.contextmanager
def removed_on_error(folder: Path) -> Iterator[Path]:
    try:
        yield folder
    except BaseException:
        remove(folder)
        raise


def _prefix() -> str:
    """A process id means something only on one host, and in one container."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return f"squadlab-{zlib.crc32((socket.gethostname() + namespace).encode()):x}-"


@functools.cache
def _sweep(parent: Path) -> None:
    for folder in parent.glob(f"{_prefix()}*-*"):
        with contextlib.suppress(OSError, ValueError):
            if folder.lstat().st_uid == os.getuid() and not folder.is_symlink():
                try:
                    os.kill(int(folder.name.split("-")[2]), 0)
                except ProcessLookupError:
                    remove(folder)
