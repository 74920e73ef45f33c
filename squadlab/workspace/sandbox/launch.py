"""Our end of the launcher."""

from __future__ import annotations

import importlib.util
import marshal
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from squadlab.errors import SandboxError

if TYPE_CHECKING:
    from squadlab.workspace.sandbox.launcher import Confinement, Order

MAX_PROCESSES = max(2048, 256 * (os.cpu_count() or 1))
MAX_FILE_BYTES = 16 << 30

_PROGRAM = "import sys; sys.path += sys.argv[1:]; from launcher.supervise import main; main()"


def plain_order(confinement: Confinement, command: str) -> Order:
    """An order that grants nothing yet."""
    shells = ("/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash")
    shell = next((path for path in shells if os.access(path, os.X_OK)), "/bin/sh")
    return {
        "confinement": confinement,
        "arguments": [shell, "-c", "--", command],
        "folder": "/",
        "variables": {},
        "mounts": [],
        "links": {},
        "online": False,
        "proxy_port": None,
        "network": [],
        "max_processes": MAX_PROCESSES,
        "max_file_bytes": MAX_FILE_BYTES,
    }


def spawn(order: Order) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """A launcher, and the socket on which it awaits the order."""
    folders = [Path(__file__).parent]
    if order["confinement"] == "nono" and (nono := importlib.util.find_spec("nono_py")):
        folders.append(Path(str(nono.origin)).parents[1])
    try:
        ours, theirs = socket.socketpair()
        with theirs:
            launcher = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", "-c", _PROGRAM, *folders],
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd="/",
                env={name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
                pass_fds=order["network"],
                start_new_session=True,
            )
    except OSError as error:
        raise SandboxError(f"The sandbox could not start: {error}.") from error
    return launcher, ours


def encode(order: Order) -> bytes:
    return marshal.dumps(cast("dict[str, Any]", order))
