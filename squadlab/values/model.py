"""Ways to name a model."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Discriminator, Field, SecretStr, Tag, field_serializer, field_validator

from squadlab.values.value import Value

PROVIDERS = ("openai", "anthropic", "google", "openrouter", "ollama", "compatible", "local")

Tier = Literal["fast", "standard", "premium"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]

_MAKERS = {"anthropic": r"claude-", "openai": r"gpt-|o\d", "google": r"gemini-"}
_RESPELLED = {"claude-opus-4-6-fast": "claude-opus-4-6", "claude-sonnet-4": "claude-sonnet-4-0"}


def full_id(name: str) -> str:
    """`claude-opus-4.6` as its maker's API spells it, `anthropic/claude-opus-4-6`."""
    maker = next((maker for maker, start in _MAKERS.items() if re.match(start, name)), None)
    full = f"{maker}/{name}" if maker else name
    if not full.startswith("anthropic/"):
        return full
    dashed = full.removeprefix("anthropic/").replace(".", "-")
    return f"anthropic/{_RESPELLED.get(dashed, dashed)}"


def public_url(url: str) -> str:
    """`url` without the parts that can hold a key: its login, and its query but for a version."""
    parts = urlsplit(url)
    query = "&".join(pair for pair in parts.query.split("&") if pair.startswith("api-version="))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query, fragment="").geturl()


def is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        well_formed = bool(parts.hostname) and parts.port != 0 and not re.search(r"\s", url)
    except ValueError:
        return False
    return well_formed and parts.scheme in ("http", "https")


class ModelSpec(Value):
    """One model at one endpoint. The key is never dumped or shown."""

    id: str
    base_url: str | None = None
    api_key: SecretStr | None = Field(default=None, exclude=True, repr=False)
    api_key_env: str | None = None
    price: tuple[Price, Price] | None = None
    """US dollars per million tokens: in, out."""
    tool_calls: bool | None = None
    """Whether the model has native tool calls. `None` finds out."""

    def __init__(self, id: str, **fields: Any) -> None:  # noqa: A002
        at_its_maker = isinstance(id, str) and not fields.get("base_url")
        super().__init__(id=full_id(id) if at_its_maker else id, **fields)

    @field_validator("id")
    @classmethod
    def _has_a_provider(cls, full: str) -> str:
        provider, _, name = full.partition("/")
        if provider not in PROVIDERS or not name.strip():
            raise ValueError(f"{full!r} is not provider/id. Providers: {', '.join(PROVIDERS)}")
        return full

    @field_validator("base_url")
    @classmethod
    def _is_a_url(cls, url: str | None) -> str | None:
        if url is not None and not is_web_url(url):
            raise ValueError("expected a URL such as http://127.0.0.1:8000/v1")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("expected a variable's name. The key itself goes in api_key=")
        return name

    @field_serializer("base_url")
    def _dumped_url(self, url: str | None) -> str | None:
        return url and public_url(url)

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield from self.model_dump(exclude_none=True).items()

    @property
    def provider(self) -> str:
        return self.id.partition("/")[0]

    @property
    def name(self) -> str:
        """The id as the provider knows it."""
        return self.id.partition("/")[2]

    @property
    def holds_a_key(self) -> bool:
        """Whether storing it would lose a key: its own, or one in its URL."""
        return bool(self.api_key or (self.base_url and public_url(self.base_url) != self.base_url))


def _kind(choice: object) -> str | None:
    if isinstance(choice, dict):
        return "escalate" if "steps" in choice else "model"
    kinds = {str: "name", ModelSpec: "model", Escalate: "escalate"}
    return next((kind for cls, kind in kinds.items() if isinstance(choice, cls)), None)


_BY_KIND = Discriminator(
    _kind,
    custom_error_type="model",
    custom_error_message="expected a tier, 'provider/id', an sl.Model or an sl.Escalate",
)
_Single = Annotated[str, Tag("name")] | Annotated[ModelSpec, Tag("model")]


class Escalate(Value):
    """Start on the first model, and move one step up each time the check or the review fails."""

    steps: tuple[Annotated[_Single, _BY_KIND], ...] = Field(min_length=2)

    def __init__(self, steps: Any) -> None:
        super().__init__(steps=steps)


ModelChoice = Annotated[_Single | Annotated[Escalate, Tag("escalate")], _BY_KIND]
"""A tier, a model's id, a model, or an escalation."""
