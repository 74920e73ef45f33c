"""Runs a program, and leaves nothing of it running once it ends, or we are told to, or orphaned.

It is a process of its own, so that this also holds when the notebook's kernel is killed.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

GRACE_SECONDS = 1
_SET_CHILD_SUBREAPER = 36


def kept(command: Sequence[str]) -> list[str]:
    """The command line that runs `command` under a keeper."""
    # The keeper gets the program's environment, which may lack the PYTHONPATH that leads to psutil.
    psutil = find_spec("psutil")
    assert psutil and psutil.origin
    packages = str(Path(psutil.origin).parents[1])
    return [sys.executable, "-P", __file__, packages, str(os.getpid()), *command]


def _keep(parent: int, command: Sequence[str]) -> int:
    done = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: done.set())
    if sys.platform == "linux":  # Daemons that leave its session still become our children.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        child = subprocess.Popen(command, start_new_session=True)
    except OSError as error:
        sys.exit(f"{command[0]} cannot start: {error.strerror}")
    try:
        while os.getppid() == parent and child.poll() is None and not done.wait(0.05):
            pass
    finally:
        _end_all(child)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _end_all(child: "subprocess.Popen[bytes]") -> None:
    import psutil

    family = psutil.Process().children(recursive=True)
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        os.killpg(child.pid, signal.SIGTERM)
        child.wait(GRACE_SECONDS)
    with contextlib.suppress(OSError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    for _ in range(10):  # Each death can hand us the next generation.
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(family, timeout=GRACE_SECONDS)
        if not (family := psutil.Process().children(recursive=True)):
            return


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    sys.exit(_keep(int(sys.argv[2]), sys.argv[3:]))
