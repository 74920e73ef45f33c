"""What one start of a coding agent needs."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from squadlab.connect.agents.presets import Preset, is_secret, preset_of
from squadlab.values.coding_agent import CodingAgent


@dataclass(frozen=True)
class Launch:
    agent: CodingAgent
    model: str | None = None
    effort: str | None = None
    variables: tuple[str, ...] = ()
    """Secret variables that it gets besides its own."""

    @property
    def preset(self) -> Preset:
        return preset_of(self.agent)

    @property
    def label(self) -> str:
        """What stands for a model's id in the journal."""
        return "/".join(filter(None, (self.preset.name, self.model)))

    @property
    def program(self) -> str | None:
        """Absolute, so that a file of the same name in a worktree is never what runs."""
        found = shutil.which(self.preset.command[0])
        return found and str(Path(found).absolute())

    @property
    def environment(self) -> dict[str, str]:
        return self.preset.environment(self.variables)

    @property
    def secrets(self) -> set[str]:
        """The values that it gets and that must never be shown."""
        given = self.environment.items()
        return {value for name, value in given if name in self.variables or is_secret(name, value)}

    @property
    def arguments(self) -> list[str]:
        flags = self.preset.flags
        chosen = [f"{flags[name]}={value}" for name, value in self._choices if name in flags]
        return [*self.preset.command[1:], *chosen]

    @property
    def settings(self) -> dict[str, str]:
        """The choices that are made in the session."""
        return {name: value for name, value in self._choices if name not in self.preset.flags}

    @property
    def _choices(self) -> list[tuple[str, str]]:
        both = (("model", self.model), ("effort", self.effort))
        return [(name, value) for name, value in both if value]
