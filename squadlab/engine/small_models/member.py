"""What a member does next: repair a function if a failing test points at one, else its errand."""

from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from squadlab.engine.small_models import repair
from squadlab.engine.small_models.errands import Errand
from squadlab.engine.small_models.functions import Module
from squadlab.engine.small_models.suspects import Case, investigate
from squadlab.engine.small_models.tracebacks import Failure, failures
from squadlab.errors import WorkspaceError
from squadlab.journal.state import TaskState
from squadlab.providers.actions.fences import fenced
from squadlab.providers.request import Guidance
from squadlab.tools.excerpt import ends
from squadlab.values.conversation import AssistantMessage

if TYPE_CHECKING:
    from squadlab.engine.turn import Turn


class Member:
    def __init__(self, turn: "Turn", task: TaskState, files: Sequence[str]) -> None:
        self.turn, self.task, self.files = turn, task, files
        self.state, self.repository = turn.engine.state, turn.engine.site.repository
        said = [one for one in turn.conversation.messages if isinstance(one, AssistantMessage)]
        self.calls = [call for message in said for call in message.tool_calls]
        self.failing = self.state.passed(turn.desk.commit) is False

    def next_step(self) -> Guidance:
        commit = self.turn.desk.commit
        if self.failing and "write_file" in self.turn.tools:
            for start in dict.fromkeys([self._best_commit(), commit]):
                if case := self._case(start):
                    return self._repairing(case, start)
        read = partial(self._read, commit)
        failure = next(iter(self._failures(commit)), None)
        return Errand(self.turn, self.task, self.files, self.calls, failure, read).next_step()

    def _best_commit(self) -> str:
        """A try is built on only if it fixed some tests and broke none."""
        checks = list(self.state.checks.items())
        own = [commit for commit, check in checks if check.subject == self.task.task.id]
        commits = [one for one in (self.task.base, *own) if one and self._failures(one)]
        best = commits[0] if commits else self.turn.desk.commit
        for commit in commits[1:]:
            if {f.test for f in self._failures(commit)} < {f.test for f in self._failures(best)}:
                best = commit
        return best

    def _failures(self, commit: str) -> list[Failure]:
        failed = self.state.passed(commit) is False
        return failures(self.state.checks[commit].output, self.files) if failed else []

    def _case(self, commit: str) -> Case | None:
        read = cache(lambda path: Module(path, self._read(commit, path)))
        found = [investigate(one, self.files, read) for one in self._failures(commit)[:10]]
        cases = [case for case in found if case]
        named = (case for case in cases if case.suspects[0].name in self.task.task.text)
        return next(named, cases[0] if cases else None)

    def _repairing(self, case: Case, start: str) -> Guidance:
        written = {call.arguments.get("path") for call in self.task.unsaved}
        if not written and self.turn.conversation.tool_rounds < repair.TRIES_A_ROUND:
            writes = [call for call in self.calls if call.name == "write_file"]
            tried = [call.arguments.get("content", "") for call in writes]
            return repair.attempt(case, len(writes), self._goal(), tried)
        if written and self.turn.conversation.tool_rounds <= repair.TRIES_A_ROUND:
            for file in self.repository.change(start, self.turn.desk.commit).files:
                if file.path not in written and (text := self._read(start, file.path)):
                    return Guidance({"write_file": {"path": [file.path], "content": [text]}})
        return self._reporting(start)

    def _goal(self) -> str:
        """A small lead's guess at the cause misleads, so only the user's words are passed on."""
        words = [self.state.options.objective]
        return ends("\n".join(words + [self.task.task.text] * bool(self.state.options.plan)), 1000)

    def _reporting(self, start: str) -> Guidance:
        """Asked what a diff changes, a small model makes things up. It can describe code."""
        if not self.task.unsaved:
            return Guidance({"mark_done": {"report": ["No new version was found."]}})
        written = self.task.unsaved[0].arguments
        before = self._read(start, written["path"])
        known = {one.text for one in Module("", before).functions}
        after = Module("", written.get("content", "")).functions
        code = "\n\n".join(one.text for one in after if one.text not in known)
        prompt = f"{fenced(ends(code, 3000), '.py')}\nSay in one sentence what this function does."
        return Guidance({"mark_done": {"report": []}}, prompt=prompt, max_tokens=80)

    def _read(self, commit: str, path: str) -> str:
        """Empty for a file that is missing or not UTF-8, which is then left alone."""
        try:
            text = self.repository.read(commit, path).decode("utf-8-sig")
            return self.turn.engine.site.mask(text.replace("\r\n", "\n"))
        except (WorkspaceError, UnicodeError):
            return ""
