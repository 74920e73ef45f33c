"""A team across git worktrees: each with its own state, or all with the main checkout's."""

import os
import shutil
import tempfile
from itertools import count
from pathlib import Path

from squadlab.errors import WorkspaceError
from squadlab.files import reporting
from squadlab.teams.folders.roster import TEAM
from squadlab.teams.folders.state import FOLDER_NAMES, StateFolder
from squadlab.teams.workspaces import Location

APPEND_ONLY = ("decisions.md", "agents/*/history.md", "log/**", "orchestration-log/**")


def merge_by_union(folder: Location) -> None:
    """Have git keep both sides' lines when branches have appended to the same file."""
    team = StateFolder(folder).root
    project = StateFolder(team.parent)
    rules = [line.split() for line in project.text(".gitattributes").splitlines()]
    covered = {words[0].lstrip("/") for words in rules if "merge=union" in words[1:]}
    patterns = (f"{team.name}/{pattern}" for pattern in APPEND_ONLY)
    if missing := "".join(f"{p} merge=union\n" for p in patterns if p not in covered):
        project.append(".gitattributes", missing)


def share(worktree: Location) -> Path | None:
    """Link a worktree's `.squad` to the main checkout's.

    If the worktree had state of its own, that is moved aside, and its new place is returned.
    """
    link, main = _team_folders(worktree)
    if link.is_symlink() and link.resolve() == main:
        return None
    places = (link.with_name(f"{link.name}.before-sharing-{n}") for n in count(1))
    aside = next(p for p in places if not os.path.lexists(p)) if os.path.lexists(link) else None
    with reporting(f"link {link}"), tempfile.TemporaryDirectory(dir=link.parent) as scratch:
        draft = Path(scratch, "link")
        draft.symlink_to(os.path.relpath(main, link.parent), target_is_directory=True)
        if aside:
            link.rename(aside)
        draft.rename(link)
    return aside


def separate(worktree: Location) -> Path:
    """Give a worktree a `.squad` of its own: a copy of the main checkout's, unless it has one."""
    own, main = _team_folders(worktree)
    if own.is_symlink() or not own.exists():
        with reporting(f"copy to {own}"), tempfile.TemporaryDirectory(dir=own.parent) as scratch:
            draft = shutil.copytree(main, Path(scratch, "copy"), symlinks=True)
            own.unlink(missing_ok=True)
            draft.rename(own)
    merge_by_union(own)
    return own


def _team_folders(worktree: Location) -> tuple[Path, Path]:
    """The worktree's, and the main checkout's. Git's files are read, and git is not run."""
    given = Path(worktree).expanduser().resolve()
    top = next((p for p in (given, *given.parents) if (p / ".git").exists()), given)
    try:
        private = top / (top / ".git").read_text("utf-8").removeprefix("gitdir:").strip()
        main = (private / (private / "commondir").read_text("utf-8").strip()).resolve().parent
    except (OSError, ValueError):
        raise WorkspaceError(
            f"{given} is not a linked git worktree. Give one that `git worktree add` made."
        ) from None
    for name in FOLDER_NAMES:
        if (state := StateFolder(main / name)).file(TEAM):
            return top / name, state.root
    raise WorkspaceError(f"The main checkout, {main}, has no .squad/{TEAM}. Write a team there.")
