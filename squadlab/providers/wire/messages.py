"""Anthropic's Messages API."""

import re
from typing import Any

from squadlab.errors import ContextOverflowError, MalformedReplyError, ProviderError, RefusalError
from squadlab.providers import failures
from squadlab.providers.endpoints import Endpoint, from_environment
from squadlab.providers.request import Request
from squadlab.providers.wire.reading import Json, Reader, consistent_usage, count
from squadlab.providers.wire.writing import alternating, given, native_for
from squadlab.values.conversation import AssistantMessage, Message, ToolCall, ToolResult
from squadlab.values.model import ModelSpec
from squadlab.values.usage import Usage

VERSION = "2026-10-21"
SMALLEST_BUDGET = 1024
THINKING_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384}

_THINKS_BY_BUDGET = re.compile(r"claude-(3|[a-z]+-4([-.][015])?(-\d{8}|@|$))")
_CACHED = {"type": "ephemeral"}
_FAILURES: dict[str, type[ProviderError]] = {
    "refusal": RefusalError,
    "model_context_window_exceeded": ContextOverflowError,
    "schema_enforcement_failed": MalformedReplyError,
}


def root(provider: str, base_path: str) -> str:
    return base_path.removesuffix("/v1") + "/v1"


def path(model: ModelSpec, request: Request) -> str:
    return "/messages"


def headers(endpoint: Endpoint) -> dict[str, str]:
    version = {"anthropic-version": from_environment("SQUADLAB_ANTHROPIC_VERSION") or VERSION}
    if endpoint.key_variable == "ANTHROPIC_AUTH_TOKEN":
        return version | {"authorization": f"Bearer {endpoint.key}"}
    return version | given(**{"x-api-key": endpoint.key})


def body(model: ModelSpec, request: Request) -> Json:
    """There is no `temperature`: this version of the API rejects it."""
    thinking, effort = _thinking(model, request)
    schema = request.schema and {"type": "json_schema", "schema": dict(request.schema)}
    return given(
        model=model.name,
        tools=[
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ],
        # This mark serves an agent's other tasks; the one below, this conversation's next turn.
        system=request.system
        and [{"type": "text", "text": request.system, "cache_control": _CACHED}],
        messages=alternating((_turn(model, message) for message in request.messages), "content"),
        cache_control=_CACHED,
        max_tokens=request.max_tokens,
        stream=request.stream,
        thinking=thinking,
        output_config=given(effort=effort, format=schema),
        stop_sequences=list(request.stop),
    )


def _thinking(model: ModelSpec, request: Request) -> tuple[Json | None, str | None]:
    if request.effort is None:
        return None, None
    if request.effort == "none":
        return {"type": "disabled"}, None
    if not _THINKS_BY_BUDGET.match(model.name):
        return {"type": "adaptive"}, "low" if request.effort == "minimal" else request.effort
    budget = min(THINKING_BUDGETS.get(request.effort, 32_000), (request.max_tokens or 0) // 2)
    return {"type": "enabled", "budget_tokens": budget} if budget >= SMALLEST_BUDGET else None, None


def _turn(model: ModelSpec, message: Message) -> tuple[str, list[Json]]:
    if isinstance(message, ToolResult):
        return "user", [_result(message)]
    if not isinstance(message, AssistantMessage):
        return "user", _text(message.text)
    calls = [
        {"type": "tool_use", "id": _plain(call.id), "name": call.name, "input": call.arguments}
        for call in message.tool_calls
    ]
    return "assistant", native_for(model, message) or _text(message.text) + calls


def _result(result: ToolResult) -> Json:
    images = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": i.media_type, "data": i.base64},
        }
        for i in result.images
    ]
    return {
        "type": "tool_result",
        "tool_use_id": _plain(result.call_id),
        "content": _text(result.text) + images or _text("(empty)"),
        "is_error": result.is_error,
    }


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _plain(call_id: str) -> str:
    """After a fallback, the conversation holds ids in another provider's alphabet."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call_id)


class MessagesReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, Json] = {}
        self._inputs: dict[int, str] = {}
        self._counts_so_far: Json = {}

    def read_whole(self, reply: Json) -> None:
        if reply.get("error"):
            self.failure = failures.reported(reply["error"])
            return
        for index, block in enumerate(reply["content"] or ()):
            self._start(index, block)
        self._note(reply)
        self._end(reply)

    def read_event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            self._extend(event["index"], event["delta"])
        elif kind == "content_block_start":
            self._start(event["index"], event["content_block"])
        elif kind == "message_start":
            self._note(event["message"])
            for index, block in enumerate(event["message"].get("content") or ()):
                self._start(index, block)
        elif kind in ("message_delta", "message_stop"):
            self._note(event)
            self._end(event.get("delta") or {})
        elif event.get("error"):
            self.failure = failures.reported(event["error"])

    def _start(self, index: int, block: Json) -> None:
        self._blocks[index] = block
        if block["type"] == "text":
            self.text.append(block.get("text") or "")

    def _extend(self, index: int, delta: Json) -> None:
        kind, block = delta.get("type"), self._blocks[index]
        if kind == "input_json_delta":
            self._inputs[index] = self._inputs.get(index, "") + delta["partial_json"]
        elif kind in ("text_delta", "thinking_delta", "signature_delta"):
            field = kind.removesuffix("_delta")
            block[field] = (block.get(field) or "") + delta[field]
            if field == "text":
                self.text.append(delta["text"])

    def _note(self, message: Json) -> None:
        self.served = message.get("model") or self.served
        counts = message.get("usage") or {}
        self._counts_so_far |= {name: value for name, value in counts.items() if value is not None}

    def _end(self, ending: Json) -> None:
        self.ended, self.counts = True, self._counts_so_far
        reason = ending.get("stop_reason")
        self.at_limit = self.at_limit or reason == "max_tokens"
        if reason in _FAILURES:
            why = (ending.get("stop_details") or {}).get("explanation")
            self.failure = _FAILURES[reason](why or f"the reply ended in {reason!r}")

    def usage(self) -> Usage | None:
        if not (counts := self.counts):
            return None
        cached = count(counts, "cache_read_input_tokens")
        written = count(counts, "cache_creation_input_tokens")
        return consistent_usage(
            reading=count(counts, "input_tokens") + cached + written,
            writing=count(counts, "output_tokens"),
            cached=cached,
            written=written,
            hour=count(counts.get("cache_creation"), "ephemeral_1h_input_tokens"),
            reasoning=count(counts.get("output_tokens_details"), "thinking_tokens"),
        )

    def calls_and_native(self) -> tuple[list[ToolCall], Any]:
        calls: list[ToolCall] = []
        echo: list[Json] = []
        signed = False
        for index, block in self._blocks.items():
            if block["type"] == "tool_use":
                id_ = self.add_call(calls, block.get("id"), block["name"], self._input(index))
                echo.append(block | {"id": _plain(id_), "input": calls[-1].arguments})
            elif block["type"] == "text":
                echo += _text(block.get("text") or "")
            elif block["type"] == "redacted_thinking" or block.get("signature"):
                echo.append(block)
                signed = True
        says_something = calls or "".join(self.text).strip()
        return calls, echo if signed and says_something else None

    def _input(self, index: int) -> Any:
        if streamed := self._inputs.get(index):
            return streamed
        # A call that the limit cut short still arrives as an object, with arguments missing.
        cut_short = self.at_limit and index == max(self._blocks)
        return "" if cut_short else self._blocks[index].get("input")


reader = MessagesReader
