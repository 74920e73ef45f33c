"""The agent library: agents to build squads from. The built-in ones are the TOML files here."""

from collections.abc import Iterator
from pathlib import Path

from squadlab.errors import InvalidValueError
from squadlab.teams import backend_ai, documents, trust
from squadlab.teams.shelf import Shelf, key_of
from squadlab.teams.workspaces import Location
from squadlab.values.agent import Agent

_SHELF = Shelf("agent", Agent, Path(__file__).parent)


class Library:
    """`library["Coder"]` is an agent. Iterating gives the built-in agents, then the user's own."""

    def __iter__(self) -> Iterator[Agent]:
        return iter(_SHELF.entries())

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and _SHELF.has(name)

    def __getitem__(self, name: str) -> Agent:
        if found := _SHELF.get(name):
            return found
        names = ", ".join(agent.name for agent in self)
        raise InvalidValueError(f"The library has no agent called {name!r}. Its agents: {names}")

    def __repr__(self) -> str:
        owners = {True: "built in", False: "yours"}
        return "\n".join(f"{a.name} ({a.role}, {owners[self.is_built_in(a.name)]})" for a in self)

    def is_built_in(self, name: str) -> bool:
        return key_of(name) in _SHELF.built_in()

    def save(self, agent: Agent, replacing: str | None = None) -> Agent:
        """Keep an agent under its name. `replacing` is its former name, if that has changed."""
        if not agent.name:
            raise InvalidValueError("An agent in the library needs a name: sl.Agent(name=...)")
        trust.warn_of_losses([agent])
        if replacing is None or key_of(replacing) == key_of(agent.name):
            return _SHELF.put(agent.name, agent)
        _SHELF.require_own(self[replacing].name)
        if agent.name in self:
            raise InvalidValueError(f"The library already has an agent called {agent.name!r}.")
        _SHELF.put(agent.name, agent)
        _SHELF.remove(replacing)
        return agent

    def duplicate(self, name: str, new_name: str | None = None) -> Agent:
        """Make the user's own copy, numbered if its name is taken."""
        return self._add(self[name], new_name)

    def delete(self, name: str) -> None:
        """Squads that were built from the agent keep their copy."""
        _SHELF.remove(self[name].name)

    def export_profile(self, agent: Agent | str, path: Location) -> Path:
        chosen = self[agent] if isinstance(agent, str) else agent
        trust.warn_of_losses([chosen])
        return documents.write(Path(path).expanduser(), chosen)

    def import_profile(self, path: Location, trust: bool = False) -> Agent:
        """Add the agent in a profile file, numbered if its name is taken."""
        return self._add(read_profile(path, trust))

    def _add(self, agent: Agent, name: str | None = None) -> Agent:
        return self.save(agent.replace(name=_SHELF.free_name(name or agent.name or agent.role)))


def read_profile(path: Location, trusted: bool = False) -> Agent:
    """The agent in one of squadlab's profile files, or Backend.AI GO's."""
    fields = documents.read(file := Path(path).expanduser())
    with documents.blaming(file):
        is_foreign = "systemPrompt" in fields
        agent = backend_ai.agent_from(fields) if is_foreign else Agent.model_validate(fields)
    return agent if trusted else trust.disarmed_agent(agent)


library = Library()
