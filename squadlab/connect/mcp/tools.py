"""An MCP server's tools, as tools of an agent."""

import json
import re
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mcp import types

from squadlab.connect.mcp.client import Connection
from squadlab.errors import McpError, ToolError
from squadlab.tools.tool import Approve, Caller, Tool
from squadlab.values.conversation import Image, ToolCall, ToolSpec

LONGEST_NAME = 64
"""What providers accept."""
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass(frozen=True, kw_only=True)
class ServerTool(Tool):
    """Its schema is the server's, which also checks the arguments."""

    given: ToolSpec

    @property
    def name(self) -> str:
        return self.given.name

    @cached_property
    def spec(self) -> ToolSpec:
        return self.given

    def arguments(self, call: ToolCall) -> dict[str, Any]:
        if call.problem:
            raise ToolError(call.problem)
        return call.arguments


async def tools_of(connection: Connection, approve: Approve) -> dict[str, Tool]:
    server, offered = connection.server, {one.name: one for one in await connection.tools()}
    wanted = offered if server.tools is None else server.tools
    if unknown := [name for name in wanted if name not in offered]:
        raise McpError(
            f"The MCP server {server.name} has no tool {', '.join(unknown)}. "
            f"It has: {', '.join(offered) or 'none'}"
        )
    made = (_tool(connection, offered[name], approve) for name in wanted)
    return {one.name: one for one in made}


def _tool(connection: Connection, offered: types.Tool, approve: Approve) -> Tool:
    server = connection.server.name

    async def action(caller: Caller, /, **arguments: Any) -> str | Image:
        shown = json.dumps(arguments, ensure_ascii=False)
        request = f"use {offered.name} of the MCP server {server}?\n{shown}"
        if refusal := await approve(caller, f"mcp:{server}/{offered.name}", request):
            raise ToolError(refusal)
        try:
            return _output(await connection.call(offered.name, arguments))
        except McpError as error:
            raise ToolError(str(error)) from None

    spec = ToolSpec(
        name=_plain(f"{server}__{offered.name}"),
        description=offered.description or offered.name,
        parameters={"properties": {}} | offered.input_schema,
    )
    return ServerTool(action, action, repeatable=False, given=spec)


def _plain(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:LONGEST_NAME]
    return name if plain == name else f"{plain[: LONGEST_NAME - 9]}_{zlib.crc32(name.encode()):08x}"


def _output(result: types.CallToolResult) -> str | Image:
    match result.content:
        case [types.ImageContent() as only] if only.mime_type in _IMAGES and not result.is_error:
            return Image(media_type=only.mime_type, base64=only.data)
    data = result.structured_content
    text = "\n".join(map(_text, result.content)) or ("" if data is None else json.dumps(data))
    if result.is_error:
        raise ToolError(text or "The tool failed, and did not say why.")
    return text or "Done."


def _text(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent():
            return part.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.ResourceLink():
            return f"{part.name}: {part.uri}"
    return f"[{part.type} left out]"
