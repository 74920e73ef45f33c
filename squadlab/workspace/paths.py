"""Paths inside a project, as git spells them."""

import os
from pathlib import Path, PurePath

from squadlab.errors import InvalidValueError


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
