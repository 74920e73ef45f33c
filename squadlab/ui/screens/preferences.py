"""The default model and squads, and what is connected."""

from squadlab.checkup import connections
from squadlab.providers import catalog, settings
from squadlab.providers.endpoints import from_environment
from squadlab.squad import default_squad
from squadlab.teams.defaults import APPS, STARTER, set_default_squad
from squadlab.teams.saved import squads
from squadlab.ui.screens.history import records
from squadlab.ui.screens.tab import Tab
from squadlab.values.model import Escalate

LABELS = {"magic": "Squad for %%squad", "cli": "For commands", "schedule": "For schedules"}


class Preferences(Tab):
    template, title = "settings", "Settings"
    apps = LABELS

    def enter(self) -> None:
        self.fields = {str(app): default_squad(app).name for app in APPS}
        self.fields["model"] = self.menu.key(settings.read().model)
        self.squads = [(name, name) for name in dict.fromkeys([STARTER, *squads()])]
        self.overruled = from_environment("SQUADLAB_MODEL")
        self.findings = records(connections())

    def put(self, field: str, text: str) -> None:
        if app := next((app for app in APPS if app == field), None):
            set_default_squad(app, text)
        elif field == "model" and not isinstance(model := self.menu.choice(text), Escalate):
            catalog.set_default_model(model)
        super().put(field, text)
        self.notice = "" if field == "find" else "Saved."

    def do_check(self, _: str) -> None:
        self.enter()
        self.notice = "Checked."
