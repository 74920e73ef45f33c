"""A task: one piece of work for one member."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from squadlab.values.agent import Text
from squadlab.values.value import Value

Kind = Literal["code", "prompt", "visual", "other"]


def _listed(names: object) -> object:
    return (names,) if isinstance(names, str) else () if names is None else names


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""Several strings; a lone one counts as one, not as its letters."""


class Task(Value):
    id: Text = Field(min_length=1, max_length=80)
    text: Text = Field(min_length=1)
    agent: Text
    after: Names = ()
    """The tasks whose results and files this one needs."""
    priority: int = 0
    """Among tasks that are ready, a higher priority starts first."""
    kind: Kind | None = None
    """Helps to pick a model for an agent that has none."""
