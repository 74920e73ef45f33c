"""The wizard's four steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from re import sub
from typing import Literal, Self

from squadlab.errors import InvalidValueError, SquadlabError
from squadlab.squad import Squad
from squadlab.teams import saved
from squadlab.teams.library import library, read_profile
from squadlab.teams.workspaces import Location
from squadlab.ui.screens import source
from squadlab.ui.screens.agent_form import CUSTOM, AgentForm
from squadlab.ui.screens.menu import title_of
from squadlab.ui.screens.screen import Blank, Prompt, Screen
from squadlab.values.agent import Agent
from squadlab.values.role import role_of
from squadlab.values.team import unused

Mode = Literal["create", "restore", "edit", "adjust"]
"""To adjust is to change the agents for one run, and save nothing."""

STEPS = {"basics": "Basic info", "workspace": "Workspace", "agents": "Agents", "review": "Review"}
WORDS = {
    "create": ("New squad", "Create squad"),
    "restore": ("Restore squad", "Restore squad"),
    "edit": ("Edit squad", "Save"),
    "adjust": ("Agents for this run", "Use these agents"),
}


class Builder(Screen):
    template = "builder"
    title_of = staticmethod(title_of)

    def __init__(
        self,
        squad: Squad,
        mode: Mode = "create",
        *,
        back: Screen | None = None,
        then: Callable[[Squad], None] | None = None,
    ) -> None:
        super().__init__()
        self.back, self.then = back, then
        self.steps = {"agents": "Agents"} if mode == "adjust" else STEPS
        self.step = next(iter(self.steps))
        self.library = list(library)
        self._load(squad, mode)

    @classmethod
    def of_folder(cls, folder: Location) -> Self:
        found = saved.inspect_workspace(folder)
        modes: dict[str, Mode] = {"create": "create", "restore": "restore"}
        builder = cls(Squad.of(found.squad), modes.get(found.mode, "edit"))
        builder.fields["workspace"] = str(found.path)
        return builder

    def _load(self, squad: Squad, mode: Mode) -> None:
        self.squad, self.mode = squad, mode
        self.title, self.verb = WORDS[mode]
        self.saved_id = squad.id if mode == "edit" else None
        workspace = squad.workspace if self.saved_id else None
        self.fields = {
            "name": saved.free_name(squad.name) if mode == "create" else squad.name,
            "description": squad.description,
            "max_rounds": str(squad.max_rounds),
            "max_parallel": str(squad.max_parallel),
            "workspace": str(workspace or ""),
            "homeless": "on" * bool(self.saved_id and not workspace),
            "find": "",
        }
        self.forms = [AgentForm(self, agent) for agent in squad.agents]
        self.opened, self.choosing, self.adding = "", "", False
        self._loaded = self._edits()

    def _edits(self) -> object:
        return self.fields | {"find": ""}, [form.agent for form in self.forms]

    @property
    def dirty(self) -> bool:
        return self._edits() != self._loaded

    @property
    def suggestion(self) -> Path:
        folder = sub(r"\W+", "-", self.fields["name"].lower()).strip("-")
        return Path.cwd() / "squads" / (folder or "squad")

    @property
    def verdict(self) -> tuple[bool, str]:
        """On the workspace, as it is typed."""
        try:
            folder = self._workspace()
        except SquadlabError as error:
            return False, str(error)
        if folder is None:
            return True, "Its memory is kept with squadlab's own data."
        return True, "This folder can be used." if folder.exists() else "It will be created."

    @property
    def python(self) -> str:
        named: dict[str, object] = {"workspace": str(w)} if (w := self._workspace_text()) else {}
        squad = source.spelled(self.draft)
        return f"import squadlab as sl\n\nsquad = {squad}\n{source.call('squad.save', **named)}"

    def put(self, field: str, text: str) -> None:
        if ".tool." not in field:
            super().put(field, text)
        for form in self.forms:
            form.follow(field, text)

    def do_step(self, step: str) -> None:
        if step == "review":
            self.draft = self._checked()
        self.step, self.choosing, self.focus = step, "", "title"

    def do_next(self, _: str) -> None:
        if self.step == "basics":
            self._basics()
        elif self.step == "workspace":
            self._workspace()
        self.do_step([*STEPS][[*STEPS].index(self.step) + 1])

    def do_back(self, _: str) -> None:
        if place := [*STEPS].index(self.step):
            self.do_step([*STEPS][place - 1])
        elif self.back:
            self.panel.swap(self.back)

    def do_open(self, key: str) -> None:
        self.opened, self.choosing = "" if key == self.opened else key, ""

    def do_adding(self, _: str) -> None:
        self.adding = not self.adding

    def do_add(self, role: str) -> None:
        self._add(Agent(role=role, name="Specialist" if role == CUSTOM else role_of(role).title))

    def do_add_known(self, name: str) -> None:
        self._add(library[name])

    def do_add_profile(self, _: str) -> None:
        def add(path: str) -> str:
            self._add(read_profile(path))
            return ""

        self.panel.push(profile_prompt(add))

    def do_remove(self, key: str) -> None:
        self.forms = [form for form in self.forms if form.key != key]

    def do_discard(self, _: str) -> None:
        self._load(self.squad, self.mode)
        self.draft, self.notice = self.squad, "Your changes were discarded."

    def do_finish(self, _: str) -> None:
        squad = self._checked()
        if self.mode != "adjust":
            squad.save(self._workspace(), replacing=self.saved_id, overwrite=False)
        if self.then:
            self.then(squad)
        notice = "" if self.mode == "adjust" else f"{squad.name} is saved."
        if self.is_dialog:
            self.leave(notice)
            return
        self._load(squad, "edit")
        self.draft = self.panel.value = squad
        self.back, self.step = None, "review"
        self.notice = f"{notice} In Python it is {source.call('sl.Squad.load', squad.name)}."

    def _add(self, agent: Agent) -> None:
        """A lead replaces the lead."""
        kept = [form for form in self.forms if not (agent.is_lead and form.agent.is_lead)]
        taken = {form.text("name").casefold() for form in kept}
        form = AgentForm(self, agent.replace(name=unused(agent.name or agent.role, taken, " ")))
        self.forms = [form, *kept] if agent.is_lead else [*kept, form]
        self.opened, self.adding, self.focus = form.key, False, form.field("job")

    def _checked(self) -> Squad:
        """The squad. If there is none yet, the step that needs attention is shown."""
        with self._blaming("basics"):
            squad = self.squad if self.mode == "adjust" else self._basics()
        with self._blaming("workspace"):
            if self.mode != "adjust":
                self._workspace()
        with self._blaming("agents"):
            return squad.replace(agents=[self._agent(form) for form in self.forms])

    @contextmanager
    def _blaming(self, step: str, form: str | None = None) -> Iterator[None]:
        try:
            yield
        except SquadlabError:
            self.step, self.opened = step, form or self.opened
            raise

    def _basics(self) -> Squad:
        if not self.fields["name"].strip():
            self.focus = "name"
            raise InvalidValueError("Give the squad a name.")
        saved.check_name(self.fields["name"], self.saved_id)
        texts = {name: self.fields[name] for name in ("name", "description")}
        return self.squad.replace(**texts, **limits(self, self.squad))

    def _workspace_text(self) -> str:
        return "" if self.fields["homeless"] else self.fields["workspace"].strip()

    def _workspace(self) -> Path | None:
        if self.fields["homeless"]:
            return None
        if not self._workspace_text():
            raise InvalidValueError("Choose a folder for the workspace.")
        return saved.check_workspace(self._workspace_text(), self.saved_id)

    def _agent(self, form: AgentForm) -> Agent:
        with self._blaming("agents", form.key):
            agent = form.build()
            if not (agent.is_lead or agent.job):
                self.focus = form.field("job")
                raise InvalidValueError(f"Describe the job of {agent.name or 'every member'}.")
            return agent


def limits(screen: Screen, squad: Squad) -> dict[str, int]:
    """An empty field leaves the squad's own."""
    labels = {"max_rounds": "Max rounds", "max_parallel": "Max members at once"}
    numbers = {name: screen.number(name, label) for name, label in labels.items()}
    return {name: getattr(squad, name) if n is None else n for name, n in numbers.items()}


def profile_prompt(answered: Callable[[str], str]) -> Prompt:
    text = "An agent exported from squadlab or from Backend.AI GO."
    return Prompt("Import a profile", text, "Import", answered, Blank("path", "Path of the file"))
