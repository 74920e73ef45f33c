"""The form that starts a run."""

from pathlib import Path
from typing import Any

from squadlab.errors import InvalidValueError, SquadlabError
from squadlab.squad import Squad
from squadlab.teams.saved import Saved, find, free_name, listing
from squadlab.teams.templates import gallery
from squadlab.ui.screens import source
from squadlab.ui.screens.building import Builder, limits
from squadlab.ui.screens.gallery import FIRST
from squadlab.ui.screens.picking import Picker
from squadlab.ui.screens.screen import Blank, Prompt
from squadlab.ui.screens.tab import Tab

EXAMPLES = ("Fix the failing tests", "Add tests for untested code", "Bring the README up to date")


class NewRun(Tab):
    template, title = "new_run", "New run"
    examples = EXAMPLES
    _stored: Saved | None = None

    def __init__(self) -> None:
        blank = dict.fromkeys(("objective", "link", "check", "budget"), "")
        super().__init__(**blank, project=str(Path.cwd()))
        self._chosen: dict[str, str] = {}
        """What the user has set. It outlasts a change of squad."""
        self._turn_to(f"template:{FIRST[0]}")

    def enter(self) -> None:
        templates = {f"template:{one.name}": one.squad for one in gallery()}
        self.ways = {key: templates.pop(key) for key in (f"template:{name}" for name in FIRST)}
        kept = listing()
        self.others = {
            "Saved squads": [(f"saved:{one.name}", one.name) for one in kept],
            "Templates": [(key, squad.name) for key, squad in templates.items()],
        }
        self.__dict__.pop("menu", None)  # The settings may have changed.
        now = next((one for one in kept if self._stored and one.id == self._stored.id), None)
        if now != self._stored:
            self._turn_to(f"saved:{now.name}" if now else f"template:{FIRST[0]}")

    def put(self, field: str, text: str) -> None:
        if field != "way":
            self.fields[field] = self._chosen[field] = text
        elif text not in ("", self.fields["way"]):
            self._turn_to(text)

    def _turn_to(self, way: str) -> None:
        kind, _, name = way.partition(":")
        self._stored = find(name) if kind == "saved" else None
        self._take(Squad.of(self._stored.squad) if self._stored else Squad.from_template(name))
        self.fields |= self._chosen | {"way": way}

    def _take(self, squad: Squad) -> None:
        self.squad = squad
        self.fields |= {name: str(getattr(squad, name)) for name in ("max_rounds", "max_parallel")}
        self.fields["approve_plan"] = "on" * squad.approve_plan

    def _team(self) -> Squad:
        approve = bool(self.fields["approve_plan"])
        # Under a saved squad's name, a template would get that squad's workspace and memory.
        name = self.squad.name if self._stored else free_name(self.squad.name)
        return self.squad.replace(**limits(self, self.squad), name=name, approve_plan=approve)

    def _arguments(self) -> dict[str, Any]:
        texts = {
            name: self.fields[name].strip() for name in ("objective", "project", "link", "check")
        }
        given = texts | {"budget": self.number("budget", "The budget")}
        return {name: value for name, value in given.items() if value not in ("", None)}

    @property
    def plan(self) -> tuple[str, str]:
        """A summary in plain words, and the same in Python. Or else what is wrong."""
        focus = self.focus
        try:
            team, start = self._team(), source.call("squad.start", **self._arguments())
        except SquadlabError as error:
            self.focus = focus
            return str(error), ""
        return team.summary, f"squad = {source.spelled(team)}\nrun = {start}"

    def do_agents(self, _: str) -> None:
        self.panel.push(Builder(self._team(), "adjust", then=self._take))

    def do_models(self, _: str) -> None:
        self.panel.push(Picker(self._team(), then=self._take))

    def do_save(self, _: str) -> None:
        team = self._team()

        def save(name: str) -> str:
            kept = team.replace(name=name).save(overwrite=False)
            self._turn_to(f"saved:{kept.name}")
            return f"{kept.name} is saved."

        name = Blank("name", "Name", text=free_name(team.name))
        self.panel.push(Prompt("Save as squad", team.summary, "Save", save, name))

    def do_start(self, _: str) -> None:
        arguments = self._arguments()
        if not arguments.keys() & {"objective", "link"}:
            self.focus = "objective"
            raise InvalidValueError("Say what the squad should do, or give a task link.")
        run = self._team().start(**arguments, attended=True)
        self.do_tab("history")
        self.bench.history.show(run)
