"""Frees the disk of whatever can be made again, or is no run's any more."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from squadlab.errors import RunError, SquadlabError
from squadlab.files import reporting
from squadlab.home import home
from squadlab.journal.events import Combined, Committed
from squadlab.journal.log import Journal, run_ids
from squadlab.run.result import repository_of
from squadlab.workspace import sweeping


@dataclass
class Cleaned:
    freed: int = 0
    """In bytes."""
    kept: list[str] = field(default_factory=list)
    """What was left alone, and why."""


def clean() -> Cleaned:
    cleaned, before = Cleaned(), _size()
    needed: dict[Path, set[str]] = defaultdict(set)
    busy, all_read = set[Path](), True
    for name in run_ids():
        try:
            journal = Journal.open(name)
        except SquadlabError as error:
            all_read = False
            cleaned.kept.append(f"Every git object, as run {name} may need it. {error}")
            continue
        if journal.state.deleted:
            continue
        git_dir = repository_of(journal.state).git_dir
        needed[git_dir] |= _commits(journal)
        if journal.state.live:
            busy.add(git_dir)
            cleaned.kept.append(f"Run {name} and its project's worktrees: it is still going.")
        else:
            cleaned.kept += _drop_checkouts(journal, git_dir)
    for git_dir in sorted({*home().glob("projects/*/git")} - busy):
        try:
            sweeping.empty_pool(git_dir)
            if all_read:
                sweeping.prune(git_dir, needed[git_dir])
        except SquadlabError as error:
            cleaned.kept.append(f"The objects in {git_dir}. {error}")
    cleaned.freed = max(before - _size(), 0)
    return cleaned


def _commits(journal: Journal) -> set[str]:
    """Every version of every result, since a fork or a transcript may go back to one."""
    state = journal.state
    versions = (e.change.commit for e in journal.events if isinstance(e, Committed | Combined))
    bases = (task.base or "" for task in state.tasks.values())
    return {state.snapshot, state.head, *versions, *bases} - {""}


def _drop_checkouts(journal: Journal, git_dir: Path) -> list[str]:
    kept, commits = [], {commit[:12]: commit for commit in _commits(journal)}
    for folder in sorted(journal.folder.glob("results/*")):
        try:
            with reporting(f"remove {folder}"):
                if folder.name not in commits:
                    raise RunError("It is no result's checkout.")
                sweeping.drop_checkout(git_dir, commits[folder.name], folder)
        except SquadlabError as error:
            kept.append(f"{folder}. {error}")
    return kept


def _size() -> int:
    total = 0
    for top in ("runs", "projects"):
        for folder, _, names in os.walk(home() / top):
            for name in names:
                with suppress(OSError):
                    total += Path(folder, name).lstat().st_size
    return total
