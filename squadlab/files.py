"""Steps on the file system that every layer needs."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from squadlab.errors import WorkspaceError

if TYPE_CHECKING:
    from filelock import BaseFileLock


@contextmanager
def reporting(step: str) -> Iterator[None]:
    """Turn the file system's refusal into our own error. Works as a decorator too."""
    try:
        yield
    except OSError as error:
        named = not error.filename or str(error.filename) in step
        why = f"{error.strerror}." if error.strerror and named else error
        raise WorkspaceError(f"Cannot {step}: {why}") from error


def lock(path: Path) -> "BaseFileLock":
    """A lock that any thread may release, and that the system frees when its process dies."""
    from filelock import FileLock

    return FileLock(path, thread_local=False)


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A temporary folder from which a rename into `parent` is atomic."""
    with tempfile.TemporaryDirectory(prefix=".squadlab-", dir=parent) as folder:
        yield Path(folder)


def is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def remove(path: Path) -> None:
    if is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A private draft of `path`. A reader, or a kill, finds the old content or all of the new."""
    descriptor, draft = tempfile.mkstemp(prefix=".squadlab-", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def write_text(path: Path, text: str) -> Path:
    with reporting(f"write {path}"), replacing(path) as file:
        file.write(text.encode(errors="replace"))
    return path
