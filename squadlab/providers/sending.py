"""One attempt at one model, within its time limit."""

import asyncio
import warnings
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlsplit

from squadlab import background, errors
from squadlab.errors import ProviderError
from squadlab.providers import keys, prices
from squadlab.providers.endpoints import REMOTE, Endpoint, endpoint, is_on_own_hardware, own_url
from squadlab.providers.request import Choice, Reply, Request
from squadlab.values.model import Effort, ModelSpec, public_url

RESPONSE_SECONDS = 600.0
LOCAL_RESPONSE_SECONDS = 1800.0
LONGEST_DETAIL = 600
MOST_CHARACTERS_A_TOKEN = 8

_REPLY_LIMITS = {"local": 1024, "ollama": 4096, "compatible": 8192}
_THINKING_ROOM: dict[Effort | None, int] = {"high": 2, "xhigh": 4, "max": 4}
_EXPLANATIONS: dict[type[ProviderError], tuple[str, str]] = {
    errors.AuthError: ("did not accept the key", "Check {key}."),
    errors.UnknownModelError: (
        "was not found",
        "Check the id and the URL; sl.models(ask=True) lists what is on offer.",
    ),
    errors.ThrottledError: ("is throttling requests", "Wait, or lower max_parallel."),
    errors.QuotaError: ("is out of credit or quota", "Top up the account or use another model."),
    errors.ContextOverflowError: ("cannot fit the conversation", "Send less{context}."),
    errors.BadRequestError: ("rejected the request", ""),
    errors.RefusalError: ("declined to answer", "Reword the request or use another model."),
    errors.ResponseTimeoutError: ("took too long", "Raise response_timeout= to wait longer."),
    errors.UnreachableError: ("cannot be reached", "Check the URL, the server and any proxy."),
    errors.CutStreamError: ("broke off its reply", "Try again."),
    errors.MalformedReplyError: ("sent a reply that cannot be used", "Try again."),
    errors.ServerError: ("failed", "Try again later."),
}
_warm: set[object] = set()


def reply_limit(model: ModelSpec, effort: Effort | None = None) -> int:
    """The default for `max_tokens`, which reasoning counts against."""
    return _REPLY_LIMITS.get(model.provider, 16_384) * _THINKING_ROOM.get(effort, 1)


async def warm_up(model: ModelSpec, on_progress: Callable[[str, float | None], object]) -> None:
    """Do what would make the first call slow, without holding up the loop."""
    if model.provider == "local":
        from squadlab.providers import embedded

        await embedded.prepare(model, on_progress)
    elif (key := (model.id, own_url(model), model.price)) not in _warm:
        await background.in_thread(_load, model)
        _warm.add(key)


def _load(model: ModelSpec) -> None:
    from squadlab.providers import exchange, transport  # noqa: F401

    transport.client(background.loop())
    prices.rates(model)


async def send(choice: Choice, request: Request) -> Reply:
    """One request, with no retry. A `ProviderError` says what the failed call cost."""
    model = choice.model
    if request.max_tokens is None:
        request = replace(request, max_tokens=reply_limit(model, request.effort))
    try:
        reply = await (_embedded if model.provider == "local" else _remote)(model, request)
    except ProviderError as error:
        if error.cost is None and _is_free(model):
            error.cost = 0.0
        raise
    return replace(reply, cost=0.0) if reply.cost is None and _is_free(model) else reply


async def _embedded(model: ModelSpec, request: Request) -> Reply:
    from squadlab.providers import embedded

    # It keeps the time itself, since waiting for its turn does not count.
    reply = await embedded.complete(model, replace(request, timeout=_seconds(model, request)))
    return replace(reply, cost=prices.cost(model, reply.usage) if reply.usage else None)


async def _remote(model: ModelSpec, request: Request) -> Reply:
    from squadlab.providers import exchange

    target, seconds = endpoint(model), _seconds(model, request)
    try:
        async with asyncio.timeout(seconds) as limit:
            reply = await exchange.complete(model, target, request)
    except TimeoutError:
        if not limit.expired():
            raise
        failure: ProviderError = errors.ResponseTimeoutError(f"no whole reply in {seconds:g} s")
    except ProviderError as error:
        failure = error
    else:
        if model.provider == "ollama" and reply.usage:
            _warn_of_a_cut_prompt(model, request, reply.usage.input_tokens)
        return reply
    # The library's error behind this one can hold the request, key and all.
    failure.args, failure.__context__ = (_explained(failure, model, target),), None
    raise failure


def _warn_of_a_cut_prompt(model: ModelSpec, request: Request, tokens_read: int) -> None:
    """Ollama drops what does not fit its context, and does not say so."""
    sent = len(request.system) + sum(len(message.text) for message in request.messages)
    if sent > MOST_CHARACTERS_A_TOKEN * max(tokens_read, 1000):
        advice = "start Ollama with a larger OLLAMA_CONTEXT_LENGTH"
        warnings.warn(f"{model.id} read only a part of its prompt: {advice}.", stacklevel=1)


def response_limit(model: ModelSpec) -> float:
    """The default for `response_timeout`, in seconds."""
    slow = is_on_own_hardware(model) or (model.provider == "compatible" and _on_loopback(model))
    return LOCAL_RESPONSE_SECONDS if slow else RESPONSE_SECONDS


def _seconds(model: ModelSpec, request: Request) -> float:
    return request.timeout or response_limit(model)


def _on_loopback(model: ModelSpec) -> bool:
    return urlsplit(own_url(model) or "").hostname in ("localhost", "127.0.0.1", "::1")


def _is_free(model: ModelSpec) -> bool:
    return model.price == (0, 0) if model.price else is_on_own_hardware(model)


def _explained(error: ProviderError, model: ModelSpec, target: Endpoint) -> str:
    happened, advice = _EXPLANATIONS.get(type(error), ("failed", ""))
    usual_key = "api_key=" if model.api_key or model.base_url else None
    advice = advice.format(
        key=target.key_variable or usual_key or REMOTE[model.provider].key_variables[0],
        context=", or raise OLLAMA_CONTEXT_LENGTH" if model.provider == "ollama" else "",
    )
    status = f" (HTTP {error.status})" if error.status else ""
    detail = " ".join(keys.masked(str(error), model).split())[:LONGEST_DETAIL].rstrip(".")
    where = keys.masked(public_url(target.url), model)
    return f"{model.id} at {where} {happened}{status}: {detail}. {advice}".rstrip()
