"""An MCP server on the official SDK. As a program it speaks over standard input and output."""

import os
import subprocess
import time

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("library")


@server.tool()
def shelf(title: str) -> str:
    """Where a book stands."""
    if title == "lost":
        raise ToolError("No such book.")
    return f"{title} is on shelf 7."


@server.tool(name="cover.image")
def cover() -> Image:
    return Image(data=b"picture", format="png")


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def processes() -> str:
    quiet = {"stdout": subprocess.DEVNULL, "stdin": subprocess.DEVNULL}
    daemon = subprocess.Popen(["sleep", "600"], start_new_session=True, **quiet)
    return f"{os.getpid()} {daemon.pid}"


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
def hang() -> str:
    time.sleep(600)


if __name__ == "__main__":
    server.run()
