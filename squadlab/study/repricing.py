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
from squadlab.values.team import folded

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


Priced = Single | Mapping[str, Single]
"""One model for all calls, or models by agent name or role."""


def reprice(
    calls: pd.DataFrame, models: Priced | Iterable[Priced] | Mapping[str, Priced]
) -> pd.DataFrame:
    """A row for each call, and a column of US dollars for each routing. `.sum()` gives the totals.

    Calls of agents that a routing does not name keep their cost.
    Another model would use other tokens and do other work: only `sl.compare` shows that.
    """
    if missing := [name for name in _TOKENS[:2] if name not in getattr(calls, "columns", ())]:
        raise InvalidValueError(f"The calls have no {missing[0]}. Give run.calls or sl.calls().")
    tokens = calls.reindex(columns=_TOKENS).astype(float).fillna(dict.fromkeys(_TOKENS[2:], 0))
    costs = {name: _routed(calls, tokens, one) for name, one in _by_name(calls, models).items()}
    return pd.DataFrame(costs, index=calls.index, dtype=float)


def _by_name(calls: pd.DataFrame, models: Any) -> Mapping[str, Priced]:
    if isinstance(models, Mapping):
        nested = any(isinstance(one, Mapping) for one in models.values())
        if nested or not any(_made_by(calls, who).any() for who in models):
            return models
    listed = [models] if isinstance(models, str | ModelSpec | Mapping) else models
    return {one.id if isinstance(one, ModelSpec) else name_of(one): one for one in listed}


def _made_by(calls: pd.DataFrame, who: str, columns: Iterable[str] = ("role", "agent")) -> Any:
    own = np.zeros(len(calls), bool)
    for column in calls.columns.intersection(list(columns)):
        spellings = [one for one in calls[column].dropna().unique() if folded(one) == folded(who)]
        own |= calls[column].isin(spellings).to_numpy()
    return own


def _routed(calls: pd.DataFrame, tokens: pd.DataFrame, routing: Priced) -> Any:
    if not isinstance(routing, Mapping):
        return _costs(tokens, _resolved(routing))
    if len(calls) and (idle := [who for who in routing if not _made_by(calls, who).any()]):
        raise InvalidValueError(f"None of these calls is by an agent or role called {idle[0]!r}.")
    costs = calls.reindex(columns=["cost"]).to_numpy(float)[:, 0]
    for column in ("role", "agent"):  # A name counts before a role.
        for who, model in routing.items():
            own = _made_by(calls, who, [column])
            costs = np.where(own, _costs(tokens, _resolved(model)), costs)
    return costs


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
