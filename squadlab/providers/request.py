"""What goes to a model and what comes back, whatever the protocol."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from squadlab.values.conversation import AssistantMessage, Message, ToolCall, ToolSpec
from squadlab.values.model import Effort, ModelSpec
from squadlab.values.usage import Usage


@dataclass(frozen=True, slots=True)
class Guidance:
    """Narrows what a model without native tool calls may do next."""

    choices: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    """The tools that make sense now, and for some of their arguments the values that do.

    An argument with no values is free. Naming any argument drops the optional ones not named.
    """
    temperature: float = 0.0
    prompt: str | None = None
    """All that the model needs for this step. It stands in for the conversation."""
    system: str = ""
    """Goes with `prompt`."""
    max_tokens: int | None = None
    """For the file body or the prose that this step asks for."""
    code_pattern: str = ""
    """A regular expression for how the code begins. Only the embedded model is held to it."""
    fit: Callable[[str], str] | None = None
    """Turns the code that the model wrote into the argument. It may raise `ToolError`."""


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    system: str = ""
    tools: Sequence[ToolSpec] = ()
    max_tokens: int | None = None
    effort: Effort | None = None
    stream: bool = True
    on_text: Callable[[str], object] | None = None
    """Gets the reply's text as it arrives."""
    timeout: float | None = None
    """Seconds for the whole reply. `None`: the provider's default."""
    cache_key: str | None = None
    """The same for all requests of one conversation."""
    guide: Callable[[], Awaitable[Guidance]] | None = None
    schema: Mapping[str, Any] | None = None
    """A JSON Schema that the reply's text must follow."""
    pattern: str | None = None
    """A regular expression for the reply's text. Only the embedded model is held to it."""
    temperature: float | None = None
    stop: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    message: AssistantMessage
    model: str
    """The model that answered, as provider/id."""
    usage: Usage | None
    """`None` if the provider reported none."""
    cost: float | None
    """An estimate in US dollars. `None` if it is unknown."""
    finish: Literal["stop", "length"] = "stop"

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return self.message.tool_calls


@dataclass(frozen=True, slots=True)
class Choice:
    """A model to try, what was asked for, and why it is this one."""

    model: ModelSpec
    requested: str
    reason: str


Attempt = Callable[[Choice, Request], Awaitable[Reply]]
"""One request to one model, with no retry."""
