"""Writes what a coding agent says and does into the journal, as a built-in agent's would be."""

import asyncio
from typing import TYPE_CHECKING, Any

from squadlab.connect.agents.updates import Act
from squadlab.engine import prompts
from squadlab.engine.coding.permissions import is_ours
from squadlab.journal.events import Prompted, Replied, ToolEnded, ToolStarted
from squadlab.journal.state import LEAD
from squadlab.values.conversation import AssistantMessage, ToolCall, ToolResult

if TYPE_CHECKING:
    from squadlab.engine.turn import Turn

_UNFINISHED = "The turn ended during this call. It may or may not have taken effect."
_CARRY_ON = "Carry on without it. If you have finished, give your whole final reply again."
_END_NOW = "\nEnd your turn now, without waiting or using another tool."


class Minutes:
    """A conversation has one open tool call at a time, and an agent may have several.

    So its own acts are written down when they end, with the times at which they began.
    """

    def __init__(self, turn: "Turn") -> None:
        self._turn, self._conversation, self._record = turn, turn.conversation, turn.engine.record
        self._words: list[str] = []
        self._open: dict[str, Act] = {}
        self._written: set[str] = set()
        self._lead_ins: dict[str, str] = {}
        self._serving = asyncio.Lock()
        self._calls: set[asyncio.Task[ToolResult]] = set()
        self._closed = False
        self._refusal = ""
        """Why it was refused, if it has begun nothing since."""
        self.live: list[str] = []
        """What views show as it arrives."""

    def said(self, text: str) -> None:
        self._words.append(text)
        self.live.append(text)

    def acted(self, act: Act) -> None:
        if act.id not in self._open and act.id not in self._written:
            self._open[act.id], self._refusal = act, ""
            if not is_ours(act, self._turn):
                self._lead_ins[act.id] = self._take_words()
            self.live.append(f"\n[{act.title}]\n")
        self._write_ended()

    def refused(self, act: Act, why: str) -> None:
        act.status, act.output = "failed", f"Refused. {why}"
        self.acted(act)
        self._refusal = f"This was refused: {act.title}\n{why}"

    def nudge(self) -> str | None:
        """What to tell an agent that stopped at a refusal, as several take one for a "stop"."""
        conversation = self._conversation
        if not self._refusal or conversation.final or conversation.pending:
            return None
        news = prompts.said(self._turn.engine.state) if conversation.id == LEAD else ""
        text, self._refusal = f"{self._refusal}\n{_CARRY_ON}\n\n{news}".strip(), ""
        self._say(self._take_words())
        self._record(Prompted(conversation=conversation.id, text=text))
        return text

    async def serve(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        """Use one of squadlab's tools. It runs to its end even if the agent stops waiting."""
        call = asyncio.create_task(self._use(name, arguments))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return await asyncio.shield(call)

    async def close(self, finished: bool) -> None:
        """Unless the agent has `finished`, its turn stays open for a resumed run."""
        self._closed = True
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        if self._conversation.pending:
            self._end(self._conversation.pending[0], _UNFINISHED, failed=True)
        for act in self._open.values():
            if not act.over:
                act.status, act.output = "failed", _UNFINISHED
        self._write_ended()
        if finished and ((words := self._take_words()) or self._conversation.active):
            self._say(words)

    async def _use(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        async with self._serving:
            if self._closed:
                raise asyncio.CancelledError
            call = self._announce(self._take_words(), name, arguments)
            await self._turn.use(call)
            result = self._conversation.messages[-1]
            assert isinstance(result, ToolResult)
            self._write_ended()
        if self._conversation.final is call:
            return result.model_copy(update={"text": result.text + _END_NOW})
        return result

    def _write_ended(self) -> None:
        for act in [act for act in self._open.values() if act.over]:
            if self._conversation.pending:
                return
            self._written.add(self._open.pop(act.id).id)
            words = self._lead_ins.pop(act.id, "")
            if is_ours(act, self._turn):
                self._words.insert(0, words)
            else:
                # Named by its kind: a resumed run would replay a call named like our file tools.
                call = self._announce(words, act.kind, {"title": act.title} | act.arguments)
                self._end(call, act.output, act.status == "failed", at=act.started)

    def _announce(self, words: str, name: str, arguments: dict[str, Any]) -> ToolCall:
        self._say(
            words, ToolCall(id=f"act_{self._conversation.results}", name=name, arguments=arguments)
        )
        return self._conversation.pending[0]

    def _say(self, words: str, *calls: ToolCall) -> None:
        message = AssistantMessage(text=words, tool_calls=calls)
        self._record(Replied(conversation=self._conversation.id, message=message))

    def _end(self, call: ToolCall, output: str, failed: bool, **when: float) -> None:
        name = self._conversation.id
        if not self._conversation.running:
            self._record(ToolStarted(conversation=name, call_id=call.id, **when))
        self._record(ToolEnded(conversation=name, result=self._turn.result(call, output, failed)))

    def _take_words(self) -> str:
        words, self._words = "".join(self._words).strip(), []
        return words
