"""The squads that a study sets against each other."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from squadlab.engine.routes import possible_models
from squadlab.errors import InvalidValueError
from squadlab.providers import prices
from squadlab.providers.calling import reply_limit
from squadlab.squad import Squad
from squadlab.values.agent import Agent
from squadlab.values.model import Escalate, ModelSpec
from squadlab.values.options import RunOptions
from squadlab.values.task import Task
from squadlab.values.team import Routing, Team

BASELINES = ("cheapest alone", "strongest alone", "retries", "escalation")
FEWEST_TRIES = 3
_LONG_PROMPT = 30_000

Single = str | ModelSpec
Routings = Mapping[str, Routing | Team] | Iterable[Routing | Team]


@dataclass(frozen=True)
class Arm:
    squad: Squad
    alone: bool = False
    """Its one member gets the whole objective, with no planning."""

    @property
    def plan(self) -> tuple[Task, ...] | None:
        whole = Task(id="work", text="Achieve the objective.", agent=self.squad.members[0].name)
        return (whole,) if self.alone else None

    @cached_property
    def headroom(self) -> float:
        """What its calls reserve while they are under way, whatever they turn out to cost."""
        dearest = max(
            prices.ceiling(
                model, _LONG_PROMPT, agent.max_tokens or reply_limit(model, agent.effort)
            )
            or 0.0
            for agent in self.squad.agents
            for model in agents_models(agent)
        )
        copies = max(member.copies or 1 for member in self.squad.members)
        return dearest * min(self.squad.max_parallel, copies)


def arms_of(squad: Team | None, routings: Routings | None) -> dict[str, Arm]:
    if routings is None:
        routings = [] if squad is None else [squad]
    if isinstance(routings, str | ModelSpec | Escalate | Team):
        routings = [routings]
    if isinstance(routings, Mapping):
        named = [(str(name), routing) for name, routing in routings.items()]
    else:
        named = [(name_of(routing), routing) for routing in routings]
    names = [name for name, _ in named]
    if isinstance(routings, Mapping) and _is_one_routing(squad, routings):
        raise InvalidValueError(
            f"The routings are named after the squad's agents: {', '.join(names)}. To give each "
            'agent a model, put them in one routing: routings={"mixed": {"lead": "premium"}}'
        )
    if not names or len(set(names)) < len(names):
        raise InvalidValueError(
            f"The routings are {names}. Give some, each with its own name: "
            'routings={"cheap": "fast", "mixed": {"lead": "premium"}}'
        )
    return {name: Arm(_squad(squad, routing)) for name, routing in named}


def baseline_arms(wanted: bool | Iterable[str], arms: Sequence[Arm]) -> dict[str, Arm]:
    """One agent with the first squad's builder's tools, on the models that the study names."""
    if isinstance(wanted, bool):
        wanted = BASELINES if wanted else ()
    names = [wanted] if isinstance(wanted, str) else list(wanted)
    if unknown := [name for name in names if name not in BASELINES]:
        raise InvalidValueError(f"Unknown baseline {unknown[0]!r}. Use: {', '.join(BASELINES)}")
    if not names:
        return {}
    squad = arms[0].squad
    models = sorted((model for arm in arms for model in models_of(arm.squad)), key=list_price)
    cheapest, strongest, tries = models[0], models[-1], max(squad.max_rounds, FEWEST_TRIES)
    ways = {"cheapest alone": (cheapest, cheapest, 1), "retries": (cheapest, cheapest, tries)}
    possible = {name: _alone(squad, *way) for name, way in ways.items()}
    if strongest != cheapest:
        possible["strongest alone"] = _alone(squad, strongest, strongest, 1)
        possible["escalation"] = _alone(squad, cheapest, Escalate([cheapest, strongest]), tries)
    return {name: possible[name] for name in names if name in possible}


def builder_of(squad: Team) -> Agent:
    return next((member for member in squad.members if member.can_write), squad.members[0])


def models_of(squad: Team) -> list[ModelSpec]:
    return [model for agent in squad.agents for model in agents_models(agent)]


def agents_models(agent: Agent) -> list[ModelSpec]:
    return possible_models(agent, RunOptions(objective="any"))


def list_price(model: ModelSpec) -> float:
    """Of an agent's usual mix, which is mostly input."""
    return prices.ceiling(model, 10_000, 1000) or 0.0


def name_of(routing: Any) -> str:
    if isinstance(routing, Escalate):
        return " → ".join(map(name_of, routing.steps))
    if isinstance(routing, Mapping):
        return ", ".join(f"{who}={name_of(model)}" for who, model in routing.items())
    return routing.name if isinstance(routing, ModelSpec | Team) else str(routing)


def _is_one_routing(squad: Team | None, routings: Mapping[str, Any]) -> bool:
    agents = squad.agents if isinstance(squad, Team) else ()
    whom = {word.lower() for agent in agents for word in (agent.name, agent.role)}
    return bool(routings) and all(
        str(name).lower() in whom and not isinstance(routing, Mapping | Team)
        for name, routing in routings.items()
    )


def _squad(squad: Team | None, routing: Routing | Team) -> Squad:
    if isinstance(routing, Team):
        return Squad(**dict(routing))
    if not isinstance(squad, Team):
        raise InvalidValueError(
            f"The routing {name_of(routing)!r} needs a squad as the first argument, "
            f"not {squad!r:.80}."
        )
    return Squad(**dict(squad.with_models(routing)))


def _alone(squad: Squad, lead: ModelSpec, model: ModelSpec | Escalate, rounds: int) -> Arm:
    """The lead only writes the report."""
    builder = builder_of(squad).replace(model=model, copies=1)
    agents = [Agent(role="lead", name=squad.lead.name, model=lead), builder]
    return Arm(Squad(name="Lone agent", agents=agents, max_rounds=rounds), alone=True)
