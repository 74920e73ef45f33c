"""Roles. A role is a ceiling on tools: an agent can have fewer, never more."""

import difflib
from dataclasses import dataclass

READ = ("read_file", "list_files", "search", "ask_user")
WRITE = ("write_file", "edit_file", "create_folder")
RUN = ("run_command", "stop_process")
REARRANGE = ("move_file", "delete_file")
FETCH = ("fetch_url",)
PLAN = ("write_plan", "edit_plan", "hand_off", "follow_directions")
MEMORY = ("read_memory", "search_memory", "write_memory")
"""Any role has these, when the agent's memory is on."""

FILE_CHANGING_TOOLS = frozenset(WRITE + REARRANGE)
CHANGING_TOOLS = FILE_CHANGING_TOOLS.union(RUN)
"""An agent with one of these needs a worktree of its own."""

_ABILITIES = {
    WRITE: "write files",
    RUN: "run commands",
    REARRANGE: "move or delete files",
    FETCH: "fetch web pages",
    PLAN: "give out work",
}


@dataclass(frozen=True)
class Role:
    title: str
    usual: tuple[str, ...]
    """The tools that an agent has unless its `tools=` takes them away."""
    on_request: tuple[str, ...] = FETCH
    """Within the ceiling, but only for an agent whose `tools=` names them."""
    essential: tuple[str, ...] = ("mark_done",)
    """The tools without which the role cannot be played."""

    @property
    def optional(self) -> tuple[str, ...]:
        return self.usual + self.on_request

    @property
    def ceiling(self) -> tuple[str, ...]:
        return self.optional + self.essential

    def why_not(self, tool: str) -> str | None:
        """Why the role cannot have a built-in tool. `None` if it can."""
        if tool in self.ceiling:
            return None
        ability = next((text for tools, text in _ABILITIES.items() if tool in tools), f"use {tool}")
        able = ", ".join(key for key, role in ROLES.items() if tool in role.ceiling)
        return f"The {self.title} role does not {ability}. Roles that do: {able or 'none'}."


ROLES = {
    "lead": Role("Lead", READ, (), (*PLAN, "mark_done")),
    "planner": Role("Planner", READ),
    "analyst": Role("Analyst", READ + WRITE + RUN),
    "developer": Role("Developer", READ + WRITE + RUN + REARRANGE),
    "designer": Role("Designer", READ + WRITE),
    "devops": Role("DevOps", READ + WRITE + RUN + REARRANGE),
    "qa": Role("QA", READ + WRITE + RUN),
    "reviewer": Role("Reviewer", READ),
    "writer": Role("Writer", READ + WRITE),
    "researcher": Role("Researcher", READ + FETCH, ()),
    "tester": Role("Tester", READ + WRITE + RUN),
    "scribe": Role("Scribe", READ + WRITE),
    "security": Role("Security", READ, RUN + FETCH),
    "prompt-engineer": Role("Prompt Engineer", READ + WRITE),
}


def role_of(key: str) -> Role:
    """Any other name is a custom role."""
    return ROLES.get(key) or Role(key.title(), READ + WRITE, RUN + REARRANGE + FETCH)


def role_key(name: str) -> str:
    """The role as it is stored. A slip of the finger is refused, not taken for a custom role."""
    words = name.lower().split()
    if (dashed := "-".join(words).replace("_", "-")) in ROLES:
        return dashed
    if not words or len(name) > 80 or not name.isprintable():
        raise ValueError(f"a role is one line of 1 to 80 characters. Roles: {', '.join(ROLES)}")
    if meant := difflib.get_close_matches(dashed, ROLES, n=1, cutoff=0.87):
        raise ValueError(f"unknown role {name!r}: did you mean {meant[0]!r}?")
    return " ".join(words)
