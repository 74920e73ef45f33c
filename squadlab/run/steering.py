"""What can be done to a run while it is live."""

import asyncio
import concurrent.futures
import contextlib
import math
import time
from collections.abc import Generator
from functools import partial
from typing import Any, ClassVar, Self

from squadlab.engine.driver import Driver
from squadlab.engine.routes import targets
from squadlab.errors import InvalidValueError, RunError
from squadlab.journal.events import Directed
from squadlab.journal.log import Journal
from squadlab.run import attention
from squadlab.run.narration import Narrator
from squadlab.run.record import RunRecord
from squadlab.run.sameness import fingerprint
from squadlab.values.team import Routing

_POLL = 0.05


class LiveRun(RunRecord):
    driven: ClassVar[dict[str, Any]] = {}
    """The runs that this process is driving, by id."""

    def __init__(self, journal: Journal) -> None:
        super().__init__(journal)
        self.blocking = False
        """A call is waiting for it, so a notebook's clicks cannot arrive."""
        self._driver: Driver | None = None

    @property
    def drives(self) -> bool:
        """Whether this process is running it now."""
        return bool(self._driver and not self._driver.ended.done())

    def wait(self, timeout: float | None = None, *, progress: bool = False) -> Self:
        """Block until the run ends, asking its questions through `input()`.

        With a timeout it asks nothing, and returns when the time is up. An interrupt stops the run.
        `progress` prints a line for each step.
        """
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        asks = timeout is None and self.drives and attention.can_prompt()
        tell = Narrator(self.journal).catch_up if progress else lambda: None
        self.blocking = True
        try:
            while not self._ends_within(min(_POLL, deadline - time.monotonic())):
                tell()
                if time.monotonic() >= deadline:
                    return self
                if asks:
                    self._ask_through_input()
        except KeyboardInterrupt as interrupt:
            if self.drives:
                self.stop()
                interrupt.add_note(
                    f"The run is stopped and its work kept: sl.load_run({self.id!r})"
                )
            raise
        finally:
            self.blocking = False
        tell()
        return self._unless_it_never_began()

    def __await__(self) -> Generator[Any, None, Self]:
        async def waiting() -> Self:
            try:
                while not self._ends_within(0):
                    await asyncio.sleep(_POLL / 5)
            except asyncio.CancelledError:
                if attention.shell():  # That is how an interrupt reaches a cell that awaits.
                    self.stop(wait=False)
                raise
            return self._unless_it_never_began()

        return waiting().__await__()

    def answer(self, question: str, answer: str) -> None:
        """Answer one of `questions`, by its id: with one of its options, or in your own words."""
        self._live_driver().answer(getattr(question, "id", question), answer)

    def say(self, text: str) -> None:
        """Tell the lead something. Directions about models and pace take effect at once."""
        if not text.strip():
            raise InvalidValueError("There is nothing to say: the text is empty.")
        self._live_driver().say(text)

    def direct(self, models: Routing | None = None, max_parallel: int | None = None) -> None:
        """From now on use this pace, or these models: by agent, role, task kind or "default"."""
        team = self.journal.state.team
        if max_parallel is not None:
            team.replace(max_parallel=max_parallel)
        chosen = {} if models is None else targets(team, models)
        self._live_driver().direct(Directed(models=chosen, max_parallel=max_parallel))

    def stop(self, wait: bool = True) -> None:
        """Halt every agent. Their work so far is kept, and `resume()` goes on from it."""
        if self._state.live:
            driver = self._driver or self._live_driver()
            driver.stop()
            if wait:
                concurrent.futures.wait([driver.ended])

    def _drive(self, attended: bool | None) -> Self:
        state = self.journal.state
        attended = attention.can_ask() if attended is None else attended
        self._driver = Driver(
            self.journal, attended, partial(fingerprint, state.team, state.options)
        )
        self.driven[self.id] = self
        self._driver.ended.add_done_callback(lambda _: self.driven.pop(self.id, None))
        return self

    def _live_driver(self) -> Driver:
        if self._driver and self.drives:
            return self._driver
        where = "is driven by another process" if self._state.live else "has ended"
        raise RunError(f"Run {self.id} {where}.")

    def _ends_within(self, seconds: float) -> bool:
        if self._driver:
            return bool(concurrent.futures.wait([self._driver.ended], max(seconds, 0)).done)
        if self._state.live:
            time.sleep(max(seconds, 0))
        return not self._state.live

    def _ask_through_input(self) -> None:
        for question in self.questions[:1]:
            answer = attention.prompt(question)
            with contextlib.suppress(RunError):  # It may have been settled in the meantime.
                self._live_driver().answer(question.id, answer)

    def _unless_it_never_began(self) -> Self:
        """Until a model is called, a failure is a mistake in the call and raises like one."""
        failure = self._driver and self._driver.failure
        if failure and (not self.journal.state.calls or self.status == "interrupted"):
            raise failure
        return self
