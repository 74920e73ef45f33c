"""The user's lasting choices of model: `settings.json` in squadlab's home."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from squadlab.errors import InvalidValueError
from squadlab.files import write_text
from squadlab.home import home, private_folder
from squadlab.values.model import ModelSpec, Tier, public_url
from squadlab.values.value import Value

FILE = "settings.json"


class Settings(Value):
    model: str | ModelSpec | None = None
    """The default model."""
    tiers: dict[Tier, Annotated[tuple[ModelSpec, ...], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    """For each tier that the user has redefined, its models in the order of trying."""


def path() -> Path:
    return home() / FILE


def read() -> Settings:
    try:
        return Settings(**json.loads(path().read_bytes()))
    except FileNotFoundError:
        return Settings()
    except (OSError, ValueError, TypeError) as error:
        raise InvalidValueError(f"Cannot read {path()}: {error}. Fix or delete it.") from None


def update(**changes: Any) -> None:
    settings = read().replace(**changes)
    for model in (settings.model, *(model for tier in settings.tiers.values() for model in tier)):
        if isinstance(model, ModelSpec) and _holds_a_key(model):
            raise InvalidValueError(
                f"Settings never store a key, and {model.id} has one: "
                "put it in a variable and name that with api_key_env=."
            )
    write_text(private_folder() / FILE, settings.model_dump_json(indent=2, exclude_defaults=True))


def _holds_a_key(model: ModelSpec) -> bool:
    return bool(model.api_key or (model.base_url and public_url(model.base_url) != model.base_url))
