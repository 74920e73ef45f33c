"""One gate for all the calls to a model at an endpoint, so that they back off together."""

import asyncio
import math
from collections import deque

from squadlab.providers.endpoints import own_url
from squadlab.values.model import ModelSpec


class Limiter:
    """Open until the server throttles. Then everyone waits, and as many calls go on as the
    server was still serving; each success lets one more in."""

    def __init__(self) -> None:
        self._limit = math.inf
        self._active = 0
        self._pauses = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def enter(self, *, ahead: bool) -> None:
        """Wait for a place. A retry goes `ahead`, so that the same call is not always unlucky."""
        if not self._waiting and self._has_room():
            self._active += 1
            return
        turn = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if ahead else self._waiting.append)(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise

    def succeeded(self) -> None:
        self._limit += 1

    def throttled(self, seconds: float) -> None:
        self._limit = max(1, self._active - 1)
        self._pauses += 1
        asyncio.get_running_loop().call_later(seconds, self._resume)

    def leave(self) -> None:
        self._active -= 1
        self._admit()

    def _resume(self) -> None:
        self._pauses -= 1
        self._admit()

    def _has_room(self) -> bool:
        return not self._pauses and self._active < self._limit

    def _admit(self) -> None:
        while self._waiting and self._has_room():
            if not (turn := self._waiting.popleft()).cancelled():
                self._active += 1
                turn.set_result(None)
        if not (self._active or self._pauses):
            self._limit = math.inf


_limiters: dict[tuple[object, str, str | None], Limiter] = {}


def limiter_of(model: ModelSpec) -> Limiter:
    """Vendors count each model apart, so a fallback does not wait behind the throttled one."""
    key = (asyncio.get_running_loop(), model.id, own_url(model))
    return _limiters.get(key) or _limiters.setdefault(key, Limiter())
