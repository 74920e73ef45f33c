"""OpenAI's Responses API, with nothing stored at the vendor."""

import re
from collections.abc import Iterator
from typing import Any

from squadlab.errors import MalformedReplyError, RefusalError, ServerError
from squadlab.providers import failures
from squadlab.providers.request import Request
from squadlab.providers.wire.chat import headers, root
from squadlab.providers.wire.reading import Json, Reader, consistent_usage, count
from squadlab.providers.wire.writing import (
    arguments_text,
    data_url,
    given,
    native_for,
    result_text,
)
from squadlab.values.conversation import AssistantMessage, Message, ToolCall, ToolResult
from squadlab.values.model import ModelSpec
from squadlab.values.usage import Usage

__all__ = ["body", "headers", "path", "reader", "root"]

SMALLEST_LIMIT = 16
_WITHOUT_REASONING = re.compile(r"gpt-[34]")


def path(model: ModelSpec, request: Request) -> str:
    return "/responses"


def body(model: ModelSpec, request: Request) -> Json:
    schema = request.schema and {"name": "reply", "schema": dict(request.schema), "strict": False}
    return given(
        model=model.name,
        instructions=request.system,
        tools=[{"type": "function", **vars(tool), "strict": False} for tool in request.tools],
        input=[item for message in request.messages for item in _items(model, message)],
        stream=request.stream,
        store=False,
        include=None if _WITHOUT_REASONING.match(model.name) else ["reasoning.encrypted_content"],
        max_output_tokens=request.max_tokens and max(request.max_tokens, SMALLEST_LIMIT),
        reasoning=given(effort=request.effort),
        prompt_cache_key=request.cache_key and request.cache_key[-64:],
        text=schema and {"format": {"type": "json_schema", **schema}},
        temperature=request.temperature,
    )


def _items(model: ModelSpec, message: Message) -> Iterator[Json]:
    if isinstance(message, ToolResult):
        yield {"type": "function_call_output", "call_id": message.call_id, "output": _out(message)}
    elif not isinstance(message, AssistantMessage):
        yield {"role": "user", "content": message.text}
    elif native := native_for(model, message):
        yield from native
    else:
        if message.text:
            yield {"role": "assistant", "content": message.text}
        for call in message.tool_calls:
            called = {"call_id": call.id, "name": call.name, "arguments": arguments_text(call)}
            yield {"type": "function_call", **called}


def _out(result: ToolResult) -> str | list[Json]:
    if not result.images:
        return result_text(result)
    images = [{"type": "input_image", "image_url": data_url(image)} for image in result.images]
    return [{"type": "input_text", "text": result_text(result)}, *images]


class ResponsesReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._items: list[Json] = []

    def read_whole(self, reply: Json) -> None:
        if "output" not in reply and not reply.get("error"):
            raise MalformedReplyError("the reply has no output")
        self._end(reply)

    def read_event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            self.text.append(event.get("delta") or "")
        elif kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._end(event["response"])
        elif kind == "error" or event.get("error"):
            self.failure = failures.reported(event.get("error") or event)

    def _end(self, response: Json) -> None:
        self.ended = True
        self._items = max(self._items, response.get("output") or [], key=len)
        self.counts, self.served = response.get("usage"), response.get("model")
        self.service_tier = response.get("service_tier")
        messages = (item for item in self._items if item.get("type") == "message")
        parts = [part for message in messages for part in message.get("content") or ()]
        whole = "".join(part["text"] for part in parts if part.get("type") == "output_text")
        if whole.startswith(streamed := "".join(self.text)):
            self.text.append(whole[len(streamed) :])
        self._judge(response, "".join(part.get("refusal") or "" for part in parts))

    def _judge(self, response: Json, refusal: str) -> None:
        status = response.get("status")
        why_incomplete = (response.get("incomplete_details") or {}).get("reason")
        self.at_limit = status == "incomplete"
        if response.get("error"):
            self.failure = failures.reported(response["error"])
        elif refusal or why_incomplete == "content_filter":
            self.failure = RefusalError(refusal or "a content filter stopped the reply")
        elif status in ("failed", "cancelled", "queued", "in_progress"):
            self.failure = self.failure or ServerError(f"the response is {status}")

    def usage(self) -> Usage | None:
        if not (counts := self.counts) or counts.get("input_tokens") is None:
            return None
        details = counts.get("input_tokens_details")
        reading = count(counts, "input_tokens")
        return consistent_usage(
            reading=reading,
            writing=max(count(counts, "output_tokens"), count(counts, "total_tokens") - reading),
            cached=count(details, "cached_tokens"),
            written=count(details, "cache_write_tokens"),
            reasoning=count(counts.get("output_tokens_details"), "reasoning_tokens"),
        )

    def calls_and_native(self) -> tuple[list[ToolCall], Any]:
        calls: list[ToolCall] = []
        items = list(self._items)
        for item in items:
            if item.get("type") == "function_call":
                id_, arguments = item.get("call_id"), item.get("arguments")
                item["call_id"] = self.add_call(calls, id_, item["name"], arguments)
        while items and items[-1].get("type") == "reasoning":
            items.pop()  # Sent back with nothing after it, it would be rejected.
        return calls, items


reader = ResponsesReader
