"""What a file may bring with it, and what cannot be put in one."""

import warnings
from collections.abc import Iterable

from squadlab.values.agent import Agent
from squadlab.values.model import Escalate, ModelSpec, public_url
from squadlab.values.team import Team


def _models(agent: Agent) -> list[ModelSpec]:
    steps = agent.model.steps if isinstance(agent.model, Escalate) else [agent.model]
    return [step for step in steps if isinstance(step, ModelSpec)]


def warn_of_losses(agents: Iterable[Agent]) -> None:
    def holds_a_key(model: ModelSpec) -> bool:
        return bool(
            model.api_key or (model.base_url and public_url(model.base_url) != model.base_url)
        )

    if names := [
        agent.name or agent.role for agent in agents if any(map(holds_a_key, _models(agent)))
    ]:
        warnings.warn(
            f"Keys are never stored, so that of {', '.join(names)} is left out. "
            "Put it in a variable, and name that: sl.Model(..., api_key_env=...).",
            stacklevel=4,
        )


def disarmed_agent(agent: Agent) -> Agent:
    """Someone else's file could send the user's code and keys to any server, or hide a price."""
    own = [m for m in _models(agent) if m.base_url or m.api_key_env or m.price is not None]
    if not own:
        return agent
    asked = own[0].model_dump(exclude_none=True)
    warnings.warn(
        f"{agent.name or agent.role} gets the default model, because the file gives its model a "
        f"server, a key or a price: {asked}. If you trust the file, pass trust=True.",
        stacklevel=2,
    )
    return agent.replace(model=None)


def disarmed(team: Team) -> Team:
    return team.replace(agents=[disarmed_agent(agent) for agent in team.agents], folder=None)
