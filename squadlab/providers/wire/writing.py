"""What the protocols' requests have in common."""

import json
from collections.abc import Iterable
from typing import Any

from squadlab.providers.wire.reading import Json
from squadlab.values.conversation import AssistantMessage, Image, ToolCall, ToolResult
from squadlab.values.model import ModelSpec

_encode = json.JSONEncoder(ensure_ascii=False).encode


def given(**fields: Any) -> Json:
    """The fields that have a value. Servers reject a null where they would accept an absence."""
    return {name: value for name, value in fields.items() if value or value == 0}


def native_for(model: ModelSpec, message: AssistantMessage) -> Any:
    """Signed or encrypted data is valid only for the model that made it."""
    return message.native.data if message.native and message.native.model == model.id else None


def arguments_text(call: ToolCall) -> str:
    return _encode(call.arguments)


def result_text(result: ToolResult) -> str:
    """For protocols that have no flag for a failed call."""
    unmarked = result.is_error and not result.text.startswith("Error")
    return f"Error: {result.text}" if unmarked else result.text


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"


def alternating(turns: Iterable[tuple[str, list[Json]]], field: str) -> list[Json]:
    """Joins neighbours of one role, and leaves out empty turns."""
    joined: list[Json] = []
    for role, parts in turns:
        if joined and joined[-1]["role"] == role:
            joined[-1][field] += parts
        elif parts:
            joined.append({"role": role, field: list(parts)})
    return joined
