"""The workbench's tabs. Each keeps what was typed into it while another is on show."""

from squadlab.ui.screens.agents import Agents
from squadlab.ui.screens.history import History
from squadlab.ui.screens.preferences import Preferences
from squadlab.ui.screens.saved_squads import SavedSquads
from squadlab.ui.screens.starting import NewRun
from squadlab.ui.screens.tab import Tab
from squadlab.ui.screens.timetable import Timetable


class Bench:
    def __init__(self) -> None:
        self.new_run, self.history = NewRun(), History()
        self.tabs: dict[str, Tab] = {
            "run": self.new_run,
            "history": self.history,
            "squads": SavedSquads(),
            "schedules": Timetable(),
            "agents": Agents(),
            "settings": Preferences(),
        }
        for tab in self.tabs.values():
            tab.bench = self
