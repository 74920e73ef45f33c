"""The roster that `squadlab copilot` changes."""

from pathlib import Path

from squadlab.teams import defaults, saved
from squadlab.teams.folders.copilot import read_copilot, write_copilot
from squadlab.teams.folders.reading import locate
from squadlab.teams.folders.roster import TEAM
from squadlab.teams.folders.state import StateFolder
from squadlab.values.copilot import Copilot


class Roster:
    """That of the saved squad named, else the project's `.squad/` team, else the cli's default."""

    def __init__(self, project: Path, squad: str | None) -> None:
        self._folder = StateFolder(locate(project))
        self._team = defaults.team_called(squad) if squad else None
        if not squad and not self._folder.file(TEAM):
            self._team = defaults.default_team("cli")

    def __str__(self) -> str:
        return f"the squad {self._team.name!r}" if self._team else str(self._folder.root / TEAM)

    def read(self) -> Copilot | None:
        return self._team.copilot if self._team else read_copilot(self._folder)

    def write(self, copilot: Copilot | None) -> None:
        if not self._team:
            with self._folder.locked("team"):
                write_copilot(self._folder, copilot)
        elif copilot != self._team.copilot:
            saved.save(self._team.replace(copilot=copilot))
