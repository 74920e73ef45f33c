"""A call that gets through: retries, adjustments to what a server rejects, and fallbacks."""

import asyncio
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from squadlab import errors
from squadlab.errors import ProviderError
from squadlab.providers import quirks
from squadlab.providers.limiter import limiter_of
from squadlab.providers.request import Attempt, Choice, Reply, Request
from squadlab.providers.sending import reply_limit, send, warm_up
from squadlab.values.model import ModelSpec

__all__ = ["Patience", "acts_by_schema", "call", "reply_limit", "send", "warm_up"]

BACKOFF_SECONDS = 0.5
"""The wait before the first retry. It doubles with each one."""
RETRIES: dict[type[ProviderError], int] = {
    errors.ThrottledError: 6,
    errors.ServerError: 5,
    errors.CutStreamError: 5,
    errors.UnreachableError: 3,
    errors.MalformedReplyError: 2,
    errors.ResponseTimeoutError: 2,
    errors.RefusalError: 1,
}
RETRIES_BEFORE_FALLBACK = 3

_stand_ins: dict[tuple[str | None, ModelSpec], ModelSpec] = {}


@dataclass(frozen=True, slots=True)
class Patience:
    retries: int = max(RETRIES.values())
    longest_wait: float = 120.0
    """A server that asks for a longer wait, in seconds, is given up on."""


class _NoToolCallsError(Exception):
    """The model has no native tool calls, which its server may have just said."""


def acts_by_schema(model: ModelSpec) -> bool:
    """Whether the model is known to lack native tool calls."""
    if model.provider == "local":
        return True
    return not (quirks.of(model).tools if model.tool_calls is None else model.tool_calls)


async def call(
    choices: Sequence[Choice],
    request: Request,
    attempt: Attempt = send,
    patience: Patience = Patience(),
) -> Reply:
    """The first reply from `choices`. If all fail, the first one's error is raised."""
    failed: list[ProviderError] = []
    hurried = Patience(min(patience.retries, RETRIES_BEFORE_FALLBACK), patience.longest_wait)
    order = _from_the_last_that_served(choices, request.cache_key)
    for choice in order:
        if failed:
            choice = replace(choice, reason=f"{choice.reason}, after {type(failed[-1]).__name__}")
        caller = _Caller(choice, attempt, patience if len(failed) == len(order) - 1 else hurried)
        try:
            reply = await caller.call(request)
        except errors.ContextOverflowError:
            raise  # The cure is a shorter conversation, not another model.
        except ProviderError as error:
            failed.append(error)
            continue
        if failed and request.cache_key:
            _stand_ins[request.cache_key, choices[0].model] = choice.model
        return reply
    for later in failed[1:]:
        failed[0].add_note(f"A fallback failed too. {later}")
    raise failed[0]


def _from_the_last_that_served(
    choices: Sequence[Choice], conversation: str | None
) -> Sequence[Choice]:
    """A conversation stays with its fallback, which now holds its cache and its reasoning."""
    stand_in = _stand_ins.get((conversation, choices[0].model))
    return sorted(choices, key=lambda choice: choice.model != stand_in) if stand_in else choices


@dataclass(frozen=True, slots=True)
class _Caller:
    choice: Choice
    attempt: Attempt
    patience: Patience

    async def call(self, request: Request) -> Reply:
        with suppress(_NoToolCallsError):
            return await self._persist(request)
        from squadlab.providers import actions

        return await actions.act(request, self._persist)

    async def _persist(self, request: Request) -> Reply:
        model, retries = self.choice.model, 0
        limiter = limiter_of(model)
        if request.max_tokens is None:
            request = replace(request, max_tokens=reply_limit(model, request.effort))
        while True:
            await limiter.enter(ahead=retries > 0)
            known = quirks.of(model)
            fitted = known.fit(request)
            try:
                if request.tools and acts_by_schema(model):
                    raise _NoToolCallsError
                reply = await self.attempt(self._noted(request, fitted), fitted)
                limiter.succeeded()
                return reply
            except ProviderError as error:
                if quirks.learn(model, fitted, known, error):
                    continue
                if (wait := self._wait(error, retries)) is None:
                    raise
                retries += 1
                if isinstance(error, errors.ThrottledError):
                    limiter.throttled(wait)
                    continue
            finally:
                limiter.leave()
            await asyncio.sleep(wait)

    def _wait(self, error: ProviderError, retries: int) -> float | None:
        """Seconds until the next try; `None` if there is to be none."""
        allowed = min(RETRIES.get(type(error), 0), self.patience.retries)
        if retries >= allowed or (error.retry_after or 0) > self.patience.longest_wait:
            return None
        backoff: float = BACKOFF_SECONDS * 2**retries
        if error.retry_after is None:
            return backoff * random.uniform(0.75, 1.25)
        return error.retry_after + random.uniform(0, backoff / 4)

    def _noted(self, asked: Request, sent: Request) -> Choice:
        if sent.effort == asked.effort:
            return self.choice
        note = f"effort {sent.effort or 'left out'}, as the model rejects {asked.effort}"
        return replace(self.choice, reason=f"{self.choice.reason}; {note}")
