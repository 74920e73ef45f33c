"""What agents and models say to each other, in a form that no provider owns."""

from typing import Any, Literal

from squadlab.values.value import Record


class ToolSpec(Record):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema of an object."""


class ToolCall(Record):
    id: str
    name: str
    arguments: dict[str, Any]
    problem: str | None = None
    """Why the call must not be run, such as arguments that were cut off."""


class Image(Record):
    media_type: str
    base64: str


class Native(Record):
    """Reasoning items and signatures, which go back unchanged to the model that made them."""

    model: str
    data: Any


class UserMessage(Record):
    role: Literal["user"] = "user"
    text: str


class AssistantMessage(Record):
    role: Literal["assistant"] = "assistant"
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    native: Native | None = None


class ToolResult(Record):
    role: Literal["tool"] = "tool"
    call_id: str
    name: str
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()


Message = UserMessage | AssistantMessage | ToolResult
