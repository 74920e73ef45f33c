"""Which paths a command may read and write. The rule on the longest matching path decides."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from squadlab.workspace.sandbox.launcher import Confinement, Mode, Mount


def _paths(text: str) -> tuple[Path, ...]:
    return tuple(map(Path, text.split()))


SYSTEM = _paths("""
    /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /opt /snap /nix/store
    /gnu/store /run/current-system /home/linuxbrew/.linuxbrew /var/cache/fontconfig
    /sys/devices/system/cpu /sys/devices/system/node /sys/fs/cgroup
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple
    /Library/Developer /Library/Frameworks /Library/Java /Applications/Xcode.app
    /var/db/timezone /var/select
""")
_SYSTEM_SECRETS = _paths("""
    /etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/krb5.keytab
    /etc/pki/tls/private /etc/letsencrypt /etc/wireguard /etc/kubernetes /etc/jupyterhub
    /etc/NetworkManager /etc/apt/auth.conf /etc/apt/auth.conf.d /etc/environment
    /usr/local/var /opt/homebrew/var /home/linuxbrew/.linuxbrew/var
""")
_DEVICES = _paths("/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty")
_MACHINE_FACTS = _paths("/proc/cpuinfo /proc/meminfo /proc/stat")


class Grants(NamedTuple):
    readable: Sequence[Path]
    writable: Sequence[Path]
    hidden: Sequence[Path]


@dataclass
class Access:
    rules: dict[Path, Mode] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    """The symbolic links on the way to what was granted."""
    stand_ins: dict[Path, Path] = field(default_factory=dict)
    """Paths at which the command finds another folder."""

    def copy(self) -> Access:
        return Access(dict(self.rules), dict(self.links), dict(self.stand_ins))

    def set(self, mode: Mode, paths: Iterable[Path]) -> None:
        """Paths are resolved now, so a link that a command makes later grants nothing."""
        for path in paths:
            self.rules[real(path)] = mode
            if mode != "hide":
                self._note_links(path.absolute())

    def stand_in(self, mode: Mode, target: Path, source: Path) -> None:
        self.rules[target] = mode
        self.stand_ins[target] = source

    def mounts(self) -> list[Mount]:
        kept: dict[Path, Mode] = {}
        for path, mode in sorted(self.rules.items(), key=lambda rule: len(rule[0].parts)):
            above = next((parent for parent in path.parents if parent in kept), None)
            inherited = kept[above] if above else "hide"
            if mode == inherited and not {path, above} & self.stand_ins.keys():
                continue
            if above and inherited == "write":
                kept |= self._pins(above, path)
            kept[path] = mode
        return [(str(path), str(self.stand_ins.get(path, path)), kept[path]) for path in kept]

    def _pins(self, writable: Path, path: Path) -> dict[Path, Mode]:
        """A mount point cannot be renamed, which would move `path` from under its rule."""
        between = [parent for parent in reversed(path.parents) if writable in parent.parents]
        if writable in self.stand_ins:
            return dict.fromkeys(between[:1], "hide")
        return dict.fromkeys(between, "write")

    def _note_links(self, path: Path) -> None:
        if real(path) == path:
            return
        for step in (path, *path.parents):
            if os.path.islink(step):  # noqa: PTH114 (pathlib raises where it may not look)
                link = real(step.parent) / step.name
                if str(link) not in self.links:
                    self.links[str(link)] = str(link.readlink())
                    self._note_links(link.parent / link.readlink())


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def system_access(confinement: Confinement) -> Access:
    """What every command gets."""
    access = Access()
    access.set("read", filter(os.path.exists, SYSTEM))
    access.set("hide", (path for path in _SYSTEM_SECRETS if os.access(path, os.R_OK)))
    if confinement == "namespaces":
        access.set("read", _DEVICES)  # A device on a read-only mount still takes writes.
    else:
        access.set("read", _MACHINE_FACTS)
        access.set("write", [*_DEVICES, Path("/dev/shm")])
    return access
