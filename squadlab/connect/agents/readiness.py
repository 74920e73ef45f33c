"""Whether a coding agent can be used, and what to do if not."""

import asyncio
import os
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from squadlab.connect.agents.launch import Launch
from squadlab.connect.agents.presets import PRESETS
from squadlab.errors import AgentUnavailableError, CodingAgentError, InvalidValueError
from squadlab.home import home, private_folder

GREETING_SECONDS = 30
_OFF = "agents-off"

State = Literal["ready", "missing", "off", "refusing", "broken"]


@dataclass(frozen=True)
class Status:
    name: str
    title: str
    state: State
    """"refusing": signed out, or without the model asked for. "broken": it did not answer."""
    fix: str = ""
    """What is wrong and what to do, in full sentences. Empty when it is ready."""

    @property
    def usable(self) -> bool:
        return self.state == "ready"


def statuses() -> list[Status]:
    """One for each preset. Those that are installed and on are started, but get no prompt."""
    return statuses_of(Launch(name) for name in PRESETS)


def statuses_of(launches: Iterable[Launch]) -> list[Status]:
    with ThreadPoolExecutor() as threads:
        return list(threads.map(lambda launch: obstacle(launch) or _greeted(launch), launches))


def turn_off(name: str) -> None:
    """Keep squadlab from starting a preset, until `turn_on`."""
    (private_folder(_OFF) / _known(name)).touch(mode=0o600)


def turn_on(name: str) -> None:
    (home() / _OFF / _known(name)).unlink(missing_ok=True)


def obstacle(launch: Launch) -> Status | None:
    """What can be known without starting it."""
    name, title = launch.preset.name, launch.preset.title
    if (home() / _OFF / name).is_file():
        fix = f"{title} is turned off. squadlab.connect.agents.turn_on({name!r}) turns it on."
        return Status(name, title, "off", fix)
    if os.name == "nt":
        return Status(name, title, "missing", f"On Windows, use {title} with squadlab in WSL.")
    if not launch.program:
        program, install = launch.preset.command[0], launch.preset.install
        fix = f"{title} is not installed: there is no program {program}. To fix that: {install}"
        return Status(name, title, "missing", fix)
    if not (find_spec("acp") and find_spec("mcp")):
        fix = f"{title} needs squadlab's agents extra. In its folder, run: pip install '.[agents]'"
        return Status(name, title, "missing", fix)
    return None


def _known(name: str) -> str:
    if name not in PRESETS:
        raise InvalidValueError(f"There is no preset {name!r}. Presets: {', '.join(PRESETS)}")
    return name


def _greeted(launch: Launch) -> Status:
    from squadlab.connect.agents.session import greet

    name, title = launch.preset.name, launch.preset.title
    try:
        with tempfile.TemporaryDirectory(prefix="squadlab-") as empty:
            asyncio.run(greet(launch, Path(empty), GREETING_SECONDS))
    except AgentUnavailableError as error:
        return Status(name, title, "refusing", str(error))
    except CodingAgentError as error:
        return Status(name, title, "broken", str(error))
    return Status(name, title, "ready")
