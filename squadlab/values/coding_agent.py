"""Ways to name a third party's coding agent."""

import difflib
from pathlib import PurePath
from typing import Annotated

from pydantic import AfterValidator, Field

PRESET_NAMES = ("claude-code", "codex", "gemini", "copilot", "opencode")


def _runnable(command: tuple[str, ...]) -> tuple[str, ...]:
    if not command[0].strip() or any("\0" in word for word in command):
        raise ValueError(f"{list(command)} is not a command")
    return command


def _known(name: str) -> str:
    plain = "-".join(name.lower().split()).removesuffix("-cli")
    if plain in PRESET_NAMES:
        return plain
    meant = difflib.get_close_matches(plain, PRESET_NAMES, n=1)
    hint = f"Did you mean {meant[0]!r}?" if meant else f"Presets: {', '.join(PRESET_NAMES)}."
    raise ValueError(
        f"unknown coding agent {name!r}. {hint} Give any other as a list: ['my-agent', '--acp']"
    )


def _variable(name: str) -> str:
    if not (name.isidentifier() and name.isascii()):
        raise ValueError("expected the name of an environment variable, not its value")
    return name


Command = Annotated[tuple[str, ...], Field(min_length=1), AfterValidator(_runnable)]
Variable = Annotated[str, AfterValidator(_variable)]
CodingAgent = Annotated[str, AfterValidator(_known)] | Command
"""A preset's name, or a command that speaks the Agent Client Protocol."""


def name_of(agent: CodingAgent) -> str:
    return agent if isinstance(agent, str) else PurePath(agent[0]).name
