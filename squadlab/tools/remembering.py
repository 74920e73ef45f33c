"""The tools of an agent whose memory is on."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from squadlab.background import in_thread
from squadlab.errors import ToolError, WorkspaceError
from squadlab.teams.memory import Memory
from squadlab.tools.tool import Caller, Tool, tool

LONGEST_NOTE = 4000

P = ParamSpec("P")
T = TypeVar("T")


def memory_tools(
    memory: Memory, name: str, mask: Callable[[str], str], writable: bool
) -> list[Tool]:
    @tool()
    async def read_memory(caller: Caller, decisions: bool = False, page: int = 1) -> str:
        """Read your notes, or the squad's decisions. Page 1 is the newest."""
        reading = _use(memory.decisions, page) if decisions else _use(memory.read, name, page)
        return await reading or "There is nothing yet."

    @tool()
    async def search_memory(caller: Caller, query: str) -> str:
        """Search every agent's notes, and the squad's decisions."""
        hits = await _use(memory.search, query)
        return "\n".join(f"{hit.author or hit.file}: {hit.text}" for hit in hits) or "No matches."

    @tool(repeatable=False)
    async def write_memory(caller: Caller, text: str, decision: str = "") -> str:
        """Keep a fact for later runs. With a `decision` title, the whole squad gets it."""
        if len(text) + len(decision) > LONGEST_NOTE:
            raise ToolError(f"A note has at most {LONGEST_NOTE:,} characters. Make it shorter.")
        if decision.strip():
            await _use(memory.decide, name, mask(decision), mask(text))
        else:
            await _use(memory.remember, name, mask(text))
        return "Kept."

    return [read_memory, search_memory, *[write_memory] * writable]


async def _use(step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    try:
        return await in_thread(step, *args, **kwargs)
    except WorkspaceError as error:
        raise ToolError(str(error)) from error
