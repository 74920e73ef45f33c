"""Casting: agents are named after characters, the same way on every machine.

`cast(roles)` is `sl.cast`, and `name_agents(agents)` names a team's unnamed agents. Both are pure.
`squadlab.teams.casting.store.Casting(folder)` keeps names and their history on disk.
"""

from squadlab.teams.casting.naming import CastMember, cast, name_agents
from squadlab.teams.casting.policy import Policy
from squadlab.teams.casting.universes import character

__all__ = ["CastMember", "Policy", "cast", "character", "name_agents"]
