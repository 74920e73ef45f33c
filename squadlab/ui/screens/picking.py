"""A model for each agent, applied in one update."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from squadlab.errors import SquadlabError
from squadlab.frames import runs
from squadlab.report.words import counted
from squadlab.run.run import load_run
from squadlab.squad import Squad
from squadlab.ui.screens import source
from squadlab.ui.screens.menu import served
from squadlab.ui.screens.screen import Screen
from squadlab.values.model import ModelChoice

if TYPE_CHECKING:
    from pandas import DataFrame


class Picker(Screen):
    template = "picker"

    def __init__(self, squad: Squad, then: Callable[[Squad], None] | None = None) -> None:
        """With `then`, the new squad goes there and is not saved."""
        super().__init__()
        self.then, self.python = then, ""
        stored = squad.id and not then and Squad.load(squad.id)
        # A squad that only shares its name with a saved one must not overwrite it.
        self.saved_id = squad.id if stored and stored.model_dump() == squad.model_dump() else None
        self._load(squad)

    def _load(self, squad: Squad) -> None:
        self.squad, self.choosing = squad, ""
        self.agents = {f"model.{a.name}": a for a in squad.agents if not a.node}
        self.fields = {field: self.menu.key(agent.model) for field, agent in self.agents.items()}

    @property
    def changes(self) -> dict[str, ModelChoice | None]:
        chosen = ((a, self.menu.choice(self.fields[field])) for field, a in self.agents.items())
        return {agent.name: model for agent, model in chosen if model != agent.model}

    @property
    def dirty(self) -> bool:
        return bool(self.changes)

    @cached_property
    def last_calls(self) -> "DataFrame | None":
        past = runs(squad=self.squad).query("calls > 0")
        return None if past.empty else load_run(past["run"].iloc[0]).calls

    @property
    def arithmetic(self) -> tuple[float | None, float | None] | None:
        """What the last run cost, and what its tokens would cost with the changes."""
        from squadlab.study.repricing import reprice

        if self.last_calls is None:
            return None
        calls = self.last_calls.dropna(subset="input_tokens")
        was, now = calls["cost"], calls["cost"].copy()
        for name, choice in self.changes.items():
            agent, own = self.squad.agent(name), calls["agent"] == name
            model = None if agent.agent else served(choice, agent.role)
            try:
                now[own] = reprice(calls[own], model).iloc[:, 0] if model else math.nan
            except SquadlabError:
                now[own] = math.nan
        before, after = (None if c.isna().any() else float(c.sum()) for c in (was, now))
        return before, after

    def put(self, field: str, text: str) -> None:
        self.fields |= dict.fromkeys(self.agents if field == "all" else [field], text)

    def do_cancel(self, _: str) -> None:
        if self.is_dialog:
            self.leave()
        else:
            self._load(self.squad)

    def do_apply(self, _: str) -> None:
        if not (changes := self.changes):
            return
        squad = _changed(self.squad, changes)
        if self.saved_id:
            _changed(Squad.load(self.saved_id), changes).save()
        if self.then:
            self.then(squad)
        notice = f"{counted(len(changes), 'agent')} changed{' and saved' * bool(self.saved_id)}."
        if self.is_dialog:
            self.leave(notice)
            return
        self._load(squad)
        self.notice, self.panel.value = notice, squad
        self.python = f"squad = {source.call('squad.with_models', _routing(squad, {}))}"


def _routing(squad: Squad, changes: dict[str, ModelChoice | None]) -> dict[str, ModelChoice | None]:
    """Everyone is named, since a name such as "Reviewer" would also stand for that role."""
    return {agent.name: agent.model for agent in squad.agents if not agent.node} | changes


def _changed(squad: Squad, changes: dict[str, ModelChoice | None]) -> Squad:
    return squad.with_models(_routing(squad, changes))
