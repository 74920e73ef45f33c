"""Names that last: `casting/` in a `.squad/` folder or a workspace's `.squadlab/`."""

from collections.abc import Container, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from squadlab.errors import InvalidValueError
from squadlab.teams.casting.history import Cast, casts_in, member_of, with_cast
from squadlab.teams.casting.naming import CastMember, name_agents
from squadlab.teams.casting.policy import Policy
from squadlab.teams.casting.universes import CUSTOM, UNIVERSES, character, find_universe, spelling
from squadlab.teams.folders.names import folder_name, unique_folder_name
from squadlab.teams.folders.state import VERSION, Json, StateFolder, mapping
from squadlab.teams.memory import Memory
from squadlab.teams.workspaces import Location
from squadlab.values.agent import Agent

POLICY, REGISTRY, HISTORY = (f"casting/{name}.json" for name in ("policy", "registry", "history"))
_POLICY_KEYS = {
    "universe": ("current_universe", "universe"),
    "names": ("custom_names", "customNames"),
    "overflow": ("overflow_strategy", "overflowStrategy"),
    "allowlist": ("allowlist_universes", "allowlistUniverses", "universe_allowlist"),
    "capacity": ("universe_capacity", "universeCapacity"),
}
_FIRST_POLICY = {
    "casting_policy_version": "1.1",
    "allowlist_universes": [universe.label for universe in UNIVERSES],
    "overflow_strategy": "generic",
    "universe_capacity": {},
}


class Casting:
    """A team's policy, its registry of names, and the history of its casts.

    `name`, `recast` and `restore` take a team's agents and return them named, in the same order.
    Each records the line-up if it has changed, so call `name` whenever a squad is saved.
    An agent's memory follows it to its new name.
    """

    def __init__(self, folder: Location) -> None:
        self._state = StateFolder(folder)

    @property
    def policy(self) -> Policy:
        stored = self._state.json(POLICY)
        fields = {
            field: stored[key]
            for field, keys in _POLICY_KEYS.items()
            for key in reversed(keys)
            if stored.get(key) is not None
        }
        # Squad's prompts cast from universes that are not built in, such as Firefly.
        if not find_universe(str(fields.get("universe"))):
            fields.pop("universe", None)
        try:
            return Policy(**fields)
        except InvalidValueError as error:
            raise InvalidValueError(f"{self._state.root / POLICY}: {error}") from None

    def set_policy(self, **changes: Any) -> Policy:
        """Change some fields of the `Policy`. It renames nobody."""
        with self._state.locked("casting"):
            policy = self._changed_policy(changes)
            self._write_policy(policy)
        return policy

    @property
    def members(self) -> list[CastMember]:
        """The current line-up."""
        return [member_of(entry) for entry in self._registry().values() if _is_active(entry)]

    def history(self, agent: str | None = None, universe: str | None = None) -> list[Cast]:
        """The casts so far, oldest first: all, or those with an agent or from a universe."""
        return [
            cast
            for cast in casts_in(self._state.json(HISTORY))
            if agent is None or agent.casefold() in (m.name.casefold() for m in cast.members)
            if universe is None or spelling(universe) == spelling(cast.universe)
        ]

    def name(self, agents: Sequence[Agent]) -> tuple[Agent, ...]:
        """The unnamed get their role's registered name, else one that nobody here has had."""
        with self._state.locked("casting"):
            known = _from_lineup(agents, self.members)
            if not all(agent.name for agent in known):
                taken = [member_of(entry).name for entry in self._registry().values()]
                known = name_agents(known, self.policy, taken)
            return self._record(known)

    def recast(
        self, agents: Sequence[Agent], keep: Container[str] = (), **policy: Any
    ) -> tuple[Agent, ...]:
        """Name all but `keep` anew, after any changes to the policy, such as `universe=`."""
        with self._state.locked("casting"):
            changed = self._changed_policy(policy)
            named = name_agents([a if a.name in keep else _called(a, "") for a in agents], changed)
            self._write_policy(changed)
            return self._record_renaming(agents, named)

    def rename(self, agents: Sequence[Agent], names: Mapping[str, str]) -> tuple[Agent, ...]:
        """Give some agents the names that the user chose, old to new."""
        with self._state.locked("casting"):
            renamed = [_called(agent, names.get(agent.name, agent.name)) for agent in agents]
            return self._record_renaming(agents, renamed)

    def restore(self, agents: Sequence[Agent], cast_id: str) -> tuple[Agent, ...]:
        """Give back the names of an earlier cast, role by role. Whoever joined since is kept."""
        with self._state.locked("casting"):
            casts = {cast.id: cast for cast in self.history()}
            if cast_id not in casts:
                known = ", ".join(casts) or "none"
                raise InvalidValueError(f"There is no cast {cast_id!r}. The casts: {known}.")
            lineup = casts[cast_id].members
            if not all(member.role for member in lineup):
                raise InvalidValueError(
                    f"The cast {cast_id!r} has names but no roles, so it cannot be restored. "
                    "Choose one that squadlab recorded."
                )
            named = name_agents(_restored(agents, lineup), self.policy)
            return self._record_renaming(agents, named)

    def _changed_policy(self, changes: Json) -> Policy:
        """A universe and custom names exclude each other, so choosing one drops the other."""
        is_choice = "universe" in changes or "names" in changes
        dropped: Json = {"universe": None, "names": {}} if is_choice else {}
        return self.policy.replace(**dropped | changes)

    def _write_policy(self, policy: Policy) -> None:
        stored = self._state.json(POLICY) or dict(_FIRST_POLICY)
        before = self.policy.model_dump(mode="json")
        for field, value in policy.model_dump(mode="json").items():
            keys = _POLICY_KEYS[field]
            if value != before[field]:
                stored[next((key for key in keys if key in stored), keys[0])] = value
        self._state.write_json(POLICY, stored)

    def _registry(self) -> Json:
        entries = mapping(self._state.json(REGISTRY).get("agents"))
        return {key: entry for key, entry in entries.items() if member_of(entry).name}

    def _record_renaming(self, old: Sequence[Agent], new: Sequence[Agent]) -> tuple[Agent, ...]:
        """Each new name is registered with the old one's folder, so that memory follows it."""
        memory = Memory(self._state.root).as_listed_now()
        folders = {
            now.name: memory.folder_of(then.name).removeprefix("agents/")
            for then, now in zip(old, new, strict=True)
            if then.name not in ("", now.name)
        }
        self._record(old)
        return self._record(new, folders)

    def _record(self, agents: Sequence[Agent], folders: Json | None = None) -> tuple[Agent, ...]:
        """The history goes first: after a kill, the registry is behind, and this runs again."""
        members = [CastMember(agent.name, agent.role) for agent in agents if agent.name]
        if folders or (members and sorted(members) != sorted(self.members)):
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            history, registry = self._state.json(HISTORY), self._state.json(REGISTRY)
            entries = _registered(mapping(registry.get("agents")), members, now, folders or {})
            used = [str(e.get("universe") or CUSTOM) for e in entries.values() if _is_active(e)]
            if not self._state.file(POLICY):
                self._state.write_json(POLICY, _FIRST_POLICY)
            if [list(cast.members) for cast in casts_in(history)[-1:]] != [members]:
                universe = max(used, key=used.count)
                self._state.write_json(HISTORY, with_cast(history, members, universe, now))
            self._state.write_json(REGISTRY, registry | {"version": VERSION, "agents": entries})
        return tuple(agents)


def _is_active(entry: object) -> bool:
    return isinstance(entry, dict) and entry.get("status", "active") == "active"


def _retired(entry: Json) -> Json:
    return {key: value for key, value in entry.items() if key != "folder"} | {"status": "retired"}


def _called(agent: Agent, name: str) -> Agent:
    return agent.model_copy(update={"name": name})


def _from_lineup(agents: Sequence[Agent], lineup: Sequence[CastMember]) -> tuple[Agent, ...]:
    """Each unnamed agent takes the first free name of its role."""
    taken = {agent.name.casefold() for agent in agents}
    named = []
    for agent in agents:
        free = (m.name for m in lineup if m.role == agent.role and m.name.casefold() not in taken)
        named.append(_called(agent, agent.name or next(free, "")))
        taken.add(named[-1].name.casefold())
    return tuple(named)


def _restored(agents: Sequence[Agent], lineup: Sequence[CastMember]) -> list[Agent]:
    stays = [a if (a.name, a.role) in lineup else _called(a, "") for a in agents]
    earlier = _from_lineup(stays, lineup)
    taken = {agent.name.casefold() for agent in earlier}
    return [
        then if then.name or now.name.casefold() in taken else now
        for now, then in zip(agents, earlier, strict=True)
    ]


def _registered(entries: Json, members: Sequence[CastMember], now: str, folders: Json) -> Json:
    """The members in their order, then everyone else, retired. Unknown fields are kept."""
    keys = {member_of(entry).name: key for key, entry in entries.items()}
    active: Json = {}
    for name, role in members:
        key = keys.get(name) or folder_name(name)
        if name not in keys and (key in entries or key in active):
            key = unique_folder_name(name)
        origin = next((u.label for u in UNIVERSES if character(name) in u.characters), CUSTOM)
        new = {"persistent_name": name, "universe": origin, "created_at": now}
        active[key] = new | mapping(entries.get(key)) | {"role": role, "status": "active"}
        active[key] |= {"folder": folders[name]} if name in folders else {}
    return active | {
        key: _retired(entry) if _is_active(entry) else entry
        for key, entry in entries.items()
        if key not in active
    }
