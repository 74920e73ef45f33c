"""A connection to one MCP server. If it breaks, the next call makes a new one."""

import asyncio
import contextlib
import logging
import os
import tempfile
from collections.abc import AsyncIterator
from typing import Any

import anyio
import httpx2
import mcp
from mcp import types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from squadlab.connect.mcp.keeper import kept
from squadlab.errors import McpError
from squadlab.values.mcp import McpServer

MAX_PAGES = 100
_LOST = (ConnectionClosedError, SessionNotFoundError)

# Without a handler, each stray line from a server prints a traceback in the notebook.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    def __init__(self, server: McpServer) -> None:
        self.server = server
        self._holder: asyncio.Task[None] | None = None
        self._client: mcp.Client | None = None
        self._settled, self._leaving = asyncio.Event(), asyncio.Event()
        self._connecting = asyncio.Lock()
        self._trouble = ""

    async def tools(self) -> list[types.Tool]:
        found: list[types.Tool] = []
        async with self._using() as client:
            cursor = None
            for _ in range(MAX_PAGES):
                page = await client.list_tools(cursor=cursor)
                found += page.tools
                if not (cursor := page.next_cursor):
                    break
        return found

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        async with self._using() as client:
            return await client.call_tool(name, arguments)

    async def close(self) -> None:
        """Returns when the server's process, and all that it started, is gone."""
        if self._holder:
            self._leaving.set()
            await asyncio.wait([self._holder])

    @contextlib.asynccontextmanager
    async def _using(self) -> AsyncIterator[mcp.Client]:
        client, name = await self._connected(), self.server.name
        try:
            async with asyncio.timeout(self.server.timeout):
                yield client
        except TimeoutError:
            late = f"did not answer within timeout={self.server.timeout:g} seconds"
            raise McpError(f"The MCP server {name} {late}.") from None
        except Exception as error:  # The SDK passes on the errors of three other libraries.
            if isinstance(error, _LOST) and client is self._client:
                self._leaving.set()
            raise McpError(f"The MCP server {name} failed: {_told(error)}") from None

    async def _connected(self) -> mcp.Client:
        async with self._connecting:
            if not self._holder or self._holder.done() or self._leaving.is_set():
                await self.close()
                self._settled, self._leaving = asyncio.Event(), asyncio.Event()
                self._holder = asyncio.create_task(self._hold())
            await self._settled.wait()
            if not self._client:
                raise McpError(f"The MCP server {self.server.name} did not start: {self._trouble}")
            return self._client

    async def _hold(self) -> None:
        """The SDK's client must be entered and left by one task, which only anyio may cancel."""

        async def cancel_on_leaving() -> None:
            await self._leaving.wait()
            if not self._client:
                starting.cancel()

        self._trouble = f"it did not answer within timeout={self.server.timeout:g} seconds."
        starting = anyio.move_on_after(self.server.timeout)
        watching = asyncio.create_task(cancel_on_leaving())
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                with starting:
                    async with _client_of(self.server, log) as self._client:
                        starting.deadline = float("inf")
                        self._settled.set()
                        await self._leaving.wait()
            except Exception as error:
                log.seek(max(log.tell() - 1000, 0))
                self._trouble = f"{_told(error)}\n{log.read()}".strip()
            finally:
                self._client = None
                self._settled.set()
                watching.cancel()


@contextlib.asynccontextmanager
async def _client_of(server: McpServer, log: Any) -> AsyncIterator[mcp.Client]:
    async with contextlib.AsyncExitStack() as stack:
        if server.command:
            program, *arguments = kept(server.command)
            env = {name: os.environ.get(name, "") for name in server.env}
            started = mcp.StdioServerParameters(command=program, args=arguments, env=env)
            transport = stdio_client(started, log)
        else:
            token = os.environ.get(server.token_env or "", "").strip()
            http = await stack.enter_async_context(bearing(token))
            transport = streamable_http_client(server.url or "", http_client=http)
        yield await stack.enter_async_context(mcp.Client(transport))


def bearing(token: str) -> httpx2.AsyncClient:
    async def refuse_if_unwelcome(response: httpx2.Response) -> None:
        if response.status_code in (401, 403) and response.request.method == "POST":
            fix = "Check the token" if token else "Name its token's variable in token_env="
            raise McpError(f"it answers HTTP {response.status_code}. {fix}.")

    return httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {token}"} if token else {},
        timeout=httpx2.Timeout(30, read=None),
        event_hooks={"response": [refuse_if_unwelcome]},
    )


def _told(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
