"""Ways to name a model."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, SecretStr, Tag, field_validator

from squadlab.values.value import Value

PROVIDERS = ("openai", "anthropic", "google", "openrouter", "ollama", "compatible", "local")

Tier = Literal["fast", "standard", "premium"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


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
        super().__init__(id=id, **fields)

    @field_validator("id")
    @classmethod
    def _has_a_provider(cls, full: str) -> str:
        provider, _, name = full.partition("/")
        if provider not in PROVIDERS or not name.strip():
            raise ValueError(f"{full!r} is not provider/id. Providers: {', '.join(PROVIDERS)}")
        return full

    @property
    def provider(self) -> str:
        return self.id.partition("/")[0]

    @property
    def name(self) -> str:
        """The id as the provider knows it."""
        return self.id.partition("/")[2]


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
