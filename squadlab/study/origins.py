"""What a study's routings stood for when they ran. Tiers and prices can change afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass

from squadlab.report.appendix import prices_version
from squadlab.squad import Squad
from squadlab.study.arms import agents_models
from squadlab.values.agent import Agent
from squadlab.values.model import ModelSpec


@dataclass(frozen=True)
class Origin:
    squad: str
    models: Mapping[str, str]
    """By agent."""
    prices: str


def origins_of(squads: Mapping[str, Squad]) -> dict[str, Origin]:
    return {
        name: Origin(squad.name, {a.name: _models(a) for a in squad.agents}, prices_version())
        for name, squad in squads.items()
    }


def _models(agent: Agent) -> str:
    models = ", ".join(dict.fromkeys(map(_model, agents_models(agent))))
    return f"{models}, {agent.effort} effort" if agent.effort else models


def _model(model: ModelSpec) -> str:
    if not model.price:
        return model.id
    return f"{model.id} (priced at ${model.price[0]:g} in, ${model.price[1]:g} out per million)"
