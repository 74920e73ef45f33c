"""What this machine can hold, and the number format that it computes fastest."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

Q4K_BLOCK = 256
Q8_BLOCK = 32


def memory(root: Path = Path("/")) -> int:
    """Bytes of memory, or the container's limit where that is lower."""
    import psutil

    limits = [int(psutil.virtual_memory().total)]
    for group in _cgroups(root, "memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with contextlib.suppress(OSError, ValueError):  # The other version's name, or "max".
                limits.append(int((group / name).read_text()))
    return min(limits)


def cores(root: Path = Path("/")) -> int:
    """The physical cores, or as many as the process may use where that is fewer."""
    import psutil

    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    for group in _cgroups(root, "cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        with contextlib.suppress(ValueError):  # No such files, or "max".
            quota, period = map(int, " ".join(_text(group / name) for name in names).split())
            limits += [max(quota // period, 1)] if quota > 0 else []
    return min(limits)


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """A limit on any cgroup above this process binds it too."""
    mount = root / "sys/fs/cgroup"
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for level in (group, *group.parents):
            if not controllers:
                yield mount / level
            elif controller in controllers.split(","):
                yield mount / controller / level


def quantization(folder: Path, root: Path = Path("/")) -> str | None:
    """On x86 without VNNI, Q4K reads a prompt eight times as fast as Q8_0. Elsewhere Q8_0 wins."""
    flags = set(_text(root / "proc/cpuinfo").split())
    config = json.loads((folder / "config.json").read_bytes())
    widths = [config.get(name, 0) for name in ("hidden_size", "intermediate_size")]
    slow_at_q8 = "avx2" in flags and not flags & {"avx_vnni", "avx512_vnni"}
    if slow_at_q8 and all(width % Q4K_BLOCK == 0 for width in widths):
        return "Q4K"
    return "Q8_0" if all(width % Q8_BLOCK == 0 for width in widths) else None


def _text(file: Path) -> str:
    return file.read_text() if file.exists() else ""
