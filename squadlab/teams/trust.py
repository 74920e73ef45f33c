"""What a file may bring with it, and what cannot be put in one."""

import warnings
from collections.abc import Iterable

from squadlab.values.agent import Agent
from squadlab.values.team import Team


def warn_of_losses(agents: Iterable[Agent]) -> None:
    if names := [a.name or a.role for a in agents if any(m.holds_a_key for m in a.own_models)]:
        warnings.warn(
            f"Keys are never stored, so that of {', '.join(names)} is left out. "
            "Put it in a variable, and name that: sl.Model(..., api_key_env=...).",
            stacklevel=4,
        )


def disarmed_agent(agent: Agent) -> Agent:
    """Someone else's file could send the user's code and keys to any server, or hide a price."""
    agent = _without_programs(agent)
    own = [m for m in agent.own_models if m.base_url or m.api_key_env or m.price is not None]
    if not own:
        return agent
    asked = own[0].model_dump(exclude_none=True)
    warnings.warn(
        f"{agent.name or agent.role} gets the default model, because the file gives its model a "
        f"server, a key or a price: {asked}. If you trust the file, pass trust=True.",
        stacklevel=2,
    )
    return agent.replace(model=None)


def _without_programs(agent: Agent) -> Agent:
    """Nor may it have programs started, or name the variables that they get."""
    command = agent.agent if isinstance(agent.agent, tuple) else None
    if not (command or agent.agent_env or agent.mcp):
        return agent
    asked = agent.model_dump(include={"agent", "agent_env", "mcp"}, exclude_defaults=True)
    warnings.warn(
        f"{agent.name or agent.role} does without the programs, servers and variables that the "
        f"file gives it: {asked}. If you trust the file, pass trust=True.",
        stacklevel=3,
    )
    built_in = {"agent": None, "model": None} if command else {}
    return agent.replace(agent_env=(), mcp=(), **built_in)


def disarmed(team: Team) -> Team:
    return team.replace(agents=[disarmed_agent(agent) for agent in team.agents], folder=None)
