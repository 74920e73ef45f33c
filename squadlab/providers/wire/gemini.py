"""Google's generateContent API."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from urllib.parse import quote

from squadlab.errors import MalformedReplyError, RefusalError
from squadlab.providers import failures
from squadlab.providers.endpoints import Endpoint
from squadlab.providers.request import Request
from squadlab.providers.wire.reading import Json, Reader, consistent_usage, count
from squadlab.providers.wire.writing import alternating, given, native_for
from squadlab.values.conversation import AssistantMessage, ToolCall, ToolResult, ToolSpec
from squadlab.values.model import ModelSpec
from squadlab.values.usage import Usage

UNSIGNED = "skip_thought_signature_validator"
"""Stands in for the signature of a call that another model made."""
THINKING_BUDGETS = {"none": 0, "minimal": 512, "low": 2048, "medium": 8192}
THINKING_LEVELS = {"none": "MINIMAL", "max": "XHIGH"}

_FUMBLED = re.compile(r"MALFORMED|TOOL_CALL|SIGNATURE|OTHER")


def root(provider: str, base_path: str) -> str:
    return base_path if re.search(r"/v1\w*(/|$)", base_path) else f"{base_path}/v1beta"


def path(model: ModelSpec, request: Request) -> str:
    method = "streamGenerateContent?alt=sse" if request.stream else "generateContent"
    return f"/models/{quote(model.name.removeprefix('models/'), safe='')}:{method}"


def headers(endpoint: Endpoint) -> dict[str, str]:
    return given(**{"x-goog-api-key": endpoint.key})


def body(model: ModelSpec, request: Request) -> Json:
    return given(
        systemInstruction=request.system and {"parts": [{"text": request.system}]},
        tools=request.tools and [{"functionDeclarations": [*map(_declaration, request.tools)]}],
        contents=alternating(_turns(model, request), "parts"),
        generationConfig=given(
            maxOutputTokens=request.max_tokens,
            thinkingConfig=request.effort and _thinking(model, request.effort),
            responseMimeType=request.schema and "application/json",
            responseJsonSchema=request.schema and dict(request.schema),
            temperature=request.temperature,
            stopSequences=list(request.stop),
        ),
    )


def _declaration(tool: ToolSpec) -> Json:
    return given(name=tool.name, description=tool.description, parametersJsonSchema=tool.parameters)


def _thinking(model: ModelSpec, effort: str) -> Json:
    if model.name.startswith("gemini-2"):
        return {"thinkingBudget": THINKING_BUDGETS.get(effort, 24_576)}
    return {"thinkingLevel": THINKING_LEVELS.get(effort, effort.upper())}


def _turns(model: ModelSpec, request: Request) -> Iterator[tuple[str, list[Json]]]:
    own_ids: set[str | None] = set()
    for _, neighbours in groupby(request.messages, type):
        images: list[Json] = []
        for message in neighbours:
            if isinstance(message, AssistantMessage):
                parts = native_for(model, message) or _unsigned(message)
                own_ids = {part.get("functionCall", {}).get("id") for part in parts}
                yield "model", parts
            elif isinstance(message, ToolResult):
                yield "user", [_response(message, message.call_id in own_ids)]
                images += [{"mimeType": i.media_type, "data": i.base64} for i in message.images]
            else:
                yield "user", [{"text": message.text}]
        yield "user", [{"inlineData": image} for image in images]


def _unsigned(message: AssistantMessage) -> list[Json]:
    calls = [{"name": call.name, "args": call.arguments} for call in message.tool_calls]
    parts: list[Json] = [{"functionCall": call, "thoughtSignature": UNSIGNED} for call in calls]
    return [{"text": message.text}, *parts] if message.text else parts


def _response(result: ToolResult, has_own_id: bool) -> Json:
    response = {"error" if result.is_error else "output": result.text}
    id_ = result.call_id if has_own_id else None
    return {"functionResponse": given(name=result.name, id=id_, response=response)}


class GeminiReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._parts: list[Json] = []
        self._counts_so_far: Json | None = None

    def read_whole(self, reply: Json) -> None:
        self.read_event(reply)
        if not (self.ended or self.failure or reply.get("candidates")):
            raise MalformedReplyError("the reply has no candidates")
        self.ended, self.counts = True, self._counts_so_far

    def read_event(self, event: Json) -> None:
        self.served = event.get("modelVersion") or self.served
        if "promptTokenCount" in (event.get("usageMetadata") or ()):
            self._counts_so_far = event["usageMetadata"]
        for candidate in (event.get("candidates") or ())[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._add(part)
            if reason := candidate.get("finishReason"):
                self._end(reason, candidate.get("finishMessage"))
        if reason := (event.get("promptFeedback") or {}).get("blockReason"):
            self.ended, self.failure = True, RefusalError(f"the prompt was blocked: {reason}")
        if event.get("error"):
            self.failure = failures.reported(event["error"])
        if self.ended:
            self.counts = self._counts_so_far

    def _add(self, part: Json) -> None:
        if part.get("text") and not part.get("thought"):
            self.text.append(part["text"])
        if part.keys() != {"text"}:
            self._parts.append(part)
        elif self._parts and self._parts[-1].keys() == {"text"}:
            self._parts[-1]["text"] += part["text"]
        elif part["text"]:
            self._parts.append(part)

    def _end(self, reason: str, message: str | None) -> None:
        self.ended, self.at_limit = True, reason == "MAX_TOKENS"
        if reason not in ("STOP", "MAX_TOKENS", "FINISH_REASON_UNSPECIFIED"):
            kind = MalformedReplyError if _FUMBLED.search(reason) else RefusalError
            self.failure = kind(f"the reply ended in {reason}. {message or ''}")

    def usage(self) -> Usage | None:
        if not (counts := self.counts):
            return None
        thoughts = count(counts, "thoughtsTokenCount")
        return consistent_usage(
            reading=count(counts, "promptTokenCount") + count(counts, "toolUsePromptTokenCount"),
            writing=count(counts, "candidatesTokenCount") + thoughts,
            cached=count(counts, "cachedContentTokenCount"),
            reasoning=thoughts,
        )

    def calls_and_native(self) -> tuple[list[ToolCall], Any]:
        calls: list[ToolCall] = []
        for part in self._parts:
            if call := part.get("functionCall"):
                self.add_call(calls, call.get("id"), call["name"], call.get("args"))
        signed = any("thoughtSignature" in part for part in self._parts)
        return calls, self._parts if signed or calls else None


reader = GeminiReader
