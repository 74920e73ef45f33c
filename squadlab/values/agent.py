"""An agent: a role, a job, a model and limits."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from squadlab.values.model import Effort, ModelChoice
from squadlab.values.role import CHANGING_TOOLS, ROLES, WRITE
from squadlab.values.value import Value

Text = Annotated[str, StringConstraints(strip_whitespace=True)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]

BUILT_IN_TOOLS = frozenset(
    {"give_verdict"}.union(*(role.optional + role.essential for role in ROLES.values()))
)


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

    @field_validator("role")
    @classmethod
    def _known_role(cls, role: str) -> str:
        if (key := role.strip().lower()) not in ROLES:
            raise ValueError(f"unknown role {role!r}. Roles: {', '.join(ROLES)}")
        return key

    @model_validator(mode="after")
    def _within_the_ceiling(self) -> Self:
        role = ROLES[self.role]
        ceiling = role.optional + role.essential
        for tool in self.tools or ():
            if isinstance(tool, str) and tool not in ceiling:
                problem = "is above the ceiling" if tool in BUILT_IN_TOOLS else "is not a tool"
                raise ValueError(
                    f"{tool!r} {problem} of the {self.role} role, which has: {', '.join(ceiling)}"
                )
        names = [tool.name for tool in self.functions]
        for name in names:
            if name in BUILT_IN_TOOLS or names.count(name) > 1:
                raise ValueError(f"two tools are called {name!r}: rename the function")
        if self.is_lead and self.copies not in (None, 1):
            raise ValueError(f"a squad has one lead, so it cannot have copies={self.copies}")
        return self

    @property
    def is_lead(self) -> bool:
        return self.role == "lead"

    @property
    def functions(self) -> tuple[FunctionTool, ...]:
        return tuple(tool for tool in self.tools or () if isinstance(tool, FunctionTool))

    @property
    def tool_names(self) -> tuple[str, ...]:
        """The built-in tools that this agent has."""
        role = ROLES[self.role]
        named = {tool for tool in self.tools or () if isinstance(tool, str)}
        if self.tools is None or (self.tools and not named):
            return role.optional + role.essential
        return tuple(name for name in role.optional if name in named) + role.essential

    @property
    def needs_worktree(self) -> bool:
        return not CHANGING_TOOLS.isdisjoint(self.tool_names)

    @property
    def can_write(self) -> bool:
        return not set(WRITE).isdisjoint(self.tool_names)
