"""The MCP servers of a run. Each starts once, before any model call, and agents share it."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from squadlab.background import finish, in_thread
from squadlab.errors import McpError
from squadlab.values.mcp import McpServer

if TYPE_CHECKING:
    from squadlab.engine.context import Engine


def require_startable(server: McpServer) -> None:
    about = f"The MCP server {server.name}"
    if not find_spec("mcp"):
        raise McpError(f"{about} needs the mcp extra. In squadlab's folder: pip install '.[mcp]'")
    if server.command and os.name == "nt":
        raise McpError(f"{about} is a command. On Windows, run squadlab in WSL, or give a url=.")
    if server.command and not shutil.which(server.command[0]):
        raise McpError(f"{about} cannot start: there is no program {server.command[0]}.")
    if unset := [name for name in server.variables if not os.environ.get(name)]:
        raise McpError(f"{about} needs variables that are not set: {', '.join(unset)}")


@asynccontextmanager
async def connected(engine: "Engine") -> AsyncIterator[None]:
    """Fills `engine.served`."""
    await in_thread(import_module, "squadlab.connect.mcp.tools")  # It takes most of a second.
    from squadlab.connect.mcp.client import Connection
    from squadlab.connect.mcp.tools import tools_of

    agents = [agent for agent in engine.agents.values() if agent.mcp]
    connections = {server: Connection(server) for agent in agents for server in agent.mcp}
    try:
        listing = [asyncio.create_task(tools_of(c, engine.approve)) for c in connections.values()]
        try:
            offered = dict(zip(connections, await asyncio.gather(*listing), strict=True))
        finally:
            for task in listing:
                task.cancel()
        for agent in agents:
            own = (offered[server].items() for server in agent.mcp)
            engine.served[agent.name] = {name: tool for tools in own for name, tool in tools}
        yield
    finally:
        await finish(asyncio.gather(*(one.close() for one in connections.values())))
