"""Names the systemd setting that keeps a schedule from writing."""

import os
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from squadlab.errors import ScheduleError

SETTINGS = (
    *("ProtectHome", "ProtectSystem", "ReadOnlyPaths", "InaccessiblePaths"),
    *("TemporaryFileSystem", "DynamicUser"),
)
UNIT_VARIABLE = "SQUADLAB_UNIT"
_REFUSAL = re.compile(r"Read-only file system|Permission denied|Cannot write in")


def require_writable(folder: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ScheduleError(f"Cannot write in {folder}: {error.strerror}.") from None


def explained(error: str) -> str:
    """The error, and the restrictions of this process's unit if they may be its cause."""
    unit = _own_unit() if _REFUSAL.search(error) else None
    if not unit or not (settings := _restrictions(*unit)):
        return error
    scope, name = unit
    return (
        f"{error} This runs under {name}, which sets {' and '.join(settings)}. Lift that, or "
        f"name the folder in ReadWritePaths=, with: systemctl {scope} edit {name}"
    )


def _own_unit() -> tuple[str, str] | None:
    if name := os.environ.get(UNIT_VARIABLE):
        return "--user", name
    with suppress(OSError):
        groups = Path("/proc/self/cgroup").read_text(encoding="utf-8")
        if "INVOCATION_ID" in os.environ and (found := re.search(r"(?m)[^/]+\.service$", groups)):
            return "--user" if "/user@" in groups else "--system", found[0]
    return None


def _restrictions(scope: str, unit: str) -> list[str]:
    command = ["systemctl", scope, "show", f"--property={','.join(SETTINGS)}", "--", unit]
    try:
        shown = subprocess.run(command, capture_output=True, text=True, timeout=10, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [line for line in shown.stdout.splitlines() if line.partition("=")[2] not in ("", "no")]
