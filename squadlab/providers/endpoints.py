"""Where a model's requests go, and with which key."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from squadlab.errors import InvalidValueError
from squadlab.values.model import ModelSpec, is_web_url


@dataclass(frozen=True)
class Provider:
    url: str | None
    url_variable: str
    key_variables: tuple[str, ...]
    needs_key: bool = True


REMOTE = {
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    ),
    "openai": Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",)),
    "google": Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", ("OPENROUTER_API_KEY",)
    ),
    "ollama": Provider("http://127.0.0.1:11434", "OLLAMA_HOST", ("OLLAMA_API_KEY",), False),
    "compatible": Provider(None, "OPENAI_BASE_URL", ("OPENAI_API_KEY",), False),
}


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str = field(repr=False)
    key: str | None = field(repr=False)
    key_variable: str | None = None


def from_environment(variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None


def key_variable(provider: str) -> str | None:
    """The variable that holds this provider's key now."""
    return next(filter(from_environment, REMOTE[provider].key_variables), None)


def own_url(model: ModelSpec) -> str | None:
    """The URL that the user gave in place of the provider's."""
    if model.base_url or model.provider == "local":
        return model.base_url
    url = from_environment(REMOTE[model.provider].url_variable)
    if url and model.provider == "ollama" and "://" not in url:
        return f"http://{url}" if re.search(r":\d+(/|$)", url) else f"http://{url}:11434"
    return url


def is_on_own_hardware(model: ModelSpec) -> bool:
    if model.provider != "ollama":
        return model.provider == "local"
    in_the_cloud = model.name.endswith(("-cloud", ":cloud"))
    return not in_the_cloud and urlsplit(own_url(model) or "").hostname != "ollama.com"


def endpoint(model: ModelSpec) -> Endpoint:
    """Raises `InvalidValueError` if the URL or a needed key is missing."""
    provider, own = REMOTE[model.provider], own_url(model)
    url = own or provider.url
    if url is None:
        raise InvalidValueError(
            f"{model.id} has no server: use sl.Model({model.id!r}, base_url=...) "
            f"or set {provider.url_variable}."
        )
    if own and not model.base_url and not is_web_url(own):
        raise InvalidValueError(f"{provider.url_variable} is not an http(s) URL: fix or unset it.")
    key, variable = _key(model)
    if key is None and (variable or (provider.needs_key and not own)):
        raise InvalidValueError(
            f"{model.id} needs a key: set {variable or provider.key_variables[0]}, "
            f"or use sl.Model({model.id!r}, api_key=...)."
        )
    require_sendable(key, f"The key of {model.id} in {variable or 'api_key='}")
    return Endpoint(url, key, variable)


def require_sendable(key: str | None, source: str) -> None:
    """Otherwise the HTTP library would refuse it, and quote it in its error."""
    if key and not (key.isascii() and key.isprintable()):
        raise InvalidValueError(
            f"{source} has a line break or a character outside ASCII: copy it again."
        )


def _key(model: ModelSpec) -> tuple[str | None, str | None]:
    if model.api_key:
        return model.api_key.get_secret_value().strip() or None, None
    # A vendor's key is for the vendor: a base_url gets it only if api_key_env names it.
    variable = model.api_key_env or (None if model.base_url else key_variable(model.provider))
    return (from_environment(variable) if variable else None), variable
