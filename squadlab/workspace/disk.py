"""File system steps that never follow a symlink, and locks between processes."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from squadlab.errors import InvalidValueError, WorkspaceError

if TYPE_CHECKING:
    from filelock import BaseFileLock


@contextmanager
def reporting(step: str) -> Iterator[None]:
    """Turn the file system's refusal into our own error. Works as a decorator too."""
    try:
        yield
    except OSError as error:
        raise WorkspaceError(f"Cannot {step}: {error}") from error


def lock(path: Path) -> "BaseFileLock":
    """A lock that any thread may release, and that the system frees when its process dies."""
    from filelock import FileLock

    return FileLock(path, thread_local=False)


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A temporary folder from which a rename into `parent` is atomic."""
    with tempfile.TemporaryDirectory(prefix=".squadlab-", dir=parent) as folder:
        yield Path(folder)


def relative(path: str) -> str:
    """`path` as git spells it: "" for the root, else with forward slashes and no dots."""
    pure = PurePath(os.path.normpath(path))
    if pure.anchor or ".." in pure.parts or "\0" in path:
        raise InvalidValueError(f"{path!r} is not a path inside the project.")
    return "/".join(pure.parts)


def folders_of(path: str) -> list[str]:
    """The folders above a relative path, outermost first: a, a/b for a/b/c."""
    parts = path.rstrip("/").split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def obstacle(root: Path, path: str) -> str | None:
    """The file or symlink that stands where `path` needs a folder."""
    for name in folders_of(path):
        folder = root / name
        if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
            return name
    return None


def is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def remove(path: Path) -> None:
    if is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
