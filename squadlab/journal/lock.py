"""The lock that a run's one writer holds. The system frees it when that process dies."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from squadlab import files

if TYPE_CHECKING:
    from filelock import BaseFileLock

_FILE = "writer.lock"


def take(folder: Path, timeout: float) -> "BaseFileLock | None":
    lock = files.lock(folder / _FILE)
    try:
        lock.acquire(timeout, poll_interval=0.005)
    except TimeoutError:
        return None
    return lock


@contextmanager
def vacant(folder: Path) -> Iterator[bool]:
    """Whether there is no writer. If so, none starts within the block."""
    with ExitStack() as held:
        yield _keep_writers_out(folder, held)


def _keep_writers_out(folder: Path, held: ExitStack) -> bool:
    if sys.platform == "win32":
        if lock := take(folder, 0.05):
            held.callback(lock.release)
        return bool(lock)
    import fcntl

    # Shared and read-only: no reader mistakes another for a writer, or needs to write.
    try:
        fcntl.flock(held.enter_context((folder / _FILE).open("rb")), fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        pass
    except BlockingIOError:
        return False
    return True
