"""Answers a coding agent that asks before it acts: the role's ceiling first, then the user."""

import json
import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from squadlab.connect.agents.updates import Act
from squadlab.connect.mcp.serving import NAME
from squadlab.errors import ToolError
from squadlab.tools.desk import Desk
from squadlab.values.coding_agent import name_of
from squadlab.values.model import is_web_url

if TYPE_CHECKING:
    from squadlab.engine.turn import Turn

_TOOLS = {
    "read": ("read_file",),
    "search": ("search", "list_files"),
    "edit": ("edit_file", "write_file"),
    "delete": ("delete_file",),
    "move": ("move_file",),
    "execute": ("run_command",),
    "fetch": ("fetch_url",),
}
"""For each kind of act, the tools of which an agent needs one."""
_CHANGING = ("edit", "delete", "move")
_OURS = re.compile(rf"(?:mcp[_.]+)?{NAME}[-_./: ]+([\w-]+)|([\w-]+) \({NAME} MCP Server\)")


def is_ours(act: Act, turn: "Turn") -> bool:
    """Whether it is the call of a tool that squadlab serves, which has its own rules."""
    # A model writes the title of a command, and could make it look like one of these.
    is_command = act.latest_kind == "execute" and "command" in act.arguments
    if is_command or act.latest_kind in _CHANGING:
        return False
    if act.kind == "other" and any(act.id.startswith(f"mcp_{NAME}_{t}__") for t in turn.tools):
        return True  # Gemini CLI names the server only there.
    found = {title: _OURS.fullmatch(title) for title in act.titles}
    tools = {(match[1] or match[2]) if match else title for title, match in found.items()}
    return any(found.values()) and len(tools) == 1 and tools <= turn.tools.keys()


async def refusal(act: Act, turn: "Turn", desk: Desk) -> str | None:
    """Why the agent, working at `desk`, may not do this. `None` if it may."""
    if act.kind == "think" or is_ours(act, turn):
        return None
    if act.kind == "switch_mode":
        return "In another mode the agent might stop asking."
    needed = _TOOLS.get(act.kind, ())
    if needed and turn.tools.keys().isdisjoint(needed):
        return f"{turn.agent.name} does not have the tool {needed[0]}."
    url = act.arguments.get("url")
    if act.kind == "fetch" and isinstance(url, str) and is_web_url(url):
        return await turn.engine.approve(turn, urlsplit(url).hostname or url, f"fetch {url}?")
    if act.kind in ("read", "search", *_CHANGING) and act.paths:
        return await _outside(act, desk) or await _asked_for_files(act, turn, needed[0])
    return await _asked_unconfined(act, turn)


async def _outside(act: Act, desk: Desk) -> str | None:
    try:
        for path in act.paths:
            await desk.literal_place(path, write=act.kind in _CHANGING)
    except ToolError as error:
        return str(error)
    return None


async def _asked_for_files(act: Act, turn: "Turn", tool: str) -> str | None:
    if turn.engine.state.team.approvals == "ask" and act.kind in ("delete", "move"):
        return await turn.engine.approve(turn, tool, f"{act.kind} {', '.join(act.paths)}?")
    return None


async def _asked_unconfined(act: Act, turn: "Turn") -> str | None:
    assert turn.agent.agent
    state = turn.engine.state
    if state.options.allow.unconfined and state.team.approvals != "ask" and act.kind == "execute":
        return None
    details = json.dumps(act.arguments, ensure_ascii=False) if act.arguments else ""
    request = f"do this outside the sandbox?\n{act.title}\n{details}".strip()
    return await turn.engine.approve(turn, f"agent:{name_of(turn.agent.agent)}", request)
