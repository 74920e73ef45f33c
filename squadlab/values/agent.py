"""An agent: a role, a job, a model and limits."""

import unicodedata
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from squadlab.errors import InvalidValueError
from squadlab.values.coding_agent import CodingAgent, Variable
from squadlab.values.mcp import McpServer
from squadlab.values.model import Effort, Escalate, ModelChoice, ModelSpec
from squadlab.values.role import CHANGING_TOOLS, MEMORY, ROLES, WRITE, role_key, role_of
from squadlab.values.value import Value

Text = Annotated[str, StringConstraints(strip_whitespace=True)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]

ROLE_TOOLS = tuple(dict.fromkeys(tool for role in ROLES.values() for tool in role.ceiling))
BUILT_IN_TOOLS = frozenset({*ROLE_TOOLS, *MEMORY, "give_verdict", "give_output"})


class Switch(NamedTuple):
    """One built-in tool, as an editor of agents shows it."""

    tool: str
    on: bool
    locked: str | None
    """Why it cannot be switched."""


class FunctionTool(Value):
    """A Python function given as a tool. Only its name is stored."""

    name: str
    function: Callable[..., Any] | None = Field(default=None, exclude=True, repr=False)


def _as_tool(tool: object) -> str | FunctionTool:
    if isinstance(tool, str | FunctionTool):
        return tool
    if isinstance(tool, dict):
        return FunctionTool(**tool)
    name = getattr(tool, "__name__", "")
    if not callable(tool) or not (name.isidentifier() and name.isascii()):
        raise ValueError(f"a tool is a built-in tool's name or a function made with def: {tool!r}")
    return FunctionTool(name=name, function=tool)


class Agent(Value):
    """One member of a squad, or its lead."""

    role: str
    name: Text = Field(default="", max_length=80)
    job: Text = ""
    """What the lead may give this member to do."""
    instructions: Text = ""
    model: ModelChoice | None = None
    effort: Effort | None = None
    copies: int | None = Field(default=None, ge=1, le=1000)
    """How many tasks it works on at once. `None`: as many as the squad's limit allows."""
    tools: tuple[Annotated[str | FunctionTool, BeforeValidator(_as_tool)], ...] | None = None
    """Names narrow the role's tools; functions add to them."""
    max_tool_rounds: int = Field(default=30, ge=1, le=500)
    max_tokens: int | None = Field(default=None, ge=1)
    response_timeout: Seconds | None = None
    task_timeout: Seconds | None = None
    memory: bool = False
    """Whether it keeps notes from run to run, and shares the squad's decisions."""
    personality: Text = Field(default="", max_length=400)
    backstory: Text = ""
    node: Text | None = Field(default=None, min_length=1)
    """The registered node on which its model calls run. `model` is then an id on that node."""
    agent: CodingAgent | None = None
    """The coding agent that plays this part. `model` and `effort` are then passed on to it."""
    agent_env: tuple[Variable, ...] = ()
    """Secret variables that the coding agent gets besides its own."""
    mcp: tuple[McpServer, ...] = ()

    @field_validator("role")
    @classmethod
    def _known_role(cls, role: str) -> str:
        return role_key(role)

    @field_validator("name")
    @classmethod
    def _one_line(cls, name: str) -> str:
        if any(unicodedata.category(sign) in ("Cc", "Cs", "Zl", "Zp") for sign in name):
            raise ValueError(f"{name!r} is not one line of text")
        return name

    @model_validator(mode="after")
    def _within_the_ceiling(self) -> Self:
        for tool in self.tools or ():
            if isinstance(tool, str):
                self._require_available(tool)
        names = [tool.name for tool in self.functions]
        for name in names:
            if name in BUILT_IN_TOOLS or names.count(name) > 1:
                raise ValueError(f"two tools are called {name!r}: rename the function")
        if self.is_lead and self.copies not in (None, 1):
            raise ValueError(f"a squad has one lead, so it cannot have copies={self.copies}")
        if self.node and not isinstance(self.model, str):
            raise ValueError(f'an agent on the node {self.node!r} needs model="its id there"')
        return self

    @model_validator(mode="after")
    def _connections_agree(self) -> Self:
        if len({server.name for server in self.mcp}) < len(self.mcp):
            raise ValueError("two of its MCP servers have the same name")
        if self.agent and self.node:
            raise ValueError("a coding agent makes its own model calls, so it cannot have a node")
        if self.agent_env and not self.agent:
            raise ValueError("agent_env= goes with agent=")
        return self

    def _require_available(self, tool: str) -> None:
        role = role_of(self.role)
        if tool in MEMORY:
            raise InvalidValueError(f"{tool!r} comes with memory=True, not with tools=")
        if tool not in BUILT_IN_TOOLS:
            raise InvalidValueError(
                f"{tool!r} is not a tool of the {self.role} role, "
                f"which has: {', '.join(role.ceiling)}"
            )
        if reason := role.why_not(tool):
            raise InvalidValueError(
                f"{tool!r} is above the ceiling of the {self.role} role. {reason}"
            )

    def with_tool(self, tool: str, on: bool = True) -> Self:
        """A copy with one built-in tool switched on or off."""
        if on or tool not in ROLE_TOOLS:
            self._require_available(tool)
        elif tool in role_of(self.role).essential:
            raise InvalidValueError(f"The {self.role} role cannot do without {tool!r}.")
        others = [name for name in self.tool_names if name != tool]
        return self.replace(tools=[*others, *[tool] * on, *self.functions])

    def with_role(self, role: str) -> Self:
        """A copy in another role, with that role's usual tools. A lead's role is locked."""
        changed = self.replace(role=role, tools=self.functions or None)
        if changed.is_lead != self.is_lead:
            raise InvalidValueError("The lead's role is locked. Add another lead to replace it.")
        return self if changed.role == self.role else changed

    @property
    def switches(self) -> tuple[Switch, ...]:
        role, own = role_of(self.role), self.tool_names
        needed = dict.fromkeys(role.essential, f"The {role.title} role cannot do without it.")
        return tuple(
            Switch(tool, tool in own, needed.get(tool) or role.why_not(tool)) for tool in ROLE_TOOLS
        )

    @property
    def is_lead(self) -> bool:
        return self.role == "lead"

    @property
    def own_models(self) -> tuple[ModelSpec, ...]:
        """Those given as `sl.Model`, which may have a server or a key of their own."""
        steps = self.model.steps if isinstance(self.model, Escalate) else [self.model]
        return tuple(step for step in steps if isinstance(step, ModelSpec))

    @property
    def functions(self) -> tuple[FunctionTool, ...]:
        return tuple(tool for tool in self.tools or () if isinstance(tool, FunctionTool))

    @property
    def tool_names(self) -> tuple[str, ...]:
        """The built-in tools that this agent has."""
        role = role_of(self.role)
        named = {tool for tool in self.tools or () if isinstance(tool, str)}
        if self.tools is None or (self.tools and not named):
            return role.usual + role.essential
        return tuple(name for name in role.optional if name in named) + role.essential

    @property
    def needs_worktree(self) -> bool:
        return not CHANGING_TOOLS.isdisjoint(self.tool_names)

    @property
    def can_write(self) -> bool:
        return not set(WRITE).isdisjoint(self.tool_names)
