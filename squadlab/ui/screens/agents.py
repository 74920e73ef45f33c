"""The agent library, and the editor of one of its agents."""

from pathlib import Path

from squadlab.errors import InvalidValueError
from squadlab.teams.library import library
from squadlab.ui.screens.agent_form import AgentForm
from squadlab.ui.screens.building import profile_prompt
from squadlab.ui.screens.screen import Blank, Prompt, Screen
from squadlab.ui.screens.tab import Tab
from squadlab.values.agent import Agent


class Agents(Tab):
    template, title = "agents", "Agents"

    def enter(self) -> None:
        self.agents = [(agent, library.is_built_in(agent.name)) for agent in library]

    def do_new(self, _: str) -> None:
        self.panel.push(AgentEditor(Agent(role="developer")))

    def do_edit(self, name: str) -> None:
        self.panel.push(AgentEditor(library[name]))

    def do_duplicate(self, name: str) -> None:
        self.notice = f"{library.duplicate(name).name} is in the library."
        self.enter()

    def do_import(self, _: str) -> None:
        self.panel.push(
            profile_prompt(lambda path: f"{library.import_profile(path).name} is added.")
        )

    def do_export(self, name: str) -> None:
        def export(path: str, replace: str) -> str:
            if Path(path).expanduser().exists() and not replace:
                raise InvalidValueError(f"{path} exists. Choose another path, or tick the box.")
            return f"It is in {library.export_profile(name, path).resolve()}."

        path = Blank("path", "Path of the file", text=f"{name}.json")
        box = Blank("replace", "Replace the file if it exists", "box")
        self.panel.push(Prompt(f"Export {name}", "", "Export", export, path, box))

    def do_delete(self, name: str) -> None:
        def delete() -> str:
            library.delete(name)
            return f"{name} is deleted."

        title = f"Delete the agent {name}?"
        self.panel.push(Prompt(title, "Squads keep their copy.", "Delete", delete))


class AgentEditor(Screen):
    template = "agent_editor"

    def __init__(self, agent: Agent) -> None:
        super().__init__(find="")
        self.agent, self.form = agent, AgentForm(self, agent)
        self._loaded, self.focus = dict(self.fields), self.form.field("name")

    @property
    def dirty(self) -> bool:
        return self.fields | {"find": ""} != self._loaded

    def put(self, field: str, text: str) -> None:
        super().put(field, text)
        self.form.follow(field, text)

    def do_save(self, _: str) -> None:
        agent = self.form.build()
        if not self.agent.name and agent.name in library:
            raise InvalidValueError(f"The library already has an agent called {agent.name!r}.")
        library.save(agent, replacing=self.agent.name or None)
        self.leave(f"{agent.name} is in the library.")
