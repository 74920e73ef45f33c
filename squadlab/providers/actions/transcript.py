"""A conversation with tools, told as plain chat.

Earlier turns always read the same, so that a server can reuse what it computed for them.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from squadlab.providers.actions.fences import fenced
from squadlab.providers.actions.menu import BODIES
from squadlab.values.conversation import (
    AssistantMessage,
    Message,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)

FORMAT = 'Answer with one action, as JSON: {"name": ..., "arguments": {...}}. The actions:'


def instructions(system: str, tools: Sequence[ToolSpec]) -> str:
    lines = [f"- {tool.name}({_parameters(tool)}): {tool.description}" for tool in tools]
    return "\n".join([system, "", FORMAT, *lines]).strip()


def plain(messages: Iterable[Message]) -> list[Message]:
    """Turns alternate, which some chat templates insist on."""
    turns: list[Message] = []
    for turn in (turn for message in messages for turn in _told(message)):
        if turns and turns[-1].role == turn.role:
            turns[-1] = turn.model_copy(update={"text": f"{turns[-1].text}\n\n{turn.text}"})
        else:
            turns.append(turn)
    return turns


def body_request(name: str, arguments: dict[str, Any]) -> list[Message]:
    """The turns between the choice of a writing action and its body."""
    rest = {key: value for key, value in arguments.items() if key != BODIES[name]}
    path = arguments.get("path", "the file")
    wanted = f"all of {path}" if name == "write_file" else "the text that replaces it"
    return [_choice(name, rest), UserMessage(text=f"Now write {wanted}, in one code block.")]


def _told(message: Message) -> Iterator[Message]:
    if isinstance(message, ToolResult):
        heading = "Error from" if message.is_error else "Result of"
        unseen = "\n(You cannot see images.)" if message.images else ""
        yield UserMessage(text=f"{heading} {message.name}:\n{message.text}{unseen}")
    elif isinstance(message, AssistantMessage):
        if message.text or not message.tool_calls:
            yield AssistantMessage(text=message.text)
        for call in message.tool_calls:
            yield from _called(call)
    else:
        yield message


def _called(call: ToolCall) -> Iterator[Message]:
    body = call.arguments.get(BODIES.get(call.name, ""))
    if isinstance(body, str):
        yield from body_request(call.name, call.arguments)
        yield AssistantMessage(text=fenced(body, str(call.arguments.get("path", ""))))
    else:
        yield _choice(call.name, call.arguments)


def _choice(name: str, arguments: dict[str, Any]) -> AssistantMessage:
    text = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
    return AssistantMessage(text=text)


def _parameters(tool: ToolSpec) -> str:
    names = tool.parameters.get("properties", {})
    return ", ".join(name for name in names if name != BODIES.get(tool.name))
