"""All that a squad does but run: where it comes from, how it is named, and how it is kept."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from squadlab.errors import InvalidValueError
from squadlab.teams import defaults, saved
from squadlab.teams.browsing import Files
from squadlab.teams.casting import Policy, character, name_agents
from squadlab.teams.casting.universes import UNIVERSES
from squadlab.teams.templates import Category, save_template, template
from squadlab.teams.workspaces import Location
from squadlab.values.agent import Agent
from squadlab.values.team import Team

if TYPE_CHECKING:
    from squadlab.teams.casting.store import Casting
    from squadlab.teams.memory import Memory

Renaming = Callable[["Casting", Sequence[Agent], set[str]], Sequence[Agent]]


class Ensemble(Team):
    """A squad is known by its name: one that has a saved squad's name has its workspace too."""

    @classmethod
    def from_template(cls, name: str) -> Self:
        """One of `sl.templates()`."""
        return cls.of(template(name).squad)

    @classmethod
    def load(cls, name: str) -> Self:
        """One of `sl.squads()`, by its name or its id."""
        return cls.of(defaults.team_called(str(name)))

    @classmethod
    def from_workspace(cls, path: Location, trust: bool = False) -> Self:
        """The squad that has this workspace. Failing that, one is restored or begun, and saved.

        `trust` keeps the servers, key variables and prices in a manifest written elsewhere.
        """
        found = saved.inspect_workspace(path, trust)
        squad = cls.of(found.squad)
        if found.mode == "open":
            return squad
        return squad.save(found.path, overwrite=found.mode == "moved")

    @classmethod
    def of(cls, team: Team) -> Self:
        """The same squad, with this class's verbs."""
        return cls(**dict(team))

    def save(
        self,
        workspace: Location | None = None,
        *,
        replacing: str | None = None,
        overwrite: bool = True,
    ) -> Self:
        """Keep the squad under its name. Runs that have started are not affected.

        Args:
            workspace: Its own folder, which is made if need be. By default, the one that it has.
            replacing: The saved squad that this is an edit of, if the name has changed.
            overwrite: Whether it may take the place of a saved squad of the same name.
        """
        saved.save(self, workspace, replacing, overwrite)
        return self

    def rename(self, name: str) -> Self:
        """Rename the saved squad. It keeps its id, workspace, memory and schedules."""
        return self.replace(name=saved.rename(saved.own_record(self).name, name).name)

    def duplicate(self, name: str | None = None, workspace: Location | None = None) -> Self:
        """Save a copy, which starts with no memory."""
        copy = self.replace(name=name or saved.free_name(f"{self.name} copy"), folder=None)
        return copy.save(workspace, overwrite=False)

    def delete(self, keep_workspace: bool = True) -> None:
        """Remove the saved squad. Its runs stay, as does a folder that squadlab did not make."""
        saved.delete(saved.own_record(self).name, keep_workspace)

    def save_as_template(
        self, name: str | None = None, category: Category = "custom", icon: str = ""
    ) -> str:
        """Returns the name that `from_template` takes."""
        return save_template(self, name, category, icon).name

    @property
    def id(self) -> str | None:
        """The saved squad's id, which a rename keeps. `None` if it is not saved."""
        return found.id if (found := saved.record_of(self)) else None

    @property
    def workspace(self) -> Path | None:
        return found.workspace if (found := saved.record_of(self)) else None

    @property
    def files(self) -> Files:
        """Browse, read and search the workspace."""
        if workspace := self.workspace:
            return Files(workspace)
        raise InvalidValueError(
            f"{self.name} has no workspace. squad.save(workspace=...) sets one."
        )

    @property
    def memory(self) -> "Memory":
        """Its agents' notes, and its decisions."""
        from squadlab.teams.memory import Memory

        return Memory(self._own_folder())

    @property
    def casting(self) -> "Casting":
        """Its policy for names, and the history of its casts."""
        from squadlab.teams.casting.store import Casting

        return Casting(self._own_folder())

    def add(self, *agents: Agent) -> Self:
        """A copy with more agents. A lead replaces the lead, and nobody is renamed."""
        if strays := [one for one in agents if not isinstance(one, Agent)]:
            raise InvalidValueError(
                f"add() takes agents, such as sl.Agent(...), not {strays[0]!r}."
            )
        everyone = [*self.agents, *agents]
        named = _in_character(everyone, name_agents(everyone, *self._casting_terms()))
        return super().add(*named[len(self.agents) :])

    def recast(self, universe: str | None = None, **policy: Any) -> Self:
        """A copy with everyone named anew. It takes `sl.cast`'s names, overflow and allowlist.

        A saved squad is saved again, and a `.squad/` folder is edited. Memory follows each agent.
        """
        policy |= {"universe": universe} if universe else {}
        if self._is_kept():
            return self._renamed(lambda store, agents, keep: store.recast(agents, keep, **policy))
        nameless = [agent.replace(name="") for agent in self.agents]
        named = name_agents(nameless, Policy(**policy))
        return self.replace(agents=_in_character(self.agents, named))

    def restore_cast(self, cast_id: str) -> Self:
        """A copy with the names of one of `casting.history()`. A saved squad is saved again."""
        return self._renamed(lambda store, agents, _: store.restore(agents, cast_id))

    @classmethod
    def _named(cls, agents: tuple[Agent, ...]) -> tuple[Agent, ...]:
        if all(agent.name for agent in agents):
            return agents
        return _in_character(agents, name_agents(agents, _policy_of(agents)))

    def _renamed(self, change: Renaming) -> Self:
        if self.folder:
            named = _renamed_in_folder(self.folder, self.agents, change)
        else:
            named = change(self.casting, self.agents, set())
        renamed = self.replace(agents=_in_character(self.agents, named))
        return renamed.save() if self.id else renamed

    def _casting_terms(self) -> tuple[Policy, list[str]]:
        """The policy, and the names that a newcomer may not have: they have others' memories."""
        if not self._is_kept():
            return _policy_of(self.agents), []
        policy = self.casting.policy
        if policy.universe is None and not policy.names:
            followed = _policy_of(self.agents).universe
            policy = policy.replace(universe=followed) if policy.allows(followed or "") else policy
        return policy, [member.name for cast in self.casting.history() for member in cast.members]

    def _is_kept(self) -> bool:
        return bool(self.folder or self.id)

    def _own_folder(self) -> Path:
        return Path(self.folder) if self.folder else saved.find(self.name).checked_folder()


def _renamed_in_folder(folder: str, agents: Sequence[Agent], change: Renaming) -> Sequence[Agent]:
    """Charters and routing notes mention names, so those that were not edited are read again."""
    from squadlab.teams.folders.reading import read_team
    from squadlab.teams.folders.renaming import recast_folder

    was = read_team(folder).team
    if strangers := {agent.name for agent in agents} - {agent.name for agent in was.agents}:
        raise InvalidValueError(
            f"{folder} does not list {', '.join(sorted(strangers))}. First use squad.to_folder()."
        )
    names, now = recast_folder(folder, change), read_team(folder).team

    def reread(agent: Agent) -> Agent:
        old, new = was.agent(agent.name), now.agent(names.get(agent.name, agent.name))
        same = (f for f in ("name", "job", "instructions") if getattr(agent, f) == getattr(old, f))
        return agent.model_copy(update={field: getattr(new, field) for field in same})

    return [reread(agent) for agent in agents]


def _policy_of(agents: Sequence[Agent]) -> Policy:
    """Newcomers come from the universe that the others are from."""
    cast = {character(agent.name) for agent in agents if agent.personality}
    return Policy(universe=max(UNIVERSES, key=lambda one: len(cast & {*one.characters})).id)


def _in_character(before: Sequence[Agent], after: Sequence[Agent]) -> tuple[Agent, ...]:
    """A new name brings its personality and backstory, unless the user wrote the agent's own."""

    def dressed(old: Agent, new: Agent) -> Agent:
        was, now = character(old.name), character(new.name)
        traits = {
            trait: getattr(now, trait, "")
            for trait in ("personality", "backstory")
            if getattr(old, trait) in ("", getattr(was, trait, ""))
        }
        return new if old.name == new.name else new.model_copy(update=traits)

    return tuple(map(dressed, before, after))
