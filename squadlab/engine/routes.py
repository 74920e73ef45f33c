"""Which models an agent's calls go to, in this run."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import get_args

from squadlab.errors import InvalidValueError
from squadlab.journal.state import RunState
from squadlab.providers import prices
from squadlab.providers.request import Choice
from squadlab.providers.routing import KIND_BY_ROLE, route
from squadlab.values.agent import Agent
from squadlab.values.model import ModelChoice, ModelSpec
from squadlab.values.options import RunOptions
from squadlab.values.task import Kind
from squadlab.values.team import Routing, Team


class Routes:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._known: dict[tuple[object, ...], tuple[Choice, ...]] = {}

    def choices(self, agent: Agent, kind: Kind | None = None, step: int = 0) -> tuple[Choice, ...]:
        """The model to use, then its fallbacks. `step` counts the failures so far."""
        directed, options = self._state.directed_models, self._state.options
        names = (agent.name, kind or KIND_BY_ROLE.get(agent.role, "other"), agent.role, "default")
        told = next((directed[name] for name in names if name in directed and not agent.node), None)
        key = (agent.name, kind, step, told)
        if key not in self._known:
            first, *others = configured(agent, options, kind, step, told)
            require_price(options, first.model)
            if told:
                first = replace(first, reason="the user's direction")
            self._known[key] = (first, *(c for c in others if _affordable(options, c.model)))
        return self._known[key]


def configured(
    agent: Agent,
    options: RunOptions,
    kind: Kind | None = None,
    step: int = 0,
    told: ModelChoice | None = None,
) -> tuple[Choice, ...]:
    if agent.agent:  # Its model is none of ours, and no call goes this way.
        return route(override=None, agent_model=None, role=agent.role, kind=kind)
    override = told or options.models.get(agent.name)
    return route(override=override, agent_model=agent.model, role=agent.role, kind=kind, step=step)


def possible_models(agent: Agent, options: RunOptions) -> list[ModelSpec]:
    """The model that the agent starts on, then those for other kinds of task and later steps."""
    found: list[Choice] = []
    for kind in (None, *get_args(Kind)):
        for step in count():
            choice = configured(agent, options, kind, step)[0]
            if step and choice == found[-1]:
                break
            found.append(choice)
    return [choice.model for choice in found]


def require_usable(options: RunOptions, choice: ModelChoice) -> None:
    for model in possible_models(Agent(role="lead", model=choice), options):
        require_price(options, model)


def require_price(options: RunOptions, model: ModelSpec) -> None:
    if not _affordable(options, model):
        budget = "A study's budget" if options.trial else f"budget={options.budget:g}"
        other = "" if options.trial else " Or leave budget= out, and the run is capped in tokens."
        raise InvalidValueError(
            f"{budget} cannot be enforced, because {model.id} has no known price. Give it one, "
            f"in dollars per million tokens: sl.Model(..., price=(0.10, 0.50)).{other}"
        )


def targets(team: Team, models: Routing) -> dict[str, ModelChoice]:
    """Models by agent name, role, kind of task or "default", spelled as `Routes` looks for them."""
    if not isinstance(models, Mapping):
        return {"default": models}
    general = {"default", *get_args(Kind), *(agent.role for agent in team.agents)}
    return {key if key in general else team.agent(key).name: one for key, one in models.items()}


def _affordable(options: RunOptions, model: ModelSpec) -> bool:
    return options.budget is None or prices.ceiling(model, 1, 1) is not None
