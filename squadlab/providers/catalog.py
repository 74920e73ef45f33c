"""The models that squadlab knows by name: tiers, short names and the default."""

import contextlib
import difflib
import re
import warnings
from collections.abc import Sequence
from typing import TypedDict, get_args

from squadlab.background import block_on
from squadlab.errors import InvalidValueError
from squadlab.providers import prices, settings
from squadlab.providers.endpoints import endpoint, from_environment, key_variable, own_url
from squadlab.values.model import PROVIDERS, ModelSpec, Tier, full_id

TIER_NAMES: tuple[Tier, ...] = get_args(Tier)

TIERS: dict[str, dict[Tier, tuple[str, ...]]] = {
    "anthropic": {
        "premium": ("claude-opus-5-6", "claude-opus-5-5"),
        "standard": ("claude-sonnet-5-6", "claude-sonnet-5-5"),
        "fast": ("claude-haiku-5-5", "claude-haiku-4-5"),
    },
    "openai": {
        "premium": ("gpt-6.3-astra", "gpt-6.2-astra"),
        "standard": ("gpt-6.2-sol", "gpt-6.1-terra"),
        "fast": ("gpt-6-luna", "gpt-5.6-luna"),
    },
    "google": {
        "premium": ("gemini-4-argon", "gemini-4-neon"),
        "standard": ("gemini-4-hydrogen", "gemini-3.8-flash"),
        "fast": ("gemini-3.5-flash-lite", "gemini-3.1-flash-lite"),
    },
    "openrouter": {
        "premium": ("anthropic/claude-opus-5.6", "google/gemini-4-argon"),
        "standard": ("anthropic/claude-sonnet-5.6", "openai/gpt-6.1-sol"),
        "fast": ("anthropic/claude-haiku-5.5", "openai/gpt-6-luna"),
    },
}
"""Each provider's models in the order of trying. The providers are in that order too."""

OLDER: dict[Tier, tuple[str, ...]] = {
    "premium": ("claude-opus-4.6", "claude-opus-4.5"),
    "standard": (
        *("claude-sonnet-4.6", "claude-sonnet-4.5", "claude-sonnet-4", "gemini-3-pro-preview"),
        *("gpt-5.2-codex", "gpt-5.2", "gpt-5.1-codex", "gpt-5.1", "gpt-5"),
    ),
    "fast": ("gpt-5.1-codex-mini", "gpt-4.1", "gpt-5-mini"),
}
"""Never picked, but known: where one is retired, today's models of its tier stand in."""

FAMILIES: dict[str, Tier] = {"opus": "premium", "sonnet": "standard", "haiku": "fast"}

_TIER_OF = {full_id(name): tier for tier, names in OLDER.items() for name in names} | {
    f"{provider}/{name}": tier
    for provider, tiers in TIERS.items()
    for tier, names in tiers.items()
    for name in names
}


def tier_of(model: ModelSpec) -> Tier | None:
    return _TIER_OF.get(model.id)


def providers_with_keys() -> list[str]:
    return [provider for provider in TIERS if key_variable(provider)]


def models_of(tier: Tier, provider: str) -> list[ModelSpec]:
    return [ModelSpec(f"{provider}/{name}") for name in TIERS[provider][tier]]


def named(model: str | ModelSpec) -> ModelSpec:
    """The model that an id or a short name means."""
    if isinstance(model, ModelSpec):
        return model
    name = model.strip()
    if tier := FAMILIES.get(name.lower()):
        provider = "openrouter" if providers_with_keys() == ["openrouter"] else "anthropic"
        return models_of(tier, provider)[0]
    provider, _, rest = full_id(name).partition("/")
    if provider not in PROVIDERS or not rest:
        raise InvalidValueError(
            f"Unknown model {model!r}.{_suggestion(name)} Use a tier ({', '.join(TIER_NAMES)}) "
            f"or provider/id, with one of: {', '.join(PROVIDERS)}."
        )
    found = ModelSpec(name)
    warn_of_lost_speed(name, found)
    return found


def warn_of_lost_speed(asked: str, model: ModelSpec) -> None:
    """Anthropic's fast mode is a parameter, which squadlab does not send, and not a model."""
    if asked.endswith("-fast") and not model.id.endswith("-fast"):
        instead = f"is called and priced as {model.id}, at its standard speed"
        warnings.warn(f"{asked} {instead}: squadlab has no fast mode.", stacklevel=3)


def validate(model: ModelSpec) -> None:
    """Raise unless the model can be called, as far as that shows without calling it."""
    if model.provider == "local":
        from squadlab.providers import embedded

        embedded.validate(model)
        return
    has_a_fixed_list = model.provider in ("anthropic", "openai", "google") and not own_url(model)
    if has_a_fixed_list and not (tier_of(model) or prices.rates(model)):
        raise InvalidValueError(
            f"Unknown model {model.id!r}.{_suggestion(model.id)} sl.models() lists some. "
            f"If it is new, give its price: sl.Model({model.id!r}, price=(in, out))."
        )
    endpoint(model)


def _suggestion(name: str) -> str:
    close = difflib.get_close_matches(name, [*TIER_NAMES, *FAMILIES, *_TIER_OF], n=1, cutoff=0.7)
    return f" Did you mean {close[0]!r}?" if close else ""


def chosen_default() -> str | ModelSpec | None:
    """The default model, if the user has set one."""
    return from_environment("SQUADLAB_MODEL") or settings.read().model


def set_default_model(model: str | ModelSpec | None) -> None:
    """Save the model for agents that have none. `None` goes back to the automatic choice."""
    settings.update(model=model if model is None or model in TIER_NAMES else named(model))


def set_tier(tier: Tier, models: str | ModelSpec | Sequence[str | ModelSpec] | None) -> None:
    """Save what a tier means: its model, then its fallbacks. `None` restores the catalog's."""
    if tier not in TIER_NAMES:
        raise InvalidValueError(f"Unknown tier {tier!r}. Tiers: {', '.join(TIER_NAMES)}.")
    tiers = {name: kept for name, kept in settings.read().tiers.items() if name != tier}
    if models is not None:
        listed = [models] if isinstance(models, str | ModelSpec) else models
        tiers[tier] = tuple(map(named, listed))
    settings.update(tiers=tiers)


class Row(TypedDict):
    """One model. Prices are US dollars per million tokens; `None` is unknown."""

    model: str
    provider: str
    tier: Tier | None
    input_price: float | None
    output_price: float | None
    cache_read_price: float | None
    context_window: int | None
    offered: bool | None
    """Whether its endpoint lists it. `None` if the endpoint was not asked, or did not answer."""


def reachable(ask: bool = False) -> list[Row]:
    """The models that this user has set up. With `ask`, also all that their endpoints offer."""
    tiers = _set_up()
    offered: dict[ModelSpec, bool] = _ask_endpoints(list(tiers)) if ask else {}
    return [_row(model, tiers.get(model), offered.get(model)) for model in {**tiers, **offered}]


def _set_up() -> dict[ModelSpec, Tier | None]:
    from squadlab.providers import embedded

    redefined = settings.read().tiers
    found: dict[ModelSpec, Tier | None] = {}
    for tier in reversed(TIER_NAMES):
        listed = [
            model for provider in providers_with_keys() for model in models_of(tier, provider)
        ]
        found |= dict.fromkeys(redefined.get(tier, listed), tier)
    default = chosen_default()
    for name in (None if default in TIER_NAMES else default, embedded.default_model()):
        with contextlib.suppress(InvalidValueError):
            if name:
                validate(named(name))
                found.setdefault(named(name), None)
    return found


def _ask_endpoints(known: list[ModelSpec]) -> dict[ModelSpec, bool]:
    from squadlab.providers import offers

    def probe(model: ModelSpec) -> ModelSpec:
        return model.replace(id=f"{model.provider}/any", price=None, tool_calls=None)

    remote = [model for model in known if model.provider != "local"]
    others = [ModelSpec(f"{name}/any") for name in (*providers_with_keys(), "ollama")]
    probes = list(dict.fromkeys([*map(probe, remote), *others]))
    offered: dict[ModelSpec, bool] = {}
    for asked, models in zip(probes, block_on(offers.offered(probes)), strict=True):
        if models is not None:
            here = {model.id: model for model in remote if probe(model) == asked}
            # A vendor lists `name-20251001` for the id `name`, and Ollama `name:latest`.
            ids = {re.sub(r"-\d{8}$|:latest$", "", model.id) for model in models}
            offered |= {model: model.id in ids for model in here.values()}
            offered |= {here.get(model.id, model): True for model in models}
    return offered


def _row(model: ModelSpec, tier: Tier | None, offered: bool | None) -> Row:
    rates, listed = next(iter(prices.rates(model)), None), prices.listing(model)
    return Row(
        model=model.id,
        provider=model.provider,
        tier=tier,
        input_price=rates.input if rates else None,
        output_price=rates.output if rates else None,
        cache_read_price=rates.cache_read if rates else None,
        context_window=listed.context_window if listed else None,
        offered=offered,
    )
