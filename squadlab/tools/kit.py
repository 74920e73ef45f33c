"""Which tools an agent gets."""

from collections.abc import Iterable

from squadlab.tools import commands, reading, talking, writing
from squadlab.tools.functions import function_tool
from squadlab.tools.tool import Tool
from squadlab.values.agent import Agent

BUILT_IN = {
    found.name: found
    for module in (reading, writing, commands, talking)
    for found in vars(module).values()
    if isinstance(found, Tool)
}


def tools_of(agent: Agent, own: Iterable[Tool] = ()) -> dict[str, Tool]:
    """`own` are the role's own tools, which come before any built-in one of the same name."""
    known = BUILT_IN | {found.name: found for found in own}
    functions = {given.name: function_tool(given) for given in agent.functions}
    return {name: known[name] for name in agent.tool_names} | functions
