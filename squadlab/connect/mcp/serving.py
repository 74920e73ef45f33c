"""Serves squadlab's own tools to one coding agent, on the loopback interface, behind a token."""

import asyncio
import contextlib
import secrets
import socket
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from squadlab.background import finish
from squadlab.values.conversation import ToolResult, ToolSpec

NAME = "squadlab"

Use = Callable[[str, dict[str, Any]], Awaitable[ToolResult]]


@dataclass(frozen=True)
class Address:
    url: str
    token: str = field(repr=False)
    name: str = NAME

    def relay(self) -> tuple[list[str], dict[str, str]]:
        """The command and its variables, for an agent that can only start a server."""
        command = [sys.executable, "-P", "-m", "squadlab.connect.mcp.relay", self.url]
        return command, {"SQUADLAB_RELAY_TOKEN": self.token}


@contextlib.asynccontextmanager
async def serving(specs: Sequence[ToolSpec], use: Use) -> AsyncIterator[Address]:
    token = secrets.token_urlsafe(32)
    app = _guarded(_server(specs, use).streamable_http_app(stateless_http=True), token)
    settings: Any = {"log_config": None, "access_log": False, "timeout_graceful_shutdown": 1}
    web = uvicorn.Server(uvicorn.Config(app, ws="none", lifespan="on", **settings))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = asyncio.create_task(web.serve([listener]))
        try:
            yield Address(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", token)
        finally:
            await finish(_shut(web, running))


async def _shut(web: uvicorn.Server, running: "asyncio.Task[None]") -> None:
    while not (web.started or running.done()):  # Told too early, it skips its clean-up.
        await asyncio.sleep(0.01)
    web.should_exit = True
    await running


def _server(specs: Sequence[ToolSpec], use: Use) -> Server[Any]:
    tools = [
        types.Tool(name=spec.name, description=spec.description, input_schema=spec.parameters)
        for spec in specs
    ]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        result = await use(call.name, call.arguments or {})
        images = [types.ImageContent(data=i.base64, mime_type=i.media_type) for i in result.images]
        content: Any = [types.TextContent(text=result.text), *images]
        return types.CallToolResult(content=content, is_error=result.is_error)

    return Server(NAME, version="1", on_list_tools=list_tools, on_call_tool=call_tool)


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Other users of the machine can reach the port too."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        answering = app
        if scope["type"] == "http":
            given = Headers(scope=scope).get("authorization", "").encode()
            if not secrets.compare_digest(given, f"Bearer {token}".encode()):
                answering = Response(status_code=403)
            elif scope["method"] == "GET":  # A stream that would stay empty, and delay the end.
                answering = Response(status_code=405)
        await answering(scope, receive, send)

    return guarded
