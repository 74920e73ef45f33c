"""The models to choose among. A form holds a choice by its key; the empty key is the default."""

from contextlib import suppress
from typing import NamedTuple

from squadlab.errors import SquadlabError
from squadlab.providers import catalog, prices
from squadlab.providers.routing import route
from squadlab.values.agent import Agent
from squadlab.values.coding_agent import name_of
from squadlab.values.model import Escalate, ModelChoice, ModelSpec


class Option(NamedTuple):
    key: str
    title: str
    detail: str = ""
    tier: str = ""
    price: str = ""


def served(choice: ModelChoice | None, role: str = "") -> ModelSpec | None:
    """The model that would be called first. `None` if none can be."""
    with suppress(SquadlabError):
        return route(override=choice, agent_model=None, role=role, kind=None)[0].model
    return None


def title_of(choice: ModelChoice | None) -> str:
    if isinstance(choice, Escalate):
        return " → ".join(map(title_of, choice.steps))
    return choice.id if isinstance(choice, ModelSpec) else choice or "Default model"


def _rate(dollars: float) -> str:
    return f"${dollars:.2f}" if round(dollars, 2) == round(dollars, 6) else f"${dollars:g}"


class Menu:
    def __init__(self) -> None:
        self._choices: dict[str, ModelChoice] = {name: name for name in catalog.TIER_NAMES[::-1]}
        default = catalog.chosen_default()
        for row in catalog.reachable():
            # The default may have a server of its own, which its id alone would lose.
            self.key(default if default and title_of(default) == row["model"] else row["model"])

    def key(self, choice: ModelChoice | None) -> str:
        """The choice's key. From now on it is on the menu."""
        if choice is None:
            return ""
        known = next((key for key, one in self._choices.items() if one == choice), None)
        key = known or (choice if isinstance(choice, str) else f"#{len(self._choices)}")
        self._choices[key] = choice
        return key

    def choice(self, key: str) -> ModelChoice | None:
        return self._choices.get(key, key.strip()) or None

    def option(self, key: str, agent: Agent | None = None) -> Option:
        choice = self.choice(key)
        title = title_of(choice)
        if agent and agent.agent:
            return Option(key, title, f"run by {name_of(agent.agent)}")
        if choice is None and agent is None and catalog.chosen_default() is None:
            return Option(key, title, "not set: each role gets its usual tier")
        if not (model := served(choice, agent.role if agent else "")):
            return Option(key, title, "not set" if choice is None else "not connected")
        rates = next(iter(prices.rates(model)), None)
        price = f"{_rate(rates.input)} / {_rate(rates.output)}" if rates else "no price"
        tier = catalog.tier_of(model) or ""
        if key in catalog.TIER_NAMES:
            return Option(key, f"{key.title()} tier", model.name, tier, price)
        if title == model.id:
            return Option(key, model.name, model.provider, tier, price)
        return Option(key, title, model.name, tier, price)

    def matching(self, text: str, agent: Agent | None = None) -> list[Option]:
        """Those that hold every word. A whole id that is not listed is offered as it is."""
        options = (self.option(key, agent) for key in ("", *self._choices))
        wanted = text.casefold().split()
        found = [one for one in options if all(w in " ".join(one).casefold() for w in wanted)]
        with suppress(SquadlabError):
            if "/" in text and (typed := catalog.named(text).id) not in self._choices:
                found.append(self.option(typed, agent))
        return found
