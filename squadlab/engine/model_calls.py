"""Gets an agent's next reply: within the budget, journaled, and from a summary if need be."""

import asyncio
import json
import zlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from squadlab.engine import prompts
from squadlab.engine.context import Engine
from squadlab.errors import ContextOverflowError, ProviderError
from squadlab.journal.events import NEARLY_SPENT, CallEnded, CallStarted, Noted, Summarised
from squadlab.journal.state import Conversation
from squadlab.providers import calling, prices
from squadlab.providers.request import Choice, Guidance, Reply, Request
from squadlab.tools.excerpt import ends
from squadlab.values.conversation import AssistantMessage, Message, ToolSpec, UserMessage

# A token is at least one byte. These cover what providers wrap around the text.
_PER_MESSAGE, _PER_IMAGE, _FOR_TOOLS = 20, 8000, 600


class Speaker:
    """The model's side of one turn of a conversation."""

    def __init__(
        self,
        engine: Engine,
        conversation: Conversation,
        tools: Sequence[ToolSpec],
        guide: Callable[[], Awaitable[Guidance]] | None,
    ) -> None:
        self._engine, self._conversation = engine, conversation
        self._agent = engine.agents[conversation.agent]
        self._tools, self._guide = tools, guide
        self._counted: tuple[str, Sequence[Message], int, int] = ("", (), 0, 0)
        """A model, its conversation, how many of the messages it has counted, and their tokens."""

    async def reply(self, choices: Sequence[Choice]) -> Reply:
        try:
            return await self._ask(choices, self._conversation.messages, self._tools)
        except ContextOverflowError:
            if len(self._conversation.messages) == 1:
                raise
        summary = await self._summarise(choices)
        text = prompts.carry_on(self._conversation, summary)
        self._engine.record(Summarised(conversation=self._conversation.id, text=text))
        return await self._ask(choices, self._conversation.messages, self._tools)

    async def _summarise(self, choices: Sequence[Choice]) -> str:
        transcript = prompts.transcript(self._conversation.messages)
        for share in (2, 4, 16):
            text = prompts.summarise(ends(transcript, len(transcript) // share))
            try:
                return (await self._ask(choices, [UserMessage(text=text)], ())).text
            except ContextOverflowError:
                continue
        return ends(transcript, 1000)

    async def _ask(
        self, choices: Sequence[Choice], messages: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> Reply:
        agent = self._agent
        request = Request(
            messages=messages,
            system=self._conversation.system,
            tools=tools,
            max_tokens=agent.max_tokens,
            effort=agent.effort,
            timeout=agent.response_timeout,
            cache_key=f"{self._engine.state.id}:{zlib.crc32(self._conversation.id.encode())}",
            guide=self._guide,
        )
        return await calling.call(choices, request, self._attempt)

    async def _attempt(self, choice: Choice, request: Request) -> Reply:
        engine, model, name = self._engine, choice.model, self._conversation.id
        wanted = request.max_tokens or calling.reply_limit(model, request.effort)
        bound = self._input_bound(model.id, request)
        held = await engine.budget.reserve(partial(prices.ceiling, model), bound, wanted)
        number = len(engine.state.calls)
        try:
            engine.record(
                CallStarted(
                    call=number,
                    conversation=name,
                    model=model.id,
                    requested_model=choice.requested,
                    reason=choice.reason,
                    reserved_tokens=held.tokens,
                    reserved_cost=held.cost,
                )
            )
            engine.journal.streaming[name] = arriving = list[str]()
            request = replace(request, max_tokens=held.reply_tokens, on_text=arriving.append)
            free, lowered = held.cost == 0, held.reply_tokens < wanted
            return await self._send(number, choice, request, free=free, lowered=lowered)
        finally:
            engine.journal.streaming.pop(name, None)
            engine.budget.release(held)

    async def _send(
        self, number: int, choice: Choice, request: Request, *, free: bool, lowered: bool
    ) -> Reply:
        ended = partial(CallEnded, call=number, model=choice.model.id)
        try:
            reply = await calling.send(choice, request)
        except ProviderError as error:
            cost = 0.0 if free and error.cost is None else error.cost
            kind = type(error).__name__
            self._settle(ended(usage=error.usage, cost=cost, error=str(error), error_kind=kind))
            raise
        except asyncio.CancelledError:
            self._settle(ended(cost=0.0 if free else None, error="cancelled"))
            raise
        squeezed = lowered and reply.finish == "length"
        self._settle(
            ended(model=reply.model, usage=reply.usage, cost=reply.cost, squeezed=squeezed)
        )
        if reply.usage:
            tokens = reply.usage.input_tokens + reply.usage.output_tokens
            self._counted = (choice.model.id, request.messages, len(request.messages) + 1, tokens)
        return reply

    def _settle(self, ended: CallEnded) -> None:
        engine, budget = self._engine, self._engine.budget
        engine.record(ended)
        warned = budget.nearly_spent
        budget.charge(engine.state.calls[ended.call])
        if budget.nearly_spent and not warned:
            engine.record(Noted(text=NEARLY_SPENT, warning=True))

    def _input_bound(self, model: str, request: Request) -> int:
        """No fewer tokens than the request has: what the model has counted, plus bytes since."""
        counter, messages, count, tokens = self._counted
        if counter == model and messages is request.messages and len(messages) > count:
            return tokens + _PER_MESSAGE + sum(map(_size, messages[count:]))
        tools = sum(len(tool.__pydantic_serializer__.to_json(tool)) for tool in request.tools)
        schema = len(json.dumps(request.schema)) if request.schema else 0
        fixed = len(request.system.encode()) + schema + (tools and tools + _FOR_TOOLS)
        return fixed + _PER_MESSAGE + sum(map(_size, request.messages))


def _size(message: Message) -> int:
    if isinstance(message, AssistantMessage):
        return _PER_MESSAGE + len(message.model_dump_json().encode())
    images = 0 if isinstance(message, UserMessage) else len(message.images)
    return _PER_MESSAGE * 4 + len(message.text.encode()) + images * _PER_IMAGE
