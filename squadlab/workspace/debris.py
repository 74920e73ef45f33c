"""What a command can leave in a worktree that would make git hang, fail or overlook files."""

import os
import subprocess
from pathlib import Path

from squadlab.files import is_folder, remove

_LOCKED_FOLDERS = "-type d ! -perm -700 -exec chmod u+rwx {} ;"
_LOCKED_FILES = (
    "-type f ! -path */node_modules/* ! -path ./.venv/* ! -perm -600 -links 1 -exec chmod u+rw {} +"
)
_DEBRIS = "( -name .git -o -type p -o -type s ) -print0"


def unlock_and_find_debris(root: Path) -> list[str]:
    """Give the owner access to everything; return the pipes, sockets and nested `.git`s.

    A walk in Python would wait for the GIL at each file while a notebook cell computes.
    """
    if os.name == "nt":
        return []  # No command runs there, and file tools make none of these.
    root.chmod(0o700)
    expression = f"( {_LOCKED_FOLDERS} -o {_LOCKED_FILES} -o -name * ) {_DEBRIS}"
    paths = os.fsdecode(_run(root, "find", ".", *expression.split())).split("\0")[:-1]
    return [path.removeprefix("./") for path in reversed(paths) if path != "./.git"]


def wipe(root: Path) -> None:
    """Remove a folder, however deep it is and whatever its permissions."""
    if os.name != "nt" and is_folder(root):
        _run(root.parent, "rm", "-rf", str(root))  # shutil.rmtree fails on very deep folders.
        if root.exists():
            unlock_and_find_debris(root)
            _run(root.parent, "rm", "-rf", str(root))
    remove(root)


def _run(folder: Path, *command: str) -> bytes:
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True
    ).stdout
