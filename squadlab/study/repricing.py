"""`sl.reprice`: what the same tokens would cost on other models."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from squadlab.errors import InvalidValueError
from squadlab.providers import catalog, prices
from squadlab.providers.routing import route
from squadlab.study.arms import Single, name_of
from squadlab.values.model import ModelSpec

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def reprice(
    calls: pd.DataFrame, models: Single | Iterable[Single] | Mapping[str, Single]
) -> pd.DataFrame:
    """A row for each call, and a column of US dollars for each model. `.sum()` gives the totals.

    Another model would use other tokens and do other work: only `sl.compare` shows that.
    """
    if missing := [name for name in _TOKENS[:2] if name not in getattr(calls, "columns", ())]:
        raise InvalidValueError(f"The calls have no {missing[0]}. Give run.calls or sl.calls().")
    if not isinstance(models, Mapping):
        listed = [models] if isinstance(models, str | ModelSpec) else models
        models = {model if isinstance(model, str) else model.id: model for model in listed}
    tokens = calls.reindex(columns=_TOKENS).astype(float).fillna(dict.fromkeys(_TOKENS[2:], 0))
    costs = {name: _costs(tokens, _resolved(model)) for name, model in models.items()}
    return pd.DataFrame(costs, index=calls.index, dtype=float)


def _resolved(model: Single) -> ModelSpec:
    """A named model needs no key, since it is not called."""
    if model in catalog.TIER_NAMES:
        return route(override=model, agent_model=None, role="", kind=None)[0].model
    return catalog.named(model)


def _costs(tokens: pd.DataFrame, model: ModelSpec) -> Any:
    if not (bands := prices.rates(model)):
        raise InvalidValueError(
            f"{name_of(model)} has no known price. Give it one: sl.Model(..., price=(in, out))."
        )
    usage: Any = tokens.assign(cache_write_1h_tokens=0, reasoning_tokens=0)
    costs = np.full(len(tokens), np.nan)
    for band in bands:
        costs = np.where(tokens["input_tokens"] > band.above, band.cost(usage), costs)
    return costs
