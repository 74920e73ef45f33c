"""A task that is no repair: answer a question, write a named file, or find one's own way.

In a conversation a small model tends to copy the last file that it read. So it gets one only
where the task's words do not say what to read and what to write.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from squadlab.engine.small_models.functions import Module, extended
from squadlab.engine.small_models.tracebacks import Failure
from squadlab.engine.small_models.tries import RETRY_TEMPERATURE, TRIES_A_ROUND
from squadlab.journal.outcome import is_test_file
from squadlab.journal.state import TaskState
from squadlab.providers.actions.fences import fenced
from squadlab.providers.request import Guidance
from squadlab.tools.excerpt import ends

if TYPE_CHECKING:
    from squadlab.engine.turn import Turn

MAX_SHOWN = 8000
MAX_PATHS = 300
FREE_STEPS = 10
_FILE_NAME = re.compile(
    r"(?<![\w./-])\w[\w./-]*\.(?:py|md|rst|txt|csv|json|toml|ya?ml|html|css|[jt]s|sh|sql)\b(?!\()"
)
_QUESTION = re.compile(
    r"(what|why|how|which|who|where|when|is|are|does|do|explain|describe|summari[sz]e|review)\b",
    re.IGNORECASE,
)

Choices = dict[str, dict[str, Sequence[str]]]


@dataclass
class Errand:
    turn: "Turn"
    task: TaskState
    files: Sequence[str]
    failure: Failure | None
    read: Callable[[str], str]

    def next_step(self) -> Guidance:
        if not self._may_write:
            return self._answering() if self._named else self._roaming()
        if not self._targets:
            return self._roaming()
        left = [path for path in self._targets if path not in self._written]
        if left and self.turn.conversation.tool_rounds < TRIES_A_ROUND + len(self._written):
            return self._writing(left[0])
        report = f"Wrote {', '.join(self._written)}." if self._written else "Nothing was written."
        return Guidance({"mark_done": {"report": [report]}})

    @cached_property
    def _named(self) -> list[str]:
        objective = self.turn.engine.state.options.objective
        names = _FILE_NAME.findall(self.task.task.text) or _FILE_NAME.findall(objective)
        return list(dict.fromkeys(map(self._resolved, names)))

    def _resolved(self, name: str) -> str:
        matches = [path for path in self.files if f"/{path}".endswith(f"/{name}")]
        return min(matches, key=len, default=name)

    @cached_property
    def _written(self) -> list[str]:
        return [str(call.arguments.get("path")) for call in self.task.unsaved]

    @cached_property
    def _new(self) -> list[str]:
        """The named files that did not exist when the task began."""
        result = self.turn.engine.state.results.get(self.task.task.id)
        added = [one.path for one in result.change.files if one.status == "added"] if result else []
        return [path for path in self._named if path not in self.files or path in added]

    @property
    def _may_write(self) -> bool:
        only_asks = _QUESTION.match(self.task.task.text) and not (self._new or self.failure)
        return "write_file" in self.turn.tools and not only_asks

    @cached_property
    def _targets(self) -> list[str]:
        sources = [path for path in self._named if not is_test_file(path)]
        one_module = len(sources) == 1 and sources[0].endswith(".py")
        return self._new or (sources if one_module else [])

    @property
    def _temperature(self) -> float:
        failed_steps = self.turn.conversation.tool_rounds > len(self._written) and self._targets
        retrying = self.task.setbacks or self.turn.conversation.repeats or failed_steps
        return RETRY_TEMPERATURE if retrying else 0.0

    def _answering(self) -> Guidance:
        prompt = f"{self._shown(self._named)}{self.task.task.text}"
        return Guidance({"mark_done": {"report": []}}, self._temperature, prompt)

    def _writing(self, path: str) -> Guidance:
        module = Module(path, self.read(path))
        extends = path not in self._new and module.tree.body
        traced = [name for name, _ in self.failure.frames] if self.failure else []
        others = [name for name in (*traced[:1], *self._named) if name != path]
        sent_back = [review.feedback for review in self.task.reviews if review.approved is False]
        lines = [
            self.task.task.text,
            self.failure and f"A test fails: {self.failure.error}",
            sent_back and f"A reviewer asks for this: {sent_back[-1]}",
            f"Write only the new or changed functions of {path}." if extends else f"Write {path}.",
        ]
        return Guidance(
            {"write_file": {"path": [path]}},
            self._temperature,
            self._shown([*others, path]) + "\n".join(str(line) for line in lines if line),
            max_tokens=800,
            fit=partial(extended, module) if extends else None,
        )

    def _shown(self, paths: Sequence[str]) -> str:
        present = [path for path in dict.fromkeys(paths) if path in self.files][-4:]
        texts = {path: ends(self.read(path), MAX_SHOWN // len(present)) for path in present}
        return "".join(f"{path}:\n{fenced(text, path)}\n\n" for path, text in texts.items())

    def _roaming(self) -> Guidance:
        turn, choices = self.turn, Choices()
        if turn.conversation.tool_rounds < min(FREE_STEPS, turn.agent.max_tool_rounds):
            choices = self._readable() | (self._writable() if self._may_write else {})
        choices = {name: values for name, values in choices.items() if name in turn.tools}
        if self._written or not (self.failure and self._may_write and choices):
            choices["mark_done"] = {"report": []}
        return Guidance(choices, self._temperature)

    def _readable(self) -> Choices:
        seen = {call.arguments.get("path") for call in self.turn.conversation.tool_calls}
        unread = [path for path in self.files if path not in seen]
        if len(unread) > MAX_PATHS:
            return {"read_file": {"path": []}, "search": {"pattern": []}}
        return {"read_file": {"path": unread}} if unread else {}

    def _writable(self) -> Choices:
        """Left free, a small model invents paths, edits the test, and writes a file for ever."""
        if not self.files:
            return {} if self._written else {"write_file": {"path": []}}
        read = {
            call.arguments.get("path")
            for call in self.turn.conversation.tool_calls
            if call.name == "read_file"
        }
        paths = [path for path in self.files if path in read and path not in self._written]
        paths = [path for path in paths if not (self.failure and is_test_file(path))]
        return {"write_file": {"path": paths}} if paths else {}
