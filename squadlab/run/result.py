"""A result: the changes of one task, or of several combined."""

from pathlib import Path

from squadlab.errors import RunError
from squadlab.journal.events import Applied
from squadlab.journal.log import Journal
from squadlab.journal.outcome import best_result
from squadlab.journal.state import ResultState, RunState
from squadlab.workspace.repository import Repository

CHECK_IN_REPR = {True: ", check passed", False: ", check failed", None: ""}


def repository_of(state: RunState) -> Repository:
    if state.exported:
        raise RunError(
            f"Run {state.id} was opened from an export, which is read-only and has no repository. "
            "Do that where the run was made, or start a run of your own."
        )
    if state.deleted:
        raise RunError(f"The work of run {state.id} was deleted when it was discarded.")
    return Repository(state.options.project)


def _applied_so_far(state: RunState) -> str:
    """The snapshot; or the result that a revision began from, if the project now holds it."""
    repository = repository_of(state)
    while state.revises:
        try:
            state = Journal.open(state.revises).state
        except RunError:  # That run is gone.
            break
        if (earlier := best_result(state)) and earlier.id in state.applied:
            since = repository.change(state.snapshot, repository.snapshot().commit)
            if {file.path for file in since.files} & {file.path for file in earlier.change.files}:
                return earlier.change.commit
    return state.snapshot


class Result:
    def __init__(self, journal: Journal, result: ResultState) -> None:
        self._journal, self._state, self._change = journal, journal.state, result.change
        self._result = result
        self.id = result.id
        self.agent = result.agent
        """Who made it. `None` for a combination."""
        self.branch = result.branch
        """In the run's private repository, and in the project's once it is accepted."""
        self.commit = result.change.commit
        self.changed = [file.path for file in result.change.files]

    def __repr__(self) -> str:
        check = CHECK_IN_REPR[self.passed]
        return f"<Result {self.id!r}: {len(self.changed)} file(s) changed{check}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and (self.branch, self.commit) == (
            other.branch,
            other.commit,
        )

    def __hash__(self) -> int:
        return hash((self.branch, self.commit))

    @property
    def passed(self) -> bool | None:
        """The check's verdict. `None` if there is no check, or it has not run on this result."""
        return self._state.passed(self.commit)

    @property
    def check_output(self) -> str | None:
        check = self._state.checks.get(self.commit)
        return check.output if check else None

    @property
    def diff(self) -> str:
        """Against the project as it was when the run began."""
        if not self._change.cut:
            return self._change.diff
        return repository_of(self._state).diff(self._state.snapshot, self.commit)

    @property
    def path(self) -> Path:
        """A folder outside the project, with all the files as this result has them."""
        folder = self._journal.folder / "results" / self.commit[:12]
        repository_of(self._state).checkout(self.commit, folder)
        return folder

    @property
    def files(self) -> dict[str, Path]:
        """The files that it added or changed, and where to read each."""
        folder, changes = self.path, self._change.files
        return {file.path: folder / file.path for file in changes if file.status != "deleted"}

    def apply(self) -> list[str]:
        """Write the changes into the project, all or nothing. Returns the paths that changed."""
        with self._journal.claimed() as state:
            paths = repository_of(state).apply(_applied_so_far(state), self.commit)
            self._journal.append(Applied(result=self.id, files=tuple(paths)))
        return paths

    def open_pr(
        self,
        base: str | None = None,
        *,
        title: str | None = None,
        draft: bool = True,
        remote: str | None = None,
    ) -> str:
        """Push the squad's own changes, and open a pull request for them. Returns its URL.

        The result must be accepted. A revision updates the pull request that it follows.

        Args:
            base: The branch to merge into. By default, the repository's default branch.
            remote: By default, origin.
        """
        from squadlab.run.pull_request import open_pull_request

        with self._journal.claimed() as state:
            return open_pull_request(
                self._journal,
                repository_of(state),
                self._result,
                remote=remote,
                base=base,
                title=title,
                draft=draft,
            )
