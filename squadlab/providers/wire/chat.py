"""Chat Completions, as OpenRouter, Ollama and other compatible servers speak it."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from squadlab.errors import MalformedReplyError, RefusalError, ServerError
from squadlab.providers import failures, quirks
from squadlab.providers.endpoints import Endpoint
from squadlab.providers.request import Request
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

_AZURE = re.compile(r"https://[^/?]+\.azure(\.com|\.us|\.cn|-api\.net)([:/?]|$)|.*[?&]api-version=")


def root(provider: str, base_path: str) -> str:
    return base_path.removesuffix("/v1") + "/v1" if provider == "ollama" else base_path


def path(model: ModelSpec, request: Request) -> str:
    return "/chat/completions"


def headers(endpoint: Endpoint) -> dict[str, str]:
    if not endpoint.key:
        return {}
    if _AZURE.match(endpoint.url):
        return {"api-key": endpoint.key}
    return {"authorization": f"Bearer {endpoint.key}"}


def body(model: ModelSpec, request: Request) -> Json:
    known = quirks.of(model)
    schema = request.schema and {"name": "reply", "schema": dict(request.schema)}
    must_ask_for_caching = model.id.startswith("openrouter/anthropic/")
    return given(
        model=model.name,
        tools=[{"type": "function", "function": vars(tool)} for tool in request.tools],
        messages=[*_messages(model, request)],
        stream=request.stream,
        stream_options={"include_usage": True} if request.stream and known.stream_options else None,
        reasoning_effort=request.effort,
        response_format=schema and {"type": "json_schema", "json_schema": schema},
        temperature=request.temperature,
        stop=list(request.stop),
        cache_control={"type": "ephemeral"} if must_ask_for_caching else None,
        **{known.limit_field: request.max_tokens},
    )


def _messages(model: ModelSpec, request: Request) -> Iterator[Json]:
    if request.system:
        yield {"role": "system", "content": request.system}
    for _, neighbours in groupby(request.messages, type):
        images: list[Json] = []
        for message in neighbours:
            yield _message(model, message)
            if isinstance(message, ToolResult) and message.images:
                images.append({"type": "text", "text": f"The image from {message.call_id}:"})
                urls = map(data_url, message.images)
                images += [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        if images:  # A tool message holds only text, and nothing may come between two of them.
            yield {"role": "user", "content": images}


def _message(model: ModelSpec, message: Message) -> Json:
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call_id, "content": result_text(message)}
    if not isinstance(message, AssistantMessage):
        return {"role": "user", "content": message.text}
    native = native_for(model, message) or {}
    said = {"role": "assistant", "content": message.text, **native.get("message", {})}
    if model.provider != "ollama":
        said.pop("reasoning", None)  # Elsewhere it is for show, and strict servers reject it.
    if message.tool_calls:
        extras = native.get("calls", {})
        said["tool_calls"] = [_call(call) | extras.get(call.id, {}) for call in message.tool_calls]
    return said


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": arguments_text(call)}
    return {"id": call.id, "type": "function", "function": function}


class ChatReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._calls: list[Json] = []
        self._echo: Json = {}
        self._refusal = ""

    def read_whole(self, reply: Json) -> None:
        choices = reply.get("choices") or ()
        if not choices and not reply.get("error"):
            raise MalformedReplyError("the reply has no choices")
        message = (choices[0].get("message") if choices else None) or {}
        calls = message.get("tool_calls") or ()
        delta = message | {"tool_calls": [call | {"index": n} for n, call in enumerate(calls)]}
        self.read_event(reply | {"choices": [choice | {"delta": delta} for choice in choices[:1]]})
        self.ended = True

    def read_event(self, event: Json) -> None:
        for choice in event.get("choices") or ():
            if delta := choice.get("delta"):
                if len(delta) == 1 and type(text := delta.get("content")) is str:
                    self.text.append(text)
                else:
                    self._read_delta(delta)
                    self.served = event.get("model") or self.served
            if reason := choice.get("finish_reason"):
                self._end(reason, choice.get("error"))
        if counts := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self.counts, self.service_tier = counts, event.get("service_tier")
        if event.get("error"):
            self.failure = failures.reported(event["error"])

    def read_done(self) -> None:
        self.ended = True

    def _read_delta(self, delta: Json) -> None:
        content = delta.get("content")
        if isinstance(content, list):
            self.text += [part["text"] for part in content if part.get("type") == "text"]
        elif content:
            self.text.append(content)
        if refusal := delta.get("refusal"):
            self._refusal += refusal
            self.failure = RefusalError(self._refusal)
        for name in ("reasoning_content", "reasoning"):
            if isinstance(thought := delta.get(name), str):
                self._echo[name] = self._echo.get(name, "") + thought
        for detail in delta.get("reasoning_details") or ():
            _add_detail(self._echo.setdefault("reasoning_details", []), detail)
        if extra := delta.get("extra_content"):
            self._echo["extra_content"] = extra
        for fragment in delta.get("tool_calls") or ():
            self._read_call(fragment)

    def _read_call(self, fragment: Json) -> None:
        call = self._call_of(fragment)
        function = fragment.get("function") or {}
        call["id"] = call["id"] or fragment.get("id")
        call["name"] = call["name"] or function.get("name") or ""
        if isinstance(arguments := function.get("arguments"), str):
            call["arguments"] += arguments
        elif arguments is not None:
            call["arguments"] = arguments
        if extra := fragment.get("extra_content"):
            call["extra"] = {"extra_content": extra}

    def _call_of(self, fragment: Json) -> Json:
        """Some servers send no index, and some the same for all calls: then the id tells."""
        index, id_ = fragment.get("index"), fragment.get("id")
        named = (fragment.get("function") or {}).get("name")
        for call in reversed(self._calls):
            if index is not None and call["index"] != index:
                continue
            if (id_ and id_ == call["id"]) or not named:
                return call
            if index is not None and not (id_ and call["id"]):
                return call
        self._calls.append({"index": index, "id": id_, "name": "", "arguments": ""})
        return self._calls[-1]

    def _end(self, reason: str, error: Any) -> None:
        self.ended = True
        self.at_limit = reason in ("length", "model_length")
        if error:
            self.failure = failures.reported(error)
        elif reason in ("content_filter", "sensitive"):
            self.failure = self.failure or RefusalError("a content filter stopped the reply")
        elif reason in ("error", "network_error", "insufficient_system_resource"):
            self.failure = ServerError(f"the reply ended in {reason!r}")

    def usage(self) -> Usage | None:
        counts = self.counts
        if not counts or counts.get("prompt_tokens") is None:
            return None
        reading, writing = count(counts, "prompt_tokens"), count(counts, "completion_tokens")
        details = counts.get("prompt_tokens_details")
        reasoning = count(counts.get("completion_tokens_details"), "reasoning_tokens")
        # Only the total shows Gemini's and xAI's thoughts, and Mistral's audio.
        unlisted = max(0, count(counts, "total_tokens") - reading - writing)
        audio = unlisted if unlisted == count(details, "audio_tokens") else 0
        cached = ("prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens")
        return consistent_usage(
            reading=reading + audio,
            writing=writing + unlisted - audio,
            cached=count(details, "cached_tokens") or max(count(counts, name) for name in cached),
            written=count(details, "cache_write_tokens"),
            reasoning=reasoning or unlisted - audio,
        )

    def calls_and_native(self) -> tuple[list[ToolCall], Any]:
        calls: list[ToolCall] = []
        extras = {}
        for call in self._calls:
            id_ = self.add_call(calls, call["id"], call["name"], call["arguments"])
            if "extra" in call:
                extras[id_] = call["extra"]
        return calls, given(message=self._echo, calls=extras)


def _add_detail(details: list[Json], piece: Json) -> None:
    """OpenRouter streams a reasoning block in pieces, and wants it back whole."""
    last = details[-1] if details else {}
    same = all(last.get(name) == piece.get(name) for name in ("type", "index"))
    if not (last and same) or "data" in piece or last.get("signature"):
        details.append(dict(piece))
        return
    for name, value in piece.items():
        if value:
            last[name] = (last.get(name) or "") + value if name in ("text", "summary") else value


reader = ChatReader
