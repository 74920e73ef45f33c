"""Start the command, report how it ends, and leave nothing of it running."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import errno
import marshal
import os
import resource
import select
import struct
import sys

from . import FAILED, READY, kernel, namespaces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from . import Order


def main() -> NoReturn:
    parent = os.getppid()
    order: Order = marshal.load(sys.stdin.buffer)
    control = _socket.socket(fileno=0)
    try:
        child, network = _start(order)
    except Exception as error:
        control.sendall(FAILED + os.fsencode(str(error)))
        os._exit(1)
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack(f"{len(network)}i", *network))]
    code = None
    try:
        control.sendmsg([READY], rights if network else [])
        code = _wait(child, parent)
    finally:
        _kill_all(child, order, ended=code is not None)
    control.sendall(b"stopped" if code is None else b"%d" % code)
    os._exit(0)


def _start(order: Order) -> tuple[int, list[int]]:
    for number in (_signal.SIGINT, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    network = []
    if order["confinement"] == "namespaces":
        network = namespaces.enter(order)
    elif sys.platform == "linux":
        kernel.prctl(kernel.SET_CHILD_SUBREAPER, 1)
    failures, report = os.pipe()
    if not (child := os.fork()):
        try:
            _become_command(order, report, network)
        except BaseException as error:
            os.write(report, os.fsencode(str(error) or repr(error)))
        finally:
            os._exit(1)
    os.close(report)
    if failure := os.read(failures, 4096):
        os.waitpid(child, 0)
        raise OSError(os.fsdecode(failure))
    return child, network


def _become_command(order: Order, report: int, network: list[int]) -> NoReturn:
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _set_limits(order)
    if order["confinement"] == "namespaces":
        namespaces.confine(order)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # The first one is on a writable mount.
        if command := os.fork():
            for descriptor in (report, *network):
                os.close(descriptor)
            _reap_until(command)
    elif order["confinement"] == "nono":
        from . import fallback

        fallback.confine(order)
    _execute(order)


def _execute(order: Order) -> NoReturn:
    os.chdir(order["folder"])
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
    try:
        os.execve(order["arguments"][0], order["arguments"], order["variables"])
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno != errno.E2BIG:
            raise
    os.write(2, b"The command is too long or has a NUL character. Put it in a file.\n")
    os._exit(126)


def _set_limits(order: Order) -> None:
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: order["max_file_bytes"]}
    if sys.platform == "linux":
        # The user's other processes may count against this limit.
        running = int(kernel.read("/proc/loadavg").split()[3].partition("/")[2])
        limits[resource.RLIMIT_NPROC] = running + order["max_processes"]
    for kind, limit in limits.items():
        current = resource.getrlimit(kind)[0]
        if current == resource.RLIM_INFINITY or current > limit:
            resource.setrlimit(kind, (limit, limit))


def _exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def _reap_until(command: int) -> NoReturn:
    while True:
        ended, status = os.wait()
        if ended == command:
            os._exit(_exit_code(status))


def _wait(child: int, parent: int) -> int | None:
    """The child's exit code, or None once squadlab has hung up or died."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    while os.getppid() == parent:  # A fork of the parent can keep the socket open.
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == child:
            return _exit_code(status)
        if not ended:
            ready = select.select([0, woken], [], [], 1)[0]
            if 0 in ready:
                break
            if ready:
                os.read(woken, 4096)
    return None


def _kill_all(child: int, order: Order, *, ended: bool) -> None:
    if not ended:
        _kill(child)
    if order["confinement"] != "namespaces":
        _kill(-child)
    if not ended:
        os.waitpid(child, 0)
    if order["confinement"] != "namespaces" and sys.platform == "linux":
        while orphans := _children():  # Each death hands this process the next generation.
            for orphan in orphans:
                _kill(-os.getpgid(orphan))
            for orphan in orphans:
                os.waitpid(orphan, 0)


def _children() -> list[int]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return []
    everyone = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return [process for process in everyone if _parent_of(process) == os.getpid()]


def _parent_of(process: int) -> int | None:
    try:
        return int(kernel.read(f"/proc/{process}/stat").rpartition(")")[2].split()[1])
    except (OSError, IndexError):
        return None


def _kill(target: int) -> None:
    try:
        os.kill(target, _signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return
