"""The routings that a search tries: a model for each role, an effort, and ladders of these."""

import random
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from squadlab.errors import InvalidValueError
from squadlab.squad import Squad
from squadlab.study.arms import Arm, Single, builder_of, name_of
from squadlab.study.racing import Ladder
from squadlab.values.model import Effort, Escalate
from squadlab.values.team import Team

Models = Sequence[Single] | Mapping[str, Sequence[Single]]

MOST_ROUTINGS = 32
_USAGE = 'Give a list, models=["fast", "premium"], or lists by role: {"lead": ["fast", "premium"]}'


@dataclass(frozen=True)
class _Routing:
    models: Mapping[str, Single]
    effort: Effort | None

    @property
    def variety(self) -> int:
        """How many different models it has."""
        return len(set(self.models.values()))

    @property
    def name(self) -> str:
        models = name_of(next(iter(self.models.values())) if self.variety == 1 else self.models)
        return f"{models} ({self.effort} effort)" if self.effort else models


class Candidates:
    def __init__(
        self, squad: Team, models: Models, efforts: Sequence[Effort | None], seed: int
    ) -> None:
        self._squad = Squad(**dict(squad))
        options = _by_role(squad, models)
        every = [
            _Routing(dict(zip(options, chosen, strict=True)), effort)
            for effort in efforts or [None]
            for chosen in product(*options.values())
        ]
        self.possible = len(every)
        if len(every) > MOST_ROUTINGS:
            random.Random(seed).shuffle(every)
            every.sort(key=lambda routing: routing.variety)
            del every[max(MOST_ROUTINGS, sum(routing.variety == 1 for routing in every)) :]
        self._routings = {routing.name: routing for routing in every}
        if len(self._routings) < max(len(every), 2):
            raise InvalidValueError(
                f"A search needs two or more routings with different names, and has "
                f"{list(self._routings)}. Each model needs its own id. {_USAGE}"
            )
        builder = builder_of(squad).name
        climbs = [key for key in options if builder in squad.models_by_agent({key: "any"})]
        self._climber = builder if builder in climbs else next(iter(climbs), None)
        self.arms = {name: self.arm((name,)) for name in self._routings}

    def families(self, ladders: bool) -> dict[str, Hashable]:
        """The steps of a ladder differ only in the builder's model."""
        return {
            name: (one.effort, *(m for who, m in one.models.items() if who != self._climber))
            if ladders and self._squad.max_rounds > 1
            else name
            for name, one in self._routings.items()
        }

    def arm(self, ladder: Ladder) -> Arm:
        steps = [self._routings[name] for name in ladder]
        squad, effort = self._squad.with_models(steps[0].models), steps[0].effort
        if len(steps) > 1 and self._climber:
            climbing = Escalate([step.models[self._climber] for step in steps])
            squad = squad.with_models({self._climber: climbing})
            squad = squad.replace(max_rounds=max(squad.max_rounds, len(steps)))
        if effort:
            squad = squad.replace(agents=[agent.replace(effort=effort) for agent in squad.agents])
        return Arm(squad)

    def name(self, ladder: Ladder) -> str:
        steps = [self._routings[name] for name in ladder]
        if len(steps) == 1 or not self._climber:
            return ladder[0]
        climbing = " → ".join(name_of(step.models[self._climber]) for step in steps)
        return _Routing({**steps[0].models, self._climber: climbing}, steps[0].effort).name


def _by_role(squad: Team, models: Models) -> dict[str, list[Single]]:
    if not isinstance(models, Mapping):
        return dict.fromkeys((agent.role for agent in squad.agents), _listed(models))
    try:
        squad.models_by_agent(dict.fromkeys(map(str, models), "any"))
    except InvalidValueError as error:
        problem = f"The keys of models= must be roles or agents' names. {error}"
        raise InvalidValueError(f"{problem}\n{_USAGE}") from None
    if not models:
        raise InvalidValueError(f"models= is empty. {_USAGE}")
    return {who: _listed(some) for who, some in models.items()}


def _listed(given: Any) -> list[Single]:
    several = isinstance(given, Iterable) and not isinstance(given, Single | Mapping | Escalate)
    models = list(given) if several else [given]
    if not models or not all(isinstance(model, Single) for model in models):
        raise InvalidValueError(f"models= cannot take {name_of(given)!r:.80}. {_USAGE}")
    return list(dict.fromkeys(models))
