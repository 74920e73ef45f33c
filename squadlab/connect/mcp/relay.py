"""Offers the tools at a URL over standard input and output: python -m ...relay URL."""

import asyncio
import os
import sys

import mcp
from mcp import types
from mcp.client.streamable_http import streamable_http_client
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from squadlab.connect.mcp.client import bearing


async def relay(url: str, token: str) -> None:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return await client.list_tools()

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        return await client.call_tool(call.name, call.arguments)

    server = Server("squadlab", version="1", on_list_tools=list_tools, on_call_tool=call_tool)
    async with (
        bearing(token) as http,
        mcp.Client(streamable_http_client(url, http_client=http)) as client,
        stdio_server() as (reading, writing),
    ):
        await server.run(reading, writing, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(relay(sys.argv[1], os.environ["SQUADLAB_RELAY_TOKEN"]))
