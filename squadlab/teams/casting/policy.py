"""The rules of a cast."""

from typing import Literal, Self

from pydantic import NonNegativeInt, model_validator

from squadlab.teams.casting.universes import CUSTOM, UNIVERSES, Universe, find_universe, spelling
from squadlab.values.value import Value

Overflow = Literal["generic", "rotate", "reject"]


class Policy(Value):
    universe: str | None = None
    """An id or a label. `None`: custom if there are names, else the first that is allowed."""
    names: dict[str, str] = {}  # noqa: RUF012
    """The custom universe: a name for each role."""
    overflow: Overflow = "generic"
    allowlist: tuple[str, ...] | None = None
    """The universes that may be used. `None` allows all; custom names are always allowed."""
    capacity: dict[str, NonNegativeInt] = {}  # noqa: RUF012
    """The most characters to take from a universe."""

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        if self.is_custom:
            distinct = {name.strip().casefold() for name in self.names.values()} - {""}
            if not distinct or len(distinct) < len(self.names):
                raise ValueError(
                    "the custom universe needs a different name for each role, such as "
                    f'names={{"lead": "Picard"}}, not {self.names}'
                )
        elif self.universe is not None:
            if not find_universe(self.universe):
                known = ", ".join(universe.id for universe in UNIVERSES)
                raise ValueError(f"unknown universe {self.universe!r}. Use: {known}, {CUSTOM}")
            if self.names:
                raise ValueError(f'names go with universe="custom", not {self.universe!r}')
            if not self.allows(self.universe):
                allowed = ", ".join(self.allowlist or ["nothing"])
                raise ValueError(f"{self.universe!r} is not on the allowlist, which has: {allowed}")
        return self

    @property
    def is_custom(self) -> bool:
        return spelling(self.universe) == CUSTOM if self.universe else bool(self.names)

    def allows(self, universe: str) -> bool:
        if self.allowlist is None or "*" in self.allowlist:
            return True
        return spelling(universe) in map(spelling, self.allowlist)

    @property
    def source(self) -> Universe:
        """Where characters come from. It has none if nothing allowed is built in."""
        wanted = [self.universe] if self.universe else [*(self.allowlist or ()), UNIVERSES[0].id]
        usable = (find_universe(name) for name in wanted if self.allows(name))
        found = None if self.is_custom else next(filter(None, usable), None)
        return found or Universe(CUSTOM, CUSTOM, ())

    @property
    def seats(self) -> int:
        """How many characters a team may have before it overflows."""
        source = self.source
        limits = (n for name, n in self.capacity.items() if spelling(name) == spelling(source.id))
        return min([len(source.characters), *limits])
