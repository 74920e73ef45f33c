"""Giving roles their names. Nothing here is random, and nothing touches a file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from squadlab.errors import InvalidValueError
from squadlab.teams.casting.policy import Overflow, Policy
from squadlab.teams.casting.universes import Character, character
from squadlab.values.agent import Agent

DEFAULT_ROLES = ("lead", "developer", "tester")
LARGEST_CAST = 10_000
_CAST_AS = {"qa": "tester", "writer": "scribe"}


class CastMember(NamedTuple):
    name: str
    role: str

    @property
    def display_name(self) -> str:
        title = " ".join(word[:1].upper() + word[1:] for word in self.role.split("-"))
        return f"{self.name} — {title}" if title else self.name

    @property
    def personality(self) -> str:
        return self._character.personality

    @property
    def backstory(self) -> str:
        return self._character.backstory

    @property
    def _character(self) -> Character:
        return character(self.name) or Character(
            self.name,
            (),
            "Steady and plain-spoken. Lets the work speak.",
            "Joined for this project, and builds a record with each task.",
        )


def cast(
    roles: Sequence[str] = DEFAULT_ROLES,
    universe: str | None = None,
    size: int | None = None,
    *,
    names: Mapping[str, str] | None = None,
    overflow: Overflow = "generic",
    allowlist: Sequence[str] | None = None,
) -> list[CastMember]:
    """Name a team after fictional characters. The same arguments always give the same cast.

    Args:
        roles: Served in this order, each by the first free character who prefers it.
        universe: `usual-suspects` (the default), `oceans-eleven` or `custom`.
        size: Seats beyond `roles` go to the remaining characters, in their own roles.
        names: The custom universe, as role: name. It is the whole cast, in its own order.
        overflow: When characters run out: `generic` (Agent1), `rotate` (Keyser 2) or `reject`.
        allowlist: The only universes that may be used.
    """
    policy = Policy(universe=universe, names=names or {}, overflow=overflow, allowlist=allowlist)
    if policy.is_custom:
        return [CastMember(name.strip(), role) for role, name in policy.names.items()]
    return fill(roles, policy, size=size)


def fill(
    roles: Sequence[str], policy: Policy, taken: Iterable[str] = (), size: int | None = None
) -> list[CastMember]:
    """A member for each role and spare seat. None gets a name in `taken`, in any letter case."""
    if isinstance(roles, str) or not all(isinstance(role, str) and role.strip() for role in roles):
        raise InvalidValueError(f'Roles are a list such as ["lead", "tester"], not {roles!r}.')
    if size is not None and not (isinstance(size, int) and 0 <= size <= LARGEST_CAST):
        raise InvalidValueError(f"A cast's size is from 0 to {LARGEST_CAST}, not {size!r}.")
    call = _CastingCall(policy, taken)
    return [call.next_for(role) for role in [*roles, *[None] * ((size or 0) - len(roles))]]


def name_agents(
    agents: Sequence[Agent], policy: Policy | None = None, taken: Iterable[str] = ()
) -> tuple[Agent, ...]:
    """The same agents in the same order, with a name for each that has none.

    Nobody is renamed, and an agent added at the end never changes an earlier one's name.
    `taken` holds further names to keep clear of. `CastMember(agent.name, agent.role)` has the
    personality, and `character(agent.name)` tells whether the name is a character's at all.
    """
    policy = policy or Policy()
    call = _CastingCall(policy, [*taken, *(agent.name for agent in agents)])
    named = list(agents)
    # The lead goes first, or a role that nobody prefers would take the lead's character.
    for place, agent in sorted(enumerate(agents), key=lambda pair: not pair[1].is_lead):
        if not agent.name:
            role = agent.role if agent.role in policy.names else _as_cast(agent.role)
            named[place] = agent.model_copy(update={"name": call.next_for(role).name})
    return tuple(named)


def _as_cast(role: str) -> str:
    return _CAST_AS.get(role, role.replace("_", "-").replace(" ", "-"))


class _CastingCall:
    """Hands out names, each once."""

    def __init__(self, policy: Policy, taken: Iterable[str]) -> None:
        self._policy = policy
        self._custom = [Character(n.strip(), (role,), "", "") for role, n in policy.names.items()]
        self._characters = policy.source.characters
        self._seats = policy.seats
        self._taken = {name.casefold() for name in taken}
        self._extras = filter(self._is_free, self._overflow())

    def next_for(self, role: str | None) -> CastMember:
        """`None` is a spare seat, which its character fills in the role that it prefers."""
        chosen = self._best(role) or next(self._extras, None)
        if chosen is None:
            raise InvalidValueError(
                f"No character of {self._policy.source.label!r} is left for "
                f"{f'the role {role!r}' if role else 'another seat'}, and overflow is 'reject'. "
                "Make the team smaller, name the agent, or use 'generic' or 'rotate'."
            )
        self._taken.add(chosen.name.casefold())
        return CastMember(chosen.name, role or chosen.roles[0])

    def _is_free(self, candidate: Character) -> bool:
        return candidate.name.casefold() not in self._taken

    def _best(self, role: str | None) -> Character | None:
        if self._custom:
            return next((c for c in self._custom if role in c.roles and self._is_free(c)), None)
        free = list(filter(self._is_free, self._characters))
        if len(self._characters) - len(free) >= self._seats:
            return None
        return min(free, key=lambda c: (c.roles[0] != role, role not in c.roles))

    def _overflow(self) -> Iterator[Character]:
        if self._policy.overflow == "reject":
            return iter(())
        again = self._custom or self._characters
        if self._policy.overflow == "rotate" and again:
            return (c._replace(name=f"{c.name} {n}") for n in count(2) for c in again)
        return (Character(f"Agent{n}", ("developer",), "", "") for n in count(1))
