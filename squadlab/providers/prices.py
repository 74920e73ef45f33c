"""What calls cost. The rates are genai-prices'; they are cached as floats, for speed."""

import functools
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from squadlab.providers.endpoints import is_on_own_hardware, own_url
from squadlab.values.model import ModelSpec
from squadlab.values.usage import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

MILLION = 1_000_000
LONGEST_CALL_MINUTES = 15


@dataclass(frozen=True, slots=True)
class Rates:
    """US dollars per million tokens, for requests of more than `above` input tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    reasoning: float
    per_request: float = 0.0
    above: int = -1

    def cost(self, usage: Usage) -> float:
        fresh = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
        millionths = (
            fresh * self.input
            + usage.cache_read_tokens * self.cache_read
            + (usage.cache_write_tokens - usage.cache_write_1h_tokens) * self.cache_write
            + usage.cache_write_1h_tokens * self.cache_write_1h
            + (usage.output_tokens - usage.reasoning_tokens) * self.output
            + usage.reasoning_tokens * self.reasoning
        )
        return millionths / MILLION + self.per_request

    def ceiling(self, input_tokens: int, output_tokens: int) -> float:
        # The one-hour cache is left out: squadlab never asks for it.
        reading = input_tokens * max(self.input, self.cache_read, self.cache_write)
        writing = output_tokens * max(self.output, self.reasoning)
        return (reading + writing) / MILLION + self.per_request


def cost(model: ModelSpec, usage: Usage, service_tier: str | None = None) -> float | None:
    """An estimate in US dollars; `None` if the model is unpriced."""
    bands = [band for band in rates(model, service_tier) if usage.input_tokens > band.above]
    return bands[-1].cost(usage) if bands else None


def ceiling(model: ModelSpec, input_tokens: int, output_tokens: int) -> float | None:
    """The most that a call within these limits can cost; `None` if the model is unpriced."""
    # Some prices follow the clock, and a call may end in dearer hours than it began.
    bands = rates(model) + rates(model, minutes_ahead=LONGEST_CALL_MINUTES)
    costs = (b.ceiling(input_tokens, output_tokens) for b in bands if input_tokens > b.above)
    return max(costs, default=None)


def rates(
    model: ModelSpec, service_tier: str | None = None, minutes_ahead: int = 0
) -> tuple[Rates, ...]:
    """The model's rates, from the smallest requests to the largest. Empty if it is unpriced."""
    if model.price:
        return _flat(*model.price)
    if is_on_own_hardware(model):
        return _flat(0.0, 0.0)
    minute = int(time.time() // 60) + minutes_ahead
    return _listed_rates(model.provider, own_url(model), model.name, service_tier, minute)


def listing(model: ModelSpec) -> "ModelInfo | None":
    """What genai-prices knows of the model. The first call takes most of a second."""
    return _listing(model.provider, own_url(model), model.name)


@functools.lru_cache(maxsize=256)
def _flat(reading: float, writing: float) -> tuple[Rates, ...]:
    return (Rates(reading, writing, reading, reading, reading, writing),)


@functools.lru_cache(maxsize=1024)
def _listing(provider: str, url: str | None, name: str) -> "ModelInfo | None":
    by_host = provider == "compatible"
    if provider in ("local", "ollama") or (by_host and not (url or "").startswith("https:")):
        return None
    from genai_prices.data_snapshot import get_snapshot

    seller = (None, url) if by_host else (provider, None)
    try:
        return get_snapshot().find_provider_model(name, None, *seller)[1]
    except LookupError:
        return None


@functools.lru_cache(maxsize=1024)
def _listed_rates(
    provider: str, url: str | None, name: str, service_tier: str | None, minute: int
) -> tuple[Rates, ...]:
    if (listed := _listing(provider, url, name)) is None:
        return ()
    if provider == "anthropic" and name.endswith("-fast"):
        return ()  # A gateway's name for fast mode. The list takes it for the far cheaper model.
    context = {"service_tier": service_tier} if service_tier else None
    price = listed.get_prices(datetime.fromtimestamp(minute * 60, UTC), context)
    starts = {tier.start for rate in vars(price).values() for tier in getattr(rate, "tiers", ())}
    return tuple(_band(price, above) for above in (-1, *sorted(starts)))


def _band(price: "ModelPrice", above: int) -> Rates:
    def rate(name: str, otherwise: float) -> float:
        listed: Any = getattr(price, name)
        if hasattr(listed, "tiers"):
            reached = [tier.price for tier in listed.tiers if tier.start <= above]
            listed = reached[-1] if reached else listed.base
        return otherwise if listed is None else float(listed)

    reading, writing = rate("input_mtok", 0.0), rate("output_mtok", 0.0)
    cache_write = rate("cache_write_mtok", reading)
    return Rates(
        input=reading,
        output=writing,
        cache_read=rate("cache_read_mtok", reading),
        cache_write=cache_write,
        cache_write_1h=rate("cache_write_1h_mtok", cache_write),
        reasoning=rate("output_reasoning_mtok", writing),
        per_request=rate("requests_kcount", 0.0) / 1000,
        above=above,
    )
