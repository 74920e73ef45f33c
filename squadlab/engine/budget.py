"""The budget. Each call reserves the most that it can cost, so parallel calls cannot overshoot."""

import asyncio
import bisect
from collections.abc import Callable
from dataclasses import dataclass

from squadlab.errors import SquadlabError
from squadlab.journal.outcome import dollars
from squadlab.journal.state import Call

USEFUL_REPLY = 1024
WARN_AT = 0.8

Ceiling = Callable[[int, int], float | None]
"""The most that so many tokens in and out can cost. `None` for an unpriced model."""


class OutOfBudgetError(SquadlabError):
    """No useful call fits in what is left."""


@dataclass(frozen=True, slots=True)
class Reservation:
    reply_tokens: int
    tokens: int
    cost: float | None


class Budget:
    """Dollars for priced models, and tokens for the others."""

    def __init__(self, max_dollars: float, max_tokens: int) -> None:
        self.max_dollars, self.max_tokens = max_dollars, max_tokens
        self.dollars, self.tokens = 0.0, 0
        self._held: dict[int, Reservation] = {}
        self._held_dollars, self._held_tokens = 0.0, 0
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    @property
    def nearly_spent(self) -> bool:
        return max(self.dollars / self.max_dollars, self.tokens / self.max_tokens) >= WARN_AT

    async def reserve(self, ceiling: Ceiling, input_tokens: int, reply_tokens: int) -> Reservation:
        """Wait for other calls to settle if need be, and only then settle for a shorter reply."""

        def sized(reply: int) -> Reservation:
            return Reservation(reply, input_tokens + reply, ceiling(input_tokens, reply))

        wanted = sized(reply_tokens)
        if wanted.cost == 0:
            return wanted
        async with self._queue:
            while self._held and not self._fits(wanted):
                self._settled.clear()
                await self._settled.wait()
            if not self._fits(wanted):
                sizes = range(min(USEFUL_REPLY, reply_tokens), reply_tokens)
                fitting = bisect.bisect_left(sizes, True, key=lambda n: not self._fits(sized(n)))
                if not fitting:
                    raise OutOfBudgetError(self._spent(wanted))
                wanted = sized(sizes[fitting - 1])
            self._held[id(wanted)] = wanted
            self._hold(wanted, 1)
        return wanted

    def release(self, reservation: Reservation) -> None:
        if self._held.pop(id(reservation), None):
            self._hold(reservation, -1)
            self._settled.set()

    def charge(self, call: Call) -> None:
        """Count a finished call. What it reserved stands if its usage never came."""
        self.dollars += (call.reserved_cost or 0.0) if call.cost is None else call.cost
        if call.reserved_cost is None and call.cost != 0:
            used = call.usage
            self.tokens += used.input_tokens + used.output_tokens if used else call.reserved_tokens

    def _hold(self, reservation: Reservation, sign: int) -> None:
        if reservation.cost is None:
            self._held_tokens += sign * reservation.tokens
        else:
            self._held_dollars += sign * reservation.cost

    def _fits(self, reservation: Reservation) -> bool:
        left = self.max_dollars - self.dollars - self._held_dollars
        if reservation.cost is None:
            return (
                left > 0 and self.tokens + self._held_tokens + reservation.tokens <= self.max_tokens
            )
        return reservation.cost <= left

    def _spent(self, wanted: Reservation) -> str:
        if wanted.cost is None and self.dollars < self.max_dollars:
            return (
                f"The budget of {self.max_tokens:,} tokens for unpriced models has no room for "
                "another call. The work is kept: run.resume(token_budget=...) goes on."
            )
        return (
            f"The budget of {dollars(self.max_dollars)} has no room for another call "
            f"({dollars(self.dollars)} is used). The work is kept: run.resume(budget=...) goes on."
        )
