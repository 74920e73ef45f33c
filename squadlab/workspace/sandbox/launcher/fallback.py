"""Confinement by nono: Landlock on Linux, Seatbelt on macOS."""

from __future__ import annotations

import os
import sys

import nono_py

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from . import Order


def confine(order: Order) -> None:
    capabilities = nono_py.CapabilitySet()
    hidden = [path for path, _, mode in order["mounts"] if mode == "hide" and os.path.exists(path)]
    for path, _, mode in order["mounts"]:
        if mode == "read":
            for part in _around(path, hidden):
                _allow(capabilities, part, nono_py.AccessMode.READ)
        elif mode == "write":
            if inside := _inside(path, hidden):
                raise OSError(f"without user namespaces, {inside[0]} cannot be hidden in {path}")
            _allow(capabilities, path, nono_py.AccessMode.READ_WRITE)
    if not order["online"]:
        capabilities.block_network()
        if order["proxy_port"]:
            capabilities.allow_localhost_port(order["proxy_port"])
    apply = nono_py.apply_seccomp if sys.platform == "linux" else nono_py.apply
    apply(capabilities)


def _inside(folder: str, paths: list[str]) -> list[str]:
    return [path for path in paths if path.startswith(os.path.join(folder, ""))]


def _around(path: str, hidden: list[str]) -> Iterator[str]:
    """A grant cannot have holes, so a folder with one is granted entry by entry."""
    if not _inside(path, hidden):
        yield path
        return
    for entry in os.scandir(path):
        if entry.path not in hidden and not entry.is_symlink():
            yield from _around(entry.path, hidden)


def _allow(capabilities: nono_py.CapabilitySet, path: str, mode: nono_py.AccessMode) -> None:
    if os.path.realpath(path) != path:
        raise OSError(f"{path} was replaced by a symbolic link")
    if os.path.isdir(path):
        capabilities.allow_path(path, mode)
    elif os.path.exists(path):
        capabilities.allow_file(path, mode)
