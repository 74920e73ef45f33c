"""What a member does next: repair a function if a failing test points at one, else its errand."""

from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from squadlab.engine.small_models.errands import Errand
from squadlab.engine.small_models.functions import Module
from squadlab.engine.small_models.repair import Repair
from squadlab.engine.small_models.suspects import Case, investigate
from squadlab.engine.small_models.tracebacks import Failure, failures
from squadlab.errors import WorkspaceError
from squadlab.journal.state import TaskState
from squadlab.providers.request import Guidance

if TYPE_CHECKING:
    from squadlab.engine.turn import Turn


class Member:
    def __init__(self, turn: "Turn", task: TaskState, files: Sequence[str]) -> None:
        self.turn, self.task, self.files = turn, task, files
        self.state, self.repository = turn.engine.state, turn.engine.site.repository

    def next_step(self) -> Guidance:
        commit = self.turn.desk.commit
        if "write_file" in self.turn.tools:
            for start in self._starts():
                if case := self._case(start):
                    return Repair(
                        self.turn, self.task, case, start, self.files, self._read
                    ).next_step()
        read = partial(self._read, commit)
        failure = next(iter(self._failures(commit)), None)
        return Errand(self.turn, self.task, self.files, failure, read).next_step()

    def _starts(self) -> list[str]:
        """While the check fails: the best commit to build on, then the latest that it judged.

        A try is built on only if it fixed some tests and broke none.
        """
        checks = self.state.checks.items()
        own = [commit for commit, check in checks if check.subject == self.task.task.id]
        commits = [one for one in (self.task.base, *own) if one]
        if not self._failures(commits[-1]):
            return []
        best, *later = filter(self._failures, commits)
        for commit in later:
            if {f.test for f in self._failures(commit)} < {f.test for f in self._failures(best)}:
                best = commit
        return list(dict.fromkeys([best, commits[-1]]))

    def _failures(self, commit: str) -> list[Failure]:
        failed = self.state.passed(commit) is False
        return failures(self.state.checks[commit].output, self.files) if failed else []

    def _case(self, commit: str) -> Case | None:
        read = cache(lambda path: Module(path, self._read(commit, path)))
        found = [investigate(one, self.files, read) for one in self._failures(commit)[:10]]
        cases = [case for case in found if case]
        named = (case for case in cases if case.suspects[0].name in self.task.task.text)
        return next(named, cases[0] if cases else None)

    def _read(self, commit: str, path: str) -> str:
        """Empty for a file that is missing or not UTF-8, which is then left alone."""
        try:
            text = self.repository.read(commit, path).decode("utf-8-sig")
            return self.turn.engine.site.mask(text.replace("\r\n", "\n"))
        except (WorkspaceError, UnicodeError):
            return ""
