"""A team: the data of a squad, without its verbs."""

import unicodedata
from collections.abc import Container, Mapping
from itertools import count
from typing import Any, Literal, Self, cast

from pydantic import Field, field_validator

from squadlab.errors import InvalidValueError
from squadlab.values.agent import Agent, Text
from squadlab.values.copilot import Copilot
from squadlab.values.model import Escalate, ModelChoice, ModelSpec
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
    copilot: Copilot | None = None
    """@copilot, if it is on the roster. It takes whole issues, never the lead's tasks."""
    folder: str | None = None
    """The `.squad/` folder that it was opened from, which holds its memory."""

    @field_validator("agents")
    @classmethod
    def _one_lead_and_members_with_jobs(cls, agents: tuple[Agent, ...]) -> tuple[Agent, ...]:
        _require_distinct(agents)
        leads = [agent.name or "Lead" for agent in agents if agent.is_lead]
        if not leads:
            raise ValueError('a squad needs a lead. Add sl.Agent(role="lead")')
        if len(leads) > 1:
            raise ValueError(f"a squad has exactly one lead, not {len(leads)}: {', '.join(leads)}")
        if len(agents) == 1:
            raise ValueError("a squad needs a member besides its lead, who does not implement")
        if idle := [a.name or role_of(a.role).title for a in agents if not (a.is_lead or a.job)]:
            raise ValueError(
                f"every member needs a job, and {', '.join(idle)} has none. "
                'Say what it does, such as job="writes the tests"'
            )
        return cls._named(agents)

    @classmethod
    def _named(cls, agents: tuple[Agent, ...]) -> tuple[Agent, ...]:
        """Bare data calls the nameless by their roles. A squad casts them."""
        taken = {agent.name.casefold() for agent in agents}
        named = []
        for agent in agents:
            name = agent.name or unused(role_of(agent.role).title, taken, " ")
            taken.add(name.casefold())
            named.append(agent.model_copy(update={"name": name}))
        return tuple(named)

    @property
    def summary(self) -> str:
        """Who leads and how many work at once, in plain words."""
        seats = sum(member.copies or self.max_parallel for member in self.members)
        *others, last = (member.name for member in self.members)
        names = f"{', '.join(others)} and {last}" if others else last
        at_once = min(seats, self.max_parallel)
        return (
            f"{self.lead.name} plans and judges the work of {names}. "
            f"{'One works at a time' if at_once == 1 else f'Up to {at_once} work at once'}, "
            f"for at most {self.max_rounds} round{'s' * (self.max_rounds > 1)}, "
            "on separate copies of the project."
        )

    @property
    def lineup(self) -> list[tuple[str, str, str, str]]:
        """Each agent's name, role, model and job, as text."""
        return [(one.name, one.role, _label(one.model), one.job) for one in self.agents]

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

    def renames_since(self, earlier: "Team") -> dict[str, str]:
        """Old names to new: one who left and one who came, with the same role and job."""
        were, are = ({agent.name for agent in team.agents} for team in (earlier, self))
        gone = [agent for agent in earlier.agents if agent.name not in are]
        found = {}
        for new in (agent for agent in self.agents if agent.name not in were):
            if old := next((a for a in gone if (a.role, a.job) == (new.role, new.job)), None):
                found[old.name] = new.name
                gone.remove(old)
        return found

    def add(self, *agents: Agent) -> Self:
        """A copy with more agents. A lead replaces the lead."""
        leads = [agent for agent in agents if agent.is_lead] or [self.lead]
        kept = [one for agent in self.agents for one in (leads if agent.is_lead else [agent])]
        return self.replace(agents=[*kept, *(agent for agent in agents if not agent.is_lead)])

    def remove(self, *names: str) -> Self:
        gone = {self.agent(name).name for name in names}
        return self.replace(agents=[agent for agent in self.agents if agent.name not in gone])

    def edit(self, agent: str, /, **changes: Any) -> Self:
        """A copy with some of one agent's fields changed. A new role brings its usual tools."""
        old = self.agent(agent)
        new = old.with_role(changes.pop("role", old.role)).replace(**changes)
        return self.replace(agents=[new if one is old else one for one in self.agents])

    def models_by_agent(self, models: Routing) -> dict[str, ModelChoice]:
        """Who gets which model. A name counts before a role, and remote agents keep theirs."""
        local = [agent for agent in self.agents if not agent.node]
        if not isinstance(models, Mapping):
            return {agent.name: models for agent in local}
        roles, names = {a.role for a in self.agents}, {a.name for a in self.agents}
        by_role = {key.lower(): model for key, model in models.items() if key.lower() in roles}
        chosen = {agent.name: by_role[agent.role] for agent in local if agent.role in by_role}
        for key, model in models.items():
            if key in names or key.lower() not in roles:
                if (agent := self.agent(key)).node:
                    raise InvalidValueError(
                        f"{agent.name} is pinned to the node {agent.node!r}. "
                        f"To change its model there: squad.edit({agent.name!r}, model=...)"
                    )
                chosen[agent.name] = model
        return chosen

    def with_models(self, models: ModelChoice | Mapping[str, ModelChoice | None] | None) -> Self:
        """A copy with one model for everyone, or models by name or role. `None` is the default."""
        chosen = self.models_by_agent(cast(Routing, models))
        agents = [agent.replace(model=chosen.get(agent.name, agent.model)) for agent in self.agents]
        return self.replace(agents=agents)


def _label(model: ModelChoice | None) -> str:
    if isinstance(model, Escalate):
        return " → ".join(map(_label, model.steps))
    return model.id if isinstance(model, ModelSpec) else model or "default"


def _require_distinct(agents: tuple[Agent, ...]) -> None:
    taken: set[str] = set()
    for name in (agent.name for agent in agents if agent.name):
        if folded(name) in taken:
            raise ValueError(f"two agents are called {name!r}. Rename one, or use copies=2")
        taken.add(folded(name))
