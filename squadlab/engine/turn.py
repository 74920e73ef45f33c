"""The agent loop: call the model, run its tools, repeat until it has had its say."""

import asyncio
import errno
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import TypeVar

from squadlab.background import in_thread
from squadlab.engine import prompts
from squadlab.engine.context import Engine
from squadlab.engine.model_calls import Speaker
from squadlab.errors import GaveUpError, InvalidValueError, ToolError
from squadlab.journal.events import Noted, Replied, Stuck, ToolEnded, ToolStarted
from squadlab.providers.request import Choice, Guidance
from squadlab.tools.desk import Desk
from squadlab.tools.excerpt import shorten
from squadlab.tools.tool import Tool
from squadlab.values.conversation import AssistantMessage, Image, ToolCall, ToolResult
from squadlab.values.model import ModelSpec

T = TypeVar("T")

TIME_LIMIT, LOCAL_TIME_LIMIT = 1800, 4 * 3600
STUCK_AFTER_REPEATS = 2
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_REPEATING = (
    "\n[You keep making this call, with this result. Unless you are waiting, change course.]"
)
_INTERRUPTED = "The run was interrupted during this call. It may or may not have taken effect."


def time_limit(model: ModelSpec) -> float:
    """The default for `task_timeout`."""
    return LOCAL_TIME_LIMIT if model.provider in ("local", "ollama", "compatible") else TIME_LIMIT


class Turn:
    """One agent's turn in a conversation. It goes on from wherever the journal says it is."""

    def __init__(
        self,
        engine: Engine,
        conversation: str,
        desk: Desk,
        tools: Mapping[str, Tool],
        after_command: Callable[[], Awaitable[object]] | None = None,
    ) -> None:
        self.engine, self.desk, self.tools = engine, desk, tools
        self.conversation = engine.state.conversations[conversation]
        self.agent = engine.agents[self.conversation.agent]
        self.task = engine.state.tasks[self.conversation.task] if self.conversation.task else None
        if self.agent.mcp and self.conversation.purpose != "directions":
            self.tools = {**tools, **engine.served[self.agent.name]}
        self._after_command = after_command
        self._clock = asyncio.timeout(None)
        self._waits, self._time_left = 0, 0.0
        under_way = bool(engine.baseline and not engine.baseline.done())
        self._lacks_baseline = under_way and self.conversation.purpose != "directions"

    @property
    def step(self) -> int:
        """How many failures count towards escalation."""
        return self.engine.state.failed_rounds + (self.task.setbacks if self.task else 0)

    async def take(self) -> str:
        """What the agent says at the end."""
        limit = self.agent.task_timeout or self._usual_time_limit()
        if self.engine.baseline and self.engine.baseline.done():
            self.engine.baseline.result()
        try:
            async with asyncio.timeout(limit) as self._clock:
                await (self._hand_over() if self.agent.agent else self._loop())
        except TimeoutError:
            raise GaveUpError(f"{self.agent.name} passed task_timeout={limit:g} seconds.") from None
        if self._lacks_baseline:
            await self.engine.await_baseline()
        return self._last_words()

    async def ask(self, question: str, options: Sequence[str]) -> str | None:
        name = self.conversation.id
        key = f"{name}:{self.conversation.results}"
        return await self.untimed(
            self.engine.questions.ask(key, "question", question, options, name)
        )

    async def _loop(self) -> None:
        conversation = self.conversation
        specs = [tool.spec for tool in self.tools.values()]
        speaker = Speaker(self.engine, conversation, specs, self._guide)
        while conversation.active:
            if conversation.pending:
                await self.use(conversation.pending[0])
            else:
                await self._hear(speaker)

    async def _guide(self) -> Guidance:
        from squadlab.engine.small_models import guide

        await self.untimed(self.engine.await_baseline())  # It steers by the failing tests.
        return await guide(self)

    async def _hand_over(self) -> None:
        await in_thread(import_module, "squadlab.engine.coding.sitting")  # It takes a second.
        from squadlab.engine.coding.sitting import Sitting

        while self.conversation.pending:
            await self.use(self.conversation.pending[0])
        if self.conversation.active:
            await Sitting(self).hold()

    async def _hear(self, speaker: Speaker) -> None:
        name, rounds = self.agent.name, self.agent.max_tool_rounds
        reply = await speaker.reply(self.choices())
        # Saying that it is done is not a round of tools, though a refused try at that is.
        allowed = rounds + all(map(self._is_final, reply.tool_calls))
        if reply.tool_calls and self.conversation.tool_rounds >= allowed:
            raise GaveUpError(f"{name} used all its tool rounds (max_tool_rounds={rounds}).")
        if reply.finish == "length" and not reply.tool_calls:
            cut = f"A reply of {name} was cut off at its token limit. Raise its max_tokens."
            if not reply.text.strip():
                raise GaveUpError(cut)
            self.engine.record(Noted(text=cut, warning=True))
        self.engine.record(Replied(conversation=self.conversation.id, message=reply.message))

    async def use(self, call: ToolCall) -> None:
        engine, conversation = self.engine, self.conversation
        interrupted, news = conversation.running is not None, await self._news_of_baseline()
        try:
            tool = self._tool(call, interrupted)
            arguments = tool.arguments(call)
            await self._get_approval(tool, arguments)
            self._begin(call)
            output, failed = await tool.action(self, **arguments), False
        except (ToolError, InvalidValueError, UnicodeError) as error:
            output, failed = str(error), True
        except OSError as error:
            if error.errno in DISK_FULL:  # No agent can mend that, so the run fails.
                raise
            output, failed = f"{call.name} failed: {error.strerror or error}", True
        self._begin(call)
        if call.name in ("run_command", "stop_process") and self._after_command:
            await self._after_command()
            output = f"{output}{self.desk.news_of_losses()}"
        result, final = self.result(call, output, failed), not failed and self._is_final(call)
        if news:
            result = result.model_copy(update={"text": f"{result.text}\n\n[{news}]"})
        engine.record(ToolEnded(conversation=conversation.id, result=result, final=final))
        if conversation.repeats == STUCK_AFTER_REPEATS:
            why = f"it repeats {call.name}"
            engine.record(Stuck(conversation=conversation.id, why=why, warning=_REPEATING))

    async def _news_of_baseline(self) -> str:
        """What the opening lacked, because the first call did not wait for it."""
        if not self._lacks_baseline:
            return ""
        self._lacks_baseline, state = False, self.engine.state
        await self.untimed(self.engine.await_baseline())
        report = prompts.check_report(state, state.head, prompts.BASELINE_OUTPUT)
        return report and f"Before any work: {report}"

    def _tool(self, call: ToolCall, interrupted: bool) -> Tool:
        if call.name not in self.tools:
            raise ToolError(f"You have no tool {call.name}. Yours: {', '.join(self.tools)}")
        if interrupted and not self.tools[call.name].repeatable:
            raise ToolError(_INTERRUPTED)
        return self.tools[call.name]

    def _begin(self, call: ToolCall) -> None:
        if not self.conversation.running:
            self.engine.record(ToolStarted(conversation=self.conversation.id, call_id=call.id))

    async def _get_approval(self, tool: Tool, arguments: Mapping[str, object]) -> None:
        if tool.needs_approval and self.engine.state.team.approvals == "ask":
            shown = arguments.get("command") or json.dumps(arguments, ensure_ascii=False)
            text = f"May {self.conversation.lane} use {tool.name}?\n{shown}"
            asking = self.engine.questions.approve(tool.name, text, self.conversation.id)
            if refusal := await self.untimed(asking):
                raise ToolError(refusal)

    def result(self, call: ToolCall, output: str | Image, failed: bool) -> ToolResult:
        result = partial(ToolResult, call_id=call.id, name=call.name, is_error=failed)
        if isinstance(output, Image):
            return result(text="The image follows.", images=(output,))
        return result(text=shorten(self.engine.journal.mask(output), self.engine.site.outputs))

    async def untimed(self, waiting: Awaitable[T]) -> T:
        """Time spent waiting for the user does not count against the agent."""
        now, deadline = asyncio.get_running_loop().time, self._clock.when()
        if deadline is not None and not self._clock.expired():
            self._time_left = deadline - now()
            self._clock.reschedule(None)
        self._waits += 1  # A coding agent can ask several things at once.
        try:
            return await waiting
        finally:
            self._waits -= 1
            if not self._waits and not self._clock.expired():
                self._clock.reschedule(now() + self._time_left)

    def _is_final(self, call: ToolCall) -> bool:
        return call.name in self.tools and self.tools[call.name].final

    def choices(self) -> tuple[Choice, ...]:
        kind = self.task.task.kind if self.task and self.conversation.purpose == "task" else None
        return self.engine.routes.choices(self.agent, kind, self.step)

    def _usual_time_limit(self) -> float:
        return TIME_LIMIT if self.agent.agent else time_limit(self.choices()[0].model)

    def _last_words(self) -> str:
        final, messages = self.conversation.final, self.conversation.messages
        said = next((m.text for m in reversed(messages) if isinstance(m, AssistantMessage)), "")
        return str((final and final.arguments.get("report")) or said).strip()
