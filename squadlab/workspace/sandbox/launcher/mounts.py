"""A root file system that holds only what was granted."""

from __future__ import annotations

import os
import stat
import struct

from .kernel import call, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Mode, Mount, Order

_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC = 1, 2, 4, 8
_ATTRIBUTES = {"write": _NO_SUID, "read": _READ_ONLY | _NO_SUID, "hide": _READ_ONLY | _NO_DEVICES}
_ALL_PRIVATE = 0x4000 | 0x40000
_HERE, _EMPTY_PATH, _RECURSIVE = -100, 0x1000, 0x8000
_CLONE, _FROM_DESCRIPTOR, _DETACH = 1, 4, 2
_DEVICE_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
    "/dev/ptmx": "pts/ptmx",
}


def enter_root(order: Order) -> None:
    """Mounts are attached after the old root is gone, so no symbolic link leads back to it."""
    call("mount", None, "/", None, _ALL_PRIVATE, None)
    trees = _detached_trees(order["mounts"])
    _pivot(order["max_processes"])
    _mount_new("devpts", "/dev/pts", "newinstance,ptmxmode=0666")
    _mount_new("tmpfs", "/dev/shm", "mode=1777")
    for target, tree in trees:
        if tree is None:
            _mount_new("tmpfs", target, "mode=755")
        else:
            _attach(tree, target)
    for link, destination in (_DEVICE_LINKS | order["links"]).items():
        if not os.path.lexists(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(destination, link)
    for target in ["/", "/proc", *(target for target, tree in trees if tree is None)]:
        _restrict(_HERE, target, 0, _READ_ONLY)


def _detached_trees(mounts: list[Mount]) -> list[tuple[str, int | None]]:
    """A copy of each source that exists. None stands for an empty folder."""
    trees: list[tuple[str, int | None]] = []
    for target, source, mode in mounts:
        if mode == "hide" and os.path.isdir(source):
            trees.append((target, None))
        elif os.path.exists(source):
            trees.append((target, _copy("/dev/null" if mode == "hide" else source, mode)))
    return trees


def _copy(source: str, mode: Mode) -> int:
    opened = os.open(source, os.O_PATH)
    if os.readlink(f"/proc/self/fd/{opened}") != source:
        raise OSError(f"{source} was replaced by a symbolic link")
    tree = call("open_tree", opened, "", _CLONE | _EMPTY_PATH | _RECURSIVE | os.O_CLOEXEC)
    os.close(opened)
    _restrict(tree, "", _EMPTY_PATH | _RECURSIVE, _ATTRIBUTES[mode])
    return tree


def _pivot(max_processes: int) -> None:
    _mount_new("tmpfs", "/dev", "mode=755")  # Any folder would do, and this one always exists.
    os.chdir("/dev")
    os.mkdir("proc")
    call("mount", "proc", "proc", "proc", _NO_SUID | _NO_DEVICES | _NO_EXEC, None)
    if _has_own_pid_limit():
        write("proc/sys/kernel/pid_max", max_processes)
    call("pivot_root", ".", ".")
    call("umount2", ".", _DETACH)
    os.chdir("/")


def _has_own_pid_limit() -> bool:
    """Before Linux 6.14, pid_max is one value for the whole machine."""
    major, minor = os.uname().release.replace("-", ".").split(".")[:2]
    return (int(major), int(minor)) >= (6, 14)


def _mount_new(kind: str, target: str, options: str) -> None:
    os.makedirs(target, exist_ok=True)
    call("mount", kind, target, kind, _NO_SUID, options)


def _attach(tree: int, target: str) -> None:
    if stat.S_ISDIR(os.fstat(tree).st_mode):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.mknod(target)
    call("move_mount", tree, "", _HERE, target, _FROM_DESCRIPTOR)
    os.close(tree)


def _restrict(descriptor: int, path: str, flags: int, attributes: int) -> None:
    change = struct.pack("4Q", attributes, 0, 0, 0)
    call("mount_setattr", descriptor, path, flags, change, len(change))
