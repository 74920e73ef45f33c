"""The values that must never be shown."""

import base64
from collections.abc import Iterable, Iterator
from urllib.parse import unquote, urlsplit

from squadlab.providers.endpoints import REMOTE, from_environment
from squadlab.values.masking import without_values
from squadlab.values.model import ModelSpec

SHORTEST = 6
"""A shorter key is a placeholder such as `none`, and masking it would garble ordinary text."""


def secrets(models: Iterable[ModelSpec]) -> set[str]:
    """The keys of these models, and the vendors' keys in the environment."""
    found: set[str | None] = set()
    for provider in REMOTE.values():
        found.update(map(from_environment, provider.key_variables))
        found.update(_in_url(from_environment(provider.url_variable) or ""))
    for model in models:
        found.add(model.api_key.get_secret_value().strip() if model.api_key else None)
        found.add(from_environment(model.api_key_env) if model.api_key_env else None)
        found.update(_in_url(model.base_url or ""))
    return {secret for secret in found if secret and len(secret) >= SHORTEST}


def masked(text: str, model: ModelSpec) -> str:
    return without_values(text, secrets([model]), "***")


def basic_login(url: str) -> str | None:
    """The URL's user and password, as HTTP Basic authentication encodes them."""
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return None
    login = f"{parts.username or ''}:{parts.password or ''}"
    return base64.b64encode(unquote(login).encode()).decode()


def _in_url(url: str) -> Iterator[str | None]:
    try:
        parts = urlsplit(url)
    except ValueError:
        return
    pairs = (pair.partition("=") for pair in parts.query.split("&"))
    values = [value or name for name, _, value in pairs if name != "api-version"]
    for value in (parts.password or parts.username or "", *values):
        yield from (value, unquote(value))
    yield basic_login(url)
