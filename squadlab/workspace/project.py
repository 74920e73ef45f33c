"""The user's project, read and never written: is it one, and which files does it hold?"""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.files import is_folder
from squadlab.home import home
from squadlab.workspace.exclusions import ALWAYS_IGNORED
from squadlab.workspace.git import NO_GIT, Git
from squadlab.workspace.paths import obstacle

SUBMODULE = "160000"


def check_project(project: str | os.PathLike[str] | None) -> Path | None:
    """The project's real path, or an error that says why a run cannot start there."""
    if shutil.which("git") is None:
        raise WorkspaceError(NO_GIT)
    if project is None:
        return None
    try:
        folder = Path(project).expanduser().resolve(strict=True)
    except (OSError, TypeError, ValueError, RuntimeError) as error:
        raise InvalidValueError(
            f"The project {str(project)!r} does not exist or cannot be reached. "
            "Give the path of a folder, or no project to start from an empty one."
        ) from error
    if fault := _fault(folder):
        raise InvalidValueError(f"The project {folder} {fault}. Give the folder to work on.")
    return folder


def _fault(folder: Path) -> str | None:
    if not folder.is_dir():
        return "is not a folder"
    if folder == folder.parent:
        return "is the root of the file system"
    if folder == Path("~").expanduser().resolve():
        return "is your whole home folder"
    if folder.is_relative_to(home()):
        return "is inside squadlab's own data (SQUADLAB_HOME)"
    return None if os.access(folder, os.R_OK | os.X_OK) else "cannot be read"


def repository_root(folder: Path) -> Path | None:
    """The top of the repository that `folder` is part of. One that ignores it does not count."""
    found = Git.users(folder).attempt("rev-parse", "--show-toplevel")
    if found.returncode:
        return None
    root = Path(os.fsdecode(found.stdout).removesuffix("\n")).resolve()
    if root == folder:
        return root
    if not folder.is_relative_to(root):
        return None
    inside = f"./{folder.relative_to(root).as_posix()}"
    return root if Git.users(root).attempt("check-ignore", "-q", inside).returncode == 1 else None


def head_of(root: Path) -> str | None:
    found = Git.users(root).attempt("rev-parse", "--quiet", "--verify", "HEAD^{commit}")
    return found.stdout.decode().strip() or None


@dataclass
class Listing:
    """Relative paths. An ignored folder is one entry that ends in a slash."""

    files: set[str] = field(default_factory=set)
    ignored: set[str] = field(default_factory=set)


def list_project(folder: Path, in_git: bool, git_dir: Path, skip: str | None = None) -> Listing:
    """Tracked and untracked files, those of submodules and nested repositories included."""
    git = Git.users(folder) if in_git else Git.private(git_dir, folder)
    patterns = [*ALWAYS_IGNORED, *([literal_pattern(skip)] if skip else [])]
    others = ("ls-files", "-z", "--others", "--exclude-standard", *(f"-x{p}" for p in patterns))
    listing = Listing(ignored=set(git.records(*others, "--ignored", "--directory")) - {"./"})
    nested = set()
    for record in git.records(*others, "--cached", "--stage", "-t"):
        path = record[2:] if record[0] == "?" else record.partition("\t")[2]
        if path.endswith("/") or (record[0] != "?" and record[2:8] == SUBMODULE):
            nested.add(path.rstrip("/"))
        else:
            listing.files.add(path)
    for name in nested - {"."}:
        inner = folder / name
        if is_folder(inner) and not obstacle(folder, name):
            found = list_project(inner, repository_root(inner) == inner, git_dir)
            listing.files.update(f"{name}/{path}" for path in found.files)
            listing.ignored.update(f"{name}/{path}" for path in found.ignored)
    return listing


def literal_pattern(path: str) -> str:
    """A .gitignore pattern for just this path. A pattern cannot spell a line break."""
    escapes = {ord(sign): f"\\{sign}" for sign in "\\*?[ "} | {ord("\n"): "?", ord("\r"): "?"}
    return "/" + path.rstrip("/").translate(escapes)
