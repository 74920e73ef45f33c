"""Asks the providers that the user has set up which models they offer."""

import asyncio
import json
import warnings
from typing import Any

from squadlab.errors import SquadlabError, UnreachableError
from squadlab.providers import keys, transport
from squadlab.providers.endpoints import endpoint, own_url
from squadlab.providers.exchange import MISSHAPEN, api_root
from squadlab.providers.wire import wire_of
from squadlab.values.model import ModelSpec

SECONDS = 15
_ONE_PAGE = {"anthropic": "?limit=1000", "google": "?pageSize=1000"}


async def offered(probes: list[ModelSpec]) -> list[list[ModelSpec] | None]:
    """For each probe, the models at its endpoint; `None` where that could not be learnt."""
    return await asyncio.gather(*map(_offered_or_none, probes))


async def _offered_or_none(probe: ModelSpec) -> list[ModelSpec] | None:
    try:
        async with asyncio.timeout(SECONDS):
            return [probe.replace(id=f"{probe.provider}/{name}") for name in await _names(probe)]
    except (SquadlabError, TimeoutError, *MISSHAPEN) as error:
        # Most people do not run Ollama, so its absence is news only if they said where it is.
        if own_url(probe) or not (probe.provider == "ollama" and type(error) is UnreachableError):
            why = str(error) if isinstance(error, SquadlabError) else type(error).__name__
            problem = f"{probe.provider} did not list its models: {keys.masked(why, probe)[:300]}"
            warnings.warn(problem, stacklevel=1)
        return None


async def _names(probe: ModelSpec) -> list[str]:
    target, provider = endpoint(probe), probe.provider
    path = f"{api_root(provider, target.url)}/models{_ONE_PAGE.get(provider, '')}"
    received = bytearray()
    headers = wire_of(provider).headers(target)
    await transport.exchange(target, path, headers, None, lambda _: received.extend)
    listing: Any = json.loads(received)
    if provider != "google":
        return [entry["id"] for entry in listing["data"] or ()]
    return [
        entry["name"].removeprefix("models/")
        for entry in listing["models"]
        if "generateContent" in entry.get("supportedGenerationMethods", ())
    ]
