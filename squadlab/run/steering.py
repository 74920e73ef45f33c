"""What can be done to a run while it is live, from the process that drives it or another."""

import concurrent.futures
import contextlib
import math
import time
from collections.abc import Generator
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

from squadlab.errors import BaselineError, InvalidValueError, RunError
from squadlab.journal import inbox
from squadlab.journal.events import Directed
from squadlab.journal.log import Journal
from squadlab.run import attention
from squadlab.run.narration import Narrator
from squadlab.run.record import RunRecord
from squadlab.values.team import Routing

if TYPE_CHECKING:
    from squadlab.engine.driver import Driver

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
        import asyncio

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
        self._request(question=str(getattr(question, "id", question)), answer=_text(answer))

    def say(self, text: str) -> None:
        """Tell the lead something. Directions about models and pace take effect at once."""
        self._request(say=_text(text))

    def direct(self, models: Routing | None = None, max_parallel: int | None = None) -> None:
        """From now on use this pace, or these models: by agent, role, task kind or "default"."""
        from squadlab.engine.routes import targets

        team = self.journal.state.team
        if max_parallel is not None:
            team.replace(max_parallel=max_parallel)
        chosen = {} if models is None else targets(team, models)
        directed = Directed(models=chosen, max_parallel=max_parallel)
        self._request(direct=directed if self.drives else directed.model_dump(mode="json"))

    def stop(self, wait: bool = True) -> None:
        """Halt every agent. Their work so far is kept, and `resume()` goes on from it."""
        if self._driver and self.drives:
            self._driver.stop()
        elif self._state.live:
            try:
                self._request(stop=True)
            except RunError:
                if not self._ends_within(1):
                    raise
        while wait and not self._ends_within(_POLL):
            pass

    def _drive(self, attended: bool | None) -> Self:
        from squadlab.engine.driver import Driver
        from squadlab.run.sameness import fingerprint

        state = self.journal.state
        with self.journal.released_on_error():
            attended = attention.can_ask() if attended is None else attended
            work = partial(fingerprint, state.team, state.options)
            self._driver = Driver(self.journal, attended, work)
        self.driven[self.id] = self
        # By the time that this is called, the run may have been resumed.
        self._driver.ended.add_done_callback(
            lambda _: self.drives or self.driven.pop(self.id, None)
        )
        return self

    def _request(self, **request: object) -> None:
        if self._driver and self.drives:
            self._driver.request(request)
        elif self._state.live:
            inbox.send(self.journal, **request)
        elif self.status == "interrupted":
            raise RunError(f"Run {self.id} was interrupted. Resume it first.")
        else:
            raise RunError(f"Run {self.id} has ended.")

    def _ends_within(self, seconds: float) -> bool:
        if self._driver and self.drives:
            return bool(concurrent.futures.wait([self._driver.ended], max(seconds, 0)).done)
        if self._state.live:
            self._driver = None  # Another process has resumed it.
            time.sleep(max(seconds, 0))
        return not self._state.live

    def _ask_through_input(self) -> None:
        for question in self.questions[:1]:
            answer = attention.prompt(question)
            with contextlib.suppress(RunError):  # It may have been settled in the meantime.
                self._request(question=question.id, answer=answer)

    def _unless_it_never_began(self) -> Self:
        """A failure before any work is a mistake in the call, and raises like one."""
        failure = self._driver and self._driver.failure
        began = self.journal.state.calls and not isinstance(failure, BaselineError)
        if failure and (not began or self.status == "interrupted"):
            raise failure
        return self


def _text(words: object) -> str:
    if not isinstance(words, str):
        raise InvalidValueError(f"An answer or a message is some text, not {words!r}.")
    if not words.strip():
        raise InvalidValueError("There is nothing to say: the text is empty.")
    return words
