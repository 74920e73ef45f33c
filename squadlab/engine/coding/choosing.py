"""How a squad's coding agents are started, and the check that they can be."""

from typing import get_args

from squadlab.connect.agents.launch import Launch
from squadlab.connect.agents.readiness import obstacle, statuses_of
from squadlab.errors import AgentUnavailableError
from squadlab.values.agent import Agent
from squadlab.values.model import Escalate, ModelChoice, Tier
from squadlab.values.options import RunOptions
from squadlab.values.team import Team

_greeted: set[Launch] = set()


def wanted_model(agent: Agent, team: Team, options: RunOptions) -> ModelChoice | None:
    """One model for a whole mixed squad means its built-in agents."""
    given = options.models.get(agent.name)
    others = [other for other in team.agents if other.agent != agent.agent]
    for_everyone = others and all(options.models.get(other.name) == given for other in others)
    return agent.model if for_everyone or given is None else given


def launch_of(agent: Agent, team: Team, options: RunOptions, step: int = 0) -> Launch:
    """A tier or an `sl.Model` means nothing to a coding agent, which then uses its default."""
    assert agent.agent
    model = wanted_model(agent, team, options)
    if isinstance(model, Escalate):
        model = model.steps[min(step, len(model.steps) - 1)]
    name = model if isinstance(model, str) and model not in get_args(Tier) else None
    return Launch(agent.agent, name, agent.effort, agent.agent_env)


def ready_launches(team: Team, options: RunOptions) -> dict[str, Launch]:
    """By agent name. Refuses those that need setting up."""
    launches = {agent.name: launch_of(agent, team, options) for agent in team.agents if agent.agent}
    _require_ready(launches)
    return launches


def _require_ready(launches: dict[str, Launch]) -> None:
    """One that merely breaks is left to fail its own tasks."""
    found = {launch: obstacle(launch) for launch in launches.values()}
    if not any(found.values()):
        new = [launch for launch in found if launch not in _greeted]
        statuses = dict(zip(new, statuses_of(new), strict=True))
        _greeted.update(launch for launch, status in statuses.items() if status.usable)
        found = {launch: status for launch, status in statuses.items() if status.state != "broken"}
    problems = [
        f"{name} cannot work. {status.fix}"
        for name, launch in launches.items()
        if (status := found.get(launch)) and not status.usable
    ]
    if problems:
        raise AgentUnavailableError("\n".join(problems))
