"""The built-in templates: one TOML file each, holding a squad's fields."""

import tomllib
from pathlib import Path
from typing import Any

from squadlab.errors import InvalidValueError

_FOLDER = Path(__file__).parent


def templates() -> list[str]:
    """The names that `Squad.from_template` takes."""
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def template(name: str) -> dict[str, Any]:
    if name not in templates():
        raise InvalidValueError(
            f"There is no template {name!r}. Templates: {', '.join(templates())}"
        )
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
