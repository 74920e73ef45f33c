"""One round of a repair: try, run the docstring's examples if it has any, and report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from squadlab.engine.small_models import examples, tries
from squadlab.engine.small_models.functions import Function, Module
from squadlab.engine.small_models.suspects import Case
from squadlab.journal.state import TaskState
from squadlab.providers.actions.fences import fenced
from squadlab.providers.request import Guidance
from squadlab.tools.excerpt import ends
from squadlab.values.conversation import ToolCall

if TYPE_CHECKING:
    from squadlab.engine.turn import Turn


@dataclass
class Repair:
    turn: "Turn"
    task: TaskState
    case: Case
    start: str
    """The commit that each try builds on."""
    files: Sequence[str]
    read: Callable[[str, str], str]

    def next_step(self) -> Guidance:
        last = self.turn.conversation.last_use
        if last and last.result and not last.result.is_error:
            if self._is_try(last.call):
                return self._testing() or self._describing(last.call)
            if examples.HOLD in last.result.text.splitlines():
                return _done(f"Wrote `{self._latest.name}`. The examples in its docstring hold.")
        return self._trying() or self._giving_up()

    def _is_try(self, call: ToolCall) -> bool:
        """The other writes put a file back as it was."""
        path, content = call.arguments.get("path", ""), call.arguments.get("content")
        return call.name == "write_file" and content != self.read(self.start, path)

    @cached_property
    def _tries(self) -> list[ToolCall]:
        return list(filter(self._is_try, self.turn.conversation.tool_calls))

    @cached_property
    def _this_round(self) -> list[ToolCall]:
        calls, count = self.turn.conversation.tool_calls, self.turn.conversation.tool_rounds
        return list(filter(self._is_try, calls[len(calls) - count :]))

    @property
    def _latest(self) -> Function:
        return tries.suspect_of(self.case, len(self._tries) - 1)

    @property
    def _may_go_on(self) -> bool:
        return self.turn.conversation.tool_rounds < self.turn.agent.max_tool_rounds

    def _trying(self) -> Guidance | None:
        if len(self._this_round) >= tries.TRIES_A_ROUND or not self._may_go_on:
            return None
        tried = [call.arguments.get("content", "") for call in self._tries]
        path = tries.suspect_of(self.case, len(tried)).module.path
        step = self._undoing(path) or tries.attempt(self.case, len(tried), self._goal(), tried)
        return replace(step, temperature=0.0) if self._model_is_new else step

    @property
    def _model_is_new(self) -> bool:
        """One that takes over has not yet given its likeliest answer."""
        calls, conversation = self.turn.engine.state.calls, self.turn.conversation
        asked = {call.model for call in calls if call.conversation is conversation}
        return self.turn.choices()[0].model.id not in asked

    def _undoing(self, kept: str) -> Guidance | None:
        """Put back another file that an earlier try changed."""
        change = self.turn.engine.site.repository.change(self.start, self.turn.desk.commit)
        written = {kept, *(call.arguments.get("path") for call in self.task.unsaved)}
        for file in change.files:
            if file.path not in written and (text := self.read(self.start, file.path)):
                return Guidance({"write_file": {"path": [file.path], "content": [text]}})
        return None

    def _goal(self) -> str:
        """A small lead's guess at the cause misleads, so only the user's words are passed on."""
        options = self.turn.engine.state.options
        return ends(
            "\n".join([options.objective] + [self.task.task.text] * bool(options.plan)), 1000
        )

    def _testing(self) -> Guidance | None:
        unasked = self.turn.engine.state.team.approvals != "ask"
        may_run = "run_command" in self.turn.tools and unasked and self._may_go_on
        command = may_run and examples.command(self._latest, self.files)
        return Guidance({"run_command": {"command": [command]}}) if command else None

    def _describing(self, write: ToolCall) -> Guidance:
        """Asked what a diff changes, a small model makes things up. It can describe code."""
        before = Module("", self.read(self.start, write.arguments["path"])).functions
        after = Module("", write.arguments["content"]).functions
        known = {one.text for one in before}
        code = "\n\n".join(one.text for one in after if one.text not in known)
        prompt = f"{fenced(ends(code, 3000), '.py')}\nSay in one sentence what this function does."
        return Guidance({"mark_done": {"report": []}}, prompt=prompt, max_tokens=80)

    def _giving_up(self) -> Guidance:
        if all(call.problem for call in self._this_round):
            return _done("No new version was found.")
        return _done("Wrote a new version, but the examples in its docstring do not hold.")


def _done(report: str) -> Guidance:
    return Guidance({"mark_done": {"report": [report]}})
