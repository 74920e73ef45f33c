"""What agents and models say to each other, in a form that no provider owns."""

from typing import Any, Literal

from pydantic import model_validator

from squadlab.values.value import Record

MAX_NESTING = 64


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

    @model_validator(mode="before")
    @classmethod
    def _within_limits(cls, fields: Any) -> Any:
        """JSON that is nested very deeply could be journaled, but never read back."""
        if isinstance(fields, dict) and _is_too_deep(fields.get("arguments")):
            problem = f"The arguments are nested more than {MAX_NESTING} levels deep."
            return fields | {"arguments": {}, "problem": problem}
        return fields


def _is_too_deep(value: object, depth: int = 1) -> bool:
    if not isinstance(value, dict | list | tuple):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return depth > MAX_NESTING or any(_is_too_deep(one, depth + 1) for one in inner)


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
