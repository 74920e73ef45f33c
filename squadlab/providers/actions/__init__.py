"""Tool calls from a model that has none: it picks an action as JSON, and writes code in a fence."""

import dataclasses
import json
import re
import uuid
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from squadlab.errors import ToolError
from squadlab.providers.actions import fences, transcript
from squadlab.providers.actions.menu import choice_among, offered
from squadlab.providers.request import Guidance, Reply, Request
from squadlab.values.conversation import AssistantMessage, Message, ToolCall, UserMessage
from squadlab.values.usage import Usage

CHOICE_TOKENS = 700
PROSE_TOKENS = 400
BODY_TOKENS = 2000

Ask = Callable[[Request], Awaitable[Reply]]


async def act(request: Request, ask: Ask) -> Reply:
    """Answer a request that has tools with one call, by asking at most twice without them."""
    step = _Step(request, await request.guide() if request.guide else Guidance(), ask)
    problem = None
    try:
        await step.decide()
    except ToolError as error:
        problem = str(error)
    call = ToolCall(
        id=f"call_{uuid.uuid4().hex[:12]}",
        name=step.action.name,
        arguments=step.arguments,
        problem=problem,
    )
    return _summed(step.replies, call)


class _Step:
    def __init__(self, request: Request, guidance: Guidance, ask: Ask) -> None:
        self.request, self.guidance, self.ask = request, guidance, ask
        self.actions = offered(request.tools, guidance)
        self.action = self.actions[0]
        self.arguments: dict[str, Any] = {}
        self.replies: list[Reply] = []
        self.direct = guidance.prompt is not None and len(self.actions) == 1
        """The prompt itself asks for what is missing, so the model need not know of actions."""

    async def decide(self) -> None:
        if len(self.actions) > 1 or (self.action.open and not self.direct):
            await self._choose()
        elif self.action.prose:
            self.arguments[self.action.prose] = await self._prose()
        elif self.action.open:
            self.arguments = await self._json(self.action.schema(self.action.open))
        self.arguments = self.action.fixed | self.arguments | self.action.fixed
        if self.action.body and self.action.body not in self.action.fixed:
            self.arguments[self.action.body] = await self._body()

    async def _choose(self) -> None:
        chosen = await self._json(choice_among(self.actions))
        action = next((one for one in self.actions if one.name == chosen.get("name")), None)
        arguments = chosen.get("arguments", {})
        if action is None or not isinstance(arguments, dict):
            names = ", ".join(one.name for one in self.actions)
            raise ToolError(f"That is not an action. {transcript.FORMAT} {names}.")
        self.action, self.arguments = action, arguments

    async def _json(self, schema: dict[str, Any]) -> dict[str, Any]:
        reply = await self._ask(CHOICE_TOKENS, schema=schema, on_text=None)
        if reply.finish == "length":
            raise ToolError("Your answer was cut off, so nothing was done. Keep it shorter.")
        try:
            value = json.loads(reply.text)
        except (ValueError, RecursionError):  # Some servers ignore the schema.
            import json_repair

            try:
                value = json_repair.loads(reply.text)
            except (ValueError, RecursionError):  # Nested too deeply.
                value = None
        if not isinstance(value, dict):
            raise ToolError("Your answer was not a JSON object, so nothing was done.")
        return value

    async def _prose(self) -> str:
        reply = await self._ask(self.guidance.max_tokens or PROSE_TOKENS)
        sentences = re.match(r".*[.!?](?=\s|$)", reply.text, re.DOTALL)
        text = sentences[0] if sentences and reply.finish == "length" else reply.text
        return re.sub(r'^"([^"]*)"$', r"\1", text.strip())

    async def _body(self) -> str:
        nested = fences.may_hold_fences(str(self.arguments.get("path")))
        reply = await self._ask(
            self.guidance.max_tokens or BODY_TOKENS,
            () if self.direct else transcript.body_request(self.action.name, self.arguments),
            pattern=fences.block_pattern(self.guidance.code_pattern),
            stop=() if nested else (fences.CLOSING,),
        )
        body, closed = fences.unfenced(reply.text, nested)
        if reply.finish == "length" and (nested or not closed):
            raise ToolError("The text was cut off, so nothing was written. Write less at once.")
        if self.guidance.fit:
            return self.guidance.fit(body)
        whole_lines = str(self.arguments.get("old", "\n")).endswith("\n")
        return body if whole_lines else body.removesuffix("\n")

    async def _ask(self, limit: int, more: Sequence[Message] = (), **fields: Any) -> Reply:
        request, guidance = self.request, self.guidance
        system, messages = request.system, request.messages
        if guidance.prompt is not None:
            system, messages = guidance.system, [UserMessage(text=guidance.prompt)]
        plain = dataclasses.replace(
            request,
            system=system if self.direct else transcript.instructions(system, request.tools),
            messages=transcript.plain([*messages, *more]),
            tools=(),
            guide=None,
            max_tokens=min(limit, request.max_tokens or limit),
            temperature=guidance.temperature,
            **fields,
        )
        self.replies.append(await self.ask(plain))
        return self.replies[-1]


def _summed(replies: Sequence[Reply], call: ToolCall) -> Reply:
    """With no replies the model was not asked, and `model` is empty."""
    usages = [reply.usage for reply in replies if reply.usage]
    costs = [reply.cost for reply in replies if reply.cost is not None]
    usage = Usage(
        **{name: sum(getattr(one, name) for one in usages) for name in Usage.model_fields}
    )
    return Reply(
        AssistantMessage(tool_calls=(call,)),
        model=replies[-1].model if replies else "",
        usage=usage if len(usages) == len(replies) else None,
        cost=sum(costs, 0.0) if len(costs) == len(replies) else None,
    )
