"""An MCP server whose tools an agent gets."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from squadlab.values.coding_agent import Command, Variable
from squadlab.values.model import is_web_url, public_url
from squadlab.values.value import Value


class McpServer(Value):
    """A command to start, or a URL. It names the variables that hold its keys, never a key."""

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,23}$")
    command: Command | None = None
    env: tuple[Variable, ...] = ()
    """The variables that the command gets, besides PATH, HOME and the like."""
    url: str | None = None
    token_env: Variable | None = None
    """The variable that holds the URL's bearer token."""
    tools: tuple[str, ...] | None = None
    """Which of its tools the agent gets. `None`: all."""
    timeout: float = Field(default=120, gt=0, allow_inf_nan=False)
    """Seconds to start, and for each call."""

    def __init__(self, name: str, **fields: Any) -> None:
        super().__init__(name=name, **fields)

    @field_validator("url")
    @classmethod
    def _holds_no_key(cls, url: str | None) -> str | None:
        if url is not None and not is_web_url(url):
            raise ValueError("expected a URL such as http://127.0.0.1:8000/mcp")
        if url is not None and public_url(url) != url:
            raise ValueError("it is stored, so it cannot have a login or a query. Use token_env=")
        return url

    @model_validator(mode="after")
    def _one_way_to_reach_it(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command=[...] or url=")
        if (self.url and self.env) or (self.command and self.token_env):
            raise ValueError("env= goes with command=, and token_env= with url=")
        return self

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.token_env,) if self.token_env else self.env
