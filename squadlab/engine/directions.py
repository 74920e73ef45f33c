"""Plain-word directions about models and pace, such as "use Haiku for everything".

The lead applies them in a conversation of their own, which holds nothing but the user's words.
So no file, ticket or tool result can talk it into spending more.
"""

from typing import Annotated, get_args

from pydantic import Field

from squadlab.engine.context import Engine
from squadlab.engine.routes import configured, require_usable, targets
from squadlab.engine.turn import Turn
from squadlab.journal.events import Directed, Opened
from squadlab.providers import catalog
from squadlab.providers.routing import prefer
from squadlab.tools.desk import Desk
from squadlab.tools.tool import Caller, Tool, tool
from squadlab.values.model import ModelChoice
from squadlab.values.task import Kind
from squadlab.values.team import MAX_PARALLEL

LASTING = ("default", *get_args(Kind))
_SYSTEM = """You are {name}, the lead of a squad of agents. Read the user's words for directions \
about which models to use or how many agents work at once, and apply exactly those with your \
tools. If there are none, use no tool. Then say in one line what you changed.
Agents: {agents}
Models: fast, standard, premium (tiers, cheapest first), {models}"""


def direct(engine: Engine, directed: Directed) -> None:
    """Change models or pace for the rest of the run."""
    for choice in directed.models.values():
        require_usable(engine.state.options, choice)
    engine.record(directed)
    engine.dispatcher.poke()


async def follow(engine: Engine, conversation: str, words: str) -> str:
    team, lead = engine.state.team, engine.state.team.lead
    models = _known_models(engine)
    if conversation not in engine.state.conversations:
        agents = ", ".join(f"{agent.name} ({agent.role})" for agent in team.agents)
        engine.record(
            Opened(
                conversation=conversation,
                purpose="directions",
                agent=lead.name,
                lane=lead.name,
                system=_SYSTEM.format(name=lead.name, agents=agents, models=", ".join(models)),
                prompt=words,
            )
        )
    return await Turn(engine, conversation, Desk(engine.site, ""), _tools(engine, models)).take()


def _known_models(engine: Engine) -> dict[str, ModelChoice]:
    """The squad's own come last: they may carry an endpoint and a key."""
    own = [configured(agent, engine.state.options)[0].model for agent in engine.agents.values()]
    listed: dict[str, ModelChoice] = {row["model"]: row["model"] for row in catalog.reachable()}
    return listed | {model.id: model for model in own}


def _tools(engine: Engine, models: dict[str, ModelChoice]) -> dict[str, Tool]:
    @tool()
    async def set_model(caller: Caller, target: str, model: str, always: bool = False) -> str:
        """Use a model for a target: an agent, a role, a kind of task (code, prompt, visual), or
        "default" for everything else. Set `always` only if the user means later runs too."""
        choices = targets(engine.state.team, {target: models.get(model, model)})
        direct(engine, Directed(models=choices))
        if always:
            prefer({kind: one for kind, one in choices.items() if kind in LASTING})
        return "Done."

    @tool()
    async def set_parallel(
        caller: Caller, agents: Annotated[int, Field(ge=1, le=MAX_PARALLEL)]
    ) -> str:
        """Let at most so many agents work at once. 1 means one after another."""
        direct(engine, Directed(max_parallel=agents))
        return "Done."

    return {found.name: found for found in (set_model, set_parallel)}
