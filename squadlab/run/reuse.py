"""Finds the finished run of the same work."""

from contextlib import suppress

from squadlab.errors import SquadlabError
from squadlab.journal.log import FILE, Journal, run_folder, run_ids
from squadlab.run.sameness import fingerprint, is_our_page
from squadlab.values.options import RunOptions
from squadlab.values.team import Team
from squadlab.workspace.notebooks import Notebook, is_notebook
from squadlab.workspace.repository import Repository

_FINISHED = ("lead", "round_limit")


def finished_run(team: Team, options: RunOptions) -> Journal | None:
    """The newest one that the user neither steered nor discarded."""
    work = fingerprint(team, options)
    candidates = [name for name in reversed(run_ids()) if _may_be(name, work)]
    if not candidates:
        return None
    repository = Repository(options.project)
    snapshot = repository.snapshot().commit
    for name in candidates:
        with suppress(SquadlabError):
            state = (journal := Journal.open(name)).state
            finished = state.status in ("ready", "accepted") and state.ended_by in _FINISHED
            own_work = not (state.revises or state.forks or state.said or state.directed_models)
            own_work &= not state.tickets  # A ticket may have changed since.
            same = finished and own_work and state.work == work
            if same and _same_files(repository, state.snapshot, snapshot):
                return journal
    return None


def _same_files(repository: Repository, then: str, now: str) -> bool:
    """Running a notebook again saves its outputs and its reports, which are no part of the work."""

    def essence(commit: str, path: str, absent: bool) -> object:
        data = b"" if absent else repository.read(commit, path)
        if absent or is_our_page(path, data):
            return None
        drives_squads = is_notebook(path) and b"import squadlab" in data
        notebook = Notebook.parse(data.decode(errors="replace")) if drives_squads else None
        return notebook.text(outputs=False) if notebook else commit

    return all(
        essence(then, file.path, file.status == "added")
        == essence(now, file.path, file.status == "deleted")
        for file in repository.change(then, now).files
    )


def _may_be(run_id: str, work: str) -> bool:
    """The fingerprint is in a journal's first lines."""
    with suppress(OSError), (run_folder(run_id) / FILE).open("rb") as file:
        return any(work.encode() in file.readline() for _ in range(4))
    return False
