"""Finds the finished run of the same work."""

from contextlib import suppress
from pathlib import Path

from squadlab.errors import SquadlabError
from squadlab.journal.log import FILE, Journal, run_folder, run_ids
from squadlab.run.sameness import fingerprint
from squadlab.values.options import RunOptions
from squadlab.values.team import Team
from squadlab.workspace.repository import Repository


def finished_run(team: Team, options: RunOptions) -> Journal | None:
    """The newest one that the user neither steered nor discarded."""
    work = fingerprint(team, options)
    candidates = [name for name in reversed(run_ids()) if _may_be(name, work)]
    if not candidates:
        return None
    snapshot = Repository(Path(options.project) if options.project else None).snapshot().commit
    for name in candidates:
        with suppress(SquadlabError):
            state = (journal := Journal.open(name)).state
            finished = state.status in ("ready", "accepted") and state.ended_by in _FINISHED
            own_work = not (state.revises or state.forks or state.said or state.directed_models)
            own_work &= not state.tickets  # A ticket may have changed since.
            if finished and own_work and (state.work, state.snapshot) == (work, snapshot):
                return journal
    return None


_FINISHED = ("lead", "round_limit")


def _may_be(run_id: str, work: str) -> bool:
    """The fingerprint is in a journal's first lines."""
    with suppress(OSError), (run_folder(run_id) / FILE).open("rb") as file:
        return any(work.encode() in file.readline() for _ in range(4))
    return False
