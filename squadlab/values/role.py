"""Roles. A role is a ceiling on tools: an agent can have fewer, never more."""

from dataclasses import dataclass

READ = ("read_file", "list_files", "search", "ask_user")
WRITE = ("write_file", "edit_file", "create_folder")
RUN = ("run_command", "stop_process")
REARRANGE = ("move_file", "delete_file")
PLAN = ("write_plan", "edit_plan", "hand_off", "follow_directions")

FILE_CHANGING_TOOLS = frozenset(WRITE + REARRANGE)
CHANGING_TOOLS = FILE_CHANGING_TOOLS.union(RUN)
"""An agent with one of these needs a worktree of its own."""


@dataclass(frozen=True)
class Role:
    title: str
    optional: tuple[str, ...]
    """The tools that an agent's `tools=` can take away."""
    essential: tuple[str, ...] = ("mark_done",)
    """The tools without which the role cannot be played."""


ROLES = {
    "lead": Role("Lead", READ, (*PLAN, "mark_done")),
    "planner": Role("Planner", READ),
    "analyst": Role("Analyst", READ + WRITE + RUN),
    "developer": Role("Developer", READ + WRITE + RUN + REARRANGE),
    "designer": Role("Designer", READ + WRITE),
    "devops": Role("DevOps", READ + WRITE + RUN + REARRANGE),
    "qa": Role("QA", READ + WRITE + RUN),
    "reviewer": Role("Reviewer", READ),
    "writer": Role("Writer", READ + WRITE),
}
