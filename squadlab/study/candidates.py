"""The routings that a search tries: a model for each role, an effort, and ladders of these."""

import random
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from squadlab.errors import InvalidValueError
from squadlab.squad import Squad
from squadlab.study.arms import Arm, builder_of, name_of
from squadlab.study.racing import Ladder
from squadlab.values.model import Effort, Escalate, ModelSpec
from squadlab.values.team import Team

Single = str | ModelSpec
Models = Sequence[Single] | Mapping[str, Sequence[Single]]

MOST_ROUTINGS = 32


@dataclass(frozen=True)
class _Routing:
    models: Mapping[str, Single]
    effort: Effort | None

    @property
    def name(self) -> str:
        first, *others = self.models.values()
        models = name_of(first if all(other == first for other in others) else self.models)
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
        if len(every) > MOST_ROUTINGS:  # Those with the fewest different models come first.
            random.Random(seed).shuffle(every)
            every.sort(key=lambda routing: len(set(routing.models.values())))
            every = every[
                : max(MOST_ROUTINGS, sum(len(set(r.models.values())) == 1 for r in every))
            ]
        self._routings = {routing.name: routing for routing in every}
        if len(self._routings) < max(len(every), 2):
            raise InvalidValueError(
                f"A search needs two or more routings with different names, and has "
                f"{list(self._routings)}. Give several models, each with its own id."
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
        models = dict.fromkeys((agent.role for agent in squad.agents), models)
    listed: dict[str, list[Single]] = {
        who: [some] if isinstance(some, str | ModelSpec) else list(dict.fromkeys(some))
        for who, some in models.items()
    }
    if not listed or not all(listed.values()):
        raise InvalidValueError('models= is empty. Give some: models=["fast", "premium"]')
    return listed
