"""Which confinement this machine offers."""

from __future__ import annotations

import contextlib
import functools
import sys
from typing import TYPE_CHECKING

from squadlab.errors import SandboxError
from squadlab.workspace.sandbox.access import system_access
from squadlab.workspace.sandbox.launch import encode, plain_order, spawn
from squadlab.workspace.sandbox.launcher import FAILED, READY

if TYPE_CHECKING:
    from squadlab.workspace.sandbox.launcher import Confinement


def require_sandbox(unconfined: bool) -> None:
    """Raise SandboxError unless commands can run here."""
    confinement(unconfined)


def confinement(unconfined: bool = False) -> Confinement:
    """How commands are confined: "namespaces", the weaker "nono", or "none" if so allowed."""
    if sys.platform == "win32":
        raise SandboxError("Commands cannot run on native Windows. Run squadlab inside WSL 2.")
    if unconfined:
        return "none"
    return _best_confinement()


@functools.cache
def _best_confinement() -> Confinement:
    kinds: list[Confinement] = ["namespaces", "nono"] if sys.platform == "linux" else ["nono"]
    reasons = []
    for kind in kinds:
        if not (reason := _obstacle(kind)):
            return kind
        reasons.append(f"{kind}: {reason}")
    raise SandboxError(
        f"Commands cannot be confined on this machine ({'; '.join(reasons)}). Enable user "
        'namespaces or Landlock, or pass allow=["unconfined"] to run them with all your rights.'
    )


def _obstacle(kind: Confinement) -> str | None:
    """Why an empty command does not run under this confinement."""
    access = system_access(kind)
    order = plain_order(kind, ":")
    order["mounts"], order["links"] = access.mounts(), access.links
    launcher, control = spawn(order)
    reply = b""
    with launcher, control:
        with contextlib.suppress(ConnectionError):
            control.sendall(encode(order))
            while more := control.recv(4096):
                reply += more
        output = launcher.communicate()[0]
    if reply == READY + b"0":
        return None
    reason = reply[1:] if reply.startswith(FAILED) else output
    return reason.decode(errors="replace").strip() or "the launcher died"
