"""A team: the data of a squad, without its verbs."""

import unicodedata
from collections.abc import Container, Mapping
from itertools import count
from typing import Literal, Self

from pydantic import Field, field_validator

from squadlab.errors import InvalidValueError
from squadlab.values.agent import Agent, Text
from squadlab.values.model import ModelChoice
from squadlab.values.role import role_of
from squadlab.values.value import Value

Approvals = Literal["sandboxed", "ask"]
Routing = ModelChoice | Mapping[str, ModelChoice]
"""One model for everyone, or models by agent name or role."""

MAX_ROUNDS = 100
MAX_PARALLEL = 1000


def folded(name: str) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def unused(name: str, taken: Container[str], separator: str) -> str:
    """`name`, numbered if need be. `taken` holds case-folded names."""
    numbered = (f"{name}{separator}{n}" if n > 1 else name for n in count(1))
    return next(candidate for candidate in numbered if candidate.casefold() not in taken)


class Team(Value):
    name: Text = Field(default="Squad", min_length=1, max_length=120)
    description: Text = ""
    agents: tuple[Agent, ...]
    max_rounds: int = Field(default=5, ge=1, le=MAX_ROUNDS)
    max_parallel: int = Field(default=5, ge=1, le=MAX_PARALLEL)
    compete: bool = False
    """Members make rival attempts, which are compared and never merged."""
    approve_plan: bool = False
    approvals: Approvals = "sandboxed"

    @field_validator("agents")
    @classmethod
    def _one_lead_and_members_with_jobs(cls, agents: tuple[Agent, ...]) -> tuple[Agent, ...]:
        agents = _named(agents)
        leads = [agent.name for agent in agents if agent.is_lead]
        if not leads:
            raise ValueError('a squad needs a lead. Add sl.Agent(role="lead")')
        if len(leads) > 1:
            raise ValueError(f"a squad has exactly one lead, not {len(leads)}: {', '.join(leads)}")
        if len(agents) == 1:
            raise ValueError("a squad needs a member besides its lead, who does not implement")
        if idle := [agent.name for agent in agents if not agent.is_lead and not agent.job]:
            raise ValueError(
                f"every member needs a job, and {', '.join(idle)} has none. "
                'Say what it does, such as job="writes the tests"'
            )
        return agents

    @property
    def lead(self) -> Agent:
        return next(agent for agent in self.agents if agent.is_lead)

    @property
    def members(self) -> tuple[Agent, ...]:
        return tuple(agent for agent in self.agents if not agent.is_lead)

    @property
    def reviewers(self) -> tuple[Agent, ...]:
        return tuple(agent for agent in self.agents if agent.role == "reviewer")

    def agent(self, name: str) -> Agent:
        """The agent of that name, in any letter case."""
        for agent in self.agents:
            if folded(agent.name) == folded(name):
                return agent
        names = ", ".join(agent.name for agent in self.agents)
        raise InvalidValueError(f"{self.name} has no agent called {name!r}. Its agents: {names}")

    def models_by_agent(self, models: Routing) -> dict[str, ModelChoice]:
        """Whom a routing gives which model. An agent's name counts before its role."""
        if not isinstance(models, Mapping):
            return {agent.name: models for agent in self.agents}
        roles = {agent.role for agent in self.agents}
        by_role = {key.lower(): model for key, model in models.items() if key.lower() in roles}
        chosen = {agent.name: by_role[agent.role] for agent in self.agents if agent.role in by_role}
        names = {agent.name for agent in self.agents}
        return chosen | {
            self.agent(key).name: model
            for key, model in models.items()
            if key in names or key.lower() not in roles
        }

    def with_models(self, models: Routing) -> Self:
        """A copy with one model for everyone, or with models by agent name or role."""
        chosen = self.models_by_agent(models)
        agents = [agent.replace(model=chosen.get(agent.name, agent.model)) for agent in self.agents]
        return self.replace(agents=agents)


def _named(agents: tuple[Agent, ...]) -> tuple[Agent, ...]:
    """Refuse a name used twice, and call the nameless by their roles."""
    taken: set[str] = set()
    for name in (agent.name for agent in agents if agent.name):
        if folded(name) in taken:
            raise ValueError(f"two agents are called {name!r}. Rename one, or use copies=2")
        taken.add(folded(name))
    named = []
    for agent in agents:
        name = agent.name or unused(role_of(agent.role).title, taken, " ")
        taken.add(folded(name))
        named.append(agent.model_copy(update={"name": name}))
    return tuple(named)
