"""Confinement by Linux namespaces."""

from __future__ import annotations

import _socket
import errno
import os
import struct

from . import kernel
from .kernel import call, prctl
from .mounts import enter_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Order

_MOUNT, _IPC, _USER, _PID, _NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_CAPABILITIES_V3 = 0x20080522
_SIGKILL = 9


def enter(order: Order) -> list[int]:
    """The next child is process 1 of a new namespace. Returns the network, if it is new."""
    for namespace in order["network"]:
        call("setns", namespace, 0)
        os.close(namespace)
    made = []
    if not order["network"]:
        _new_user()
        if not order["online"]:
            made = _new_network(order["proxy_port"])
    call("unshare", _MOUNT | _PID | _IPC)
    return made


def confine(order: Order) -> None:
    """Called in process 1, whose end kills everything else in the namespace."""
    prctl(kernel.SET_PDEATHSIG, _SIGKILL)
    enter_root(order)
    kernel.leave_keyring()
    for capability in range(int(kernel.read("/proc/sys/kernel/cap_last_cap")) + 1):
        prctl(kernel.CAPBSET_DROP, capability)
    call("capset", struct.pack("Ii", _CAPABILITIES_V3, 0), bytes(24))
    prctl(kernel.SET_NO_NEW_PRIVS, 1)
    prctl(kernel.SET_DUMPABLE, 0)


def _new_user() -> None:
    user, group = os.geteuid(), os.getegid()
    try:
        call("unshare", _USER)
    except OSError as error:
        if error.errno == errno.ENOSPC:  # Its own words would blame the disk.
            raise OSError("the setting user.max_user_namespaces allows no more") from error
        raise
    kernel.write("/proc/self/setgroups", "deny")
    kernel.write("/proc/self/uid_map", f"{user} {user} 1")
    kernel.write("/proc/self/gid_map", f"{group} {group} 1")


def _new_network(proxy_port: int | None) -> list[int]:
    call("unshare", _NETWORK)
    listener = _socket.socket()
    call("ioctl", listener.fileno(), _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    made = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")]
    if proxy_port:
        listener.bind(("127.0.0.1", proxy_port))
        listener.listen(128)
        made.append(listener.detach())
    return made
