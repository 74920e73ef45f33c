"""Drives one run on the background loop, takes requests for it, and records its end."""

import asyncio
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from squadlab import background
from squadlab.engine import servers
from squadlab.engine.budget import OutOfBudgetError
from squadlab.engine.context import Engine
from squadlab.engine.directions import direct, follow
from squadlab.engine.outset import see_through
from squadlab.engine.silence import watch_silence
from squadlab.errors import JournalError, RunError, SquadlabError, WorkspaceError
from squadlab.journal import inbox
from squadlab.journal.events import Directed, Noted, RunEnded, Said
from squadlab.journal.log import Journal


class Driver:
    """Its public methods are for any thread."""

    def __init__(self, journal: Journal, attended: bool, fingerprint: Callable[[], str]) -> None:
        self.journal = journal
        self._fingerprint = fingerprint
        self.failure: SquadlabError | None = None
        self._engine: Engine | None = Engine(journal, attended)
        self._work: asyncio.Task[RunEnded] | None = None
        self._stop: RunEnded | None = None
        self._asides: set[asyncio.Task[None]] = set()
        self.ended = background.submit(self._drive())

    def stop(self) -> None:
        ending = RunEnded(status="stopped", ended_by="user")
        background.loop().call_soon_threadsafe(self._cancel, ending)

    def answer(self, question: str, answer: str | None) -> None:
        self._working().questions.answer(question, answer)

    def request(self, request: dict[str, Any]) -> None:
        """Carry out what another process would send to the inbox."""

        async def on_the_loop() -> None:
            self._carry_out(request)

        background.block_on(on_the_loop())

    def _carry_out(self, request: dict[str, Any]) -> None:
        engine = self._working()
        match request:
            case {"stop": True}:
                self.stop()
            case {"question": str(question), "answer": answer}:
                self.answer(question, answer)
            case {"say": str(text)}:
                engine.record(Said(text=text))
                self._asides.add(asyncio.create_task(_follow(engine, len(engine.state.said))))
            case {"direct": directed}:
                direct(engine, Directed.model_validate(directed))
            case _:
                raise RunError("The squadlab that drives this run does not know that request.")

    async def _listen(self) -> None:
        while not self.journal.broken:
            await asyncio.sleep(inbox.POLL)
            inbox.serve(self.journal.folder, self._carry_out)
        self._cancel(RunEnded(status="failed", ended_by="error"))

    def _working(self) -> Engine:
        if not self._engine or not self._work or self._work.done():
            raise RunError("The run has ended. To ask for a change, use run.revise(...).")
        return self._engine

    def _cancel(self, ending: RunEnded) -> None:
        if self._engine and not self._stop:
            self._stop, self._engine.questions.stopping = ending, True
            if self._work:
                self._work.cancel()

    async def _drive(self) -> None:
        self._work = asyncio.create_task(self._run())
        if self._stop:
            self._work.cancel()
        watches = (self._keep_time(), self._listen(), watch_silence(self.journal))
        self._asides.update(map(asyncio.create_task, watches))
        ending = None
        try:
            ending = await self._outcome(self._work)
        except JournalError as error:
            self.failure = error
        finally:
            for task in self._asides:
                task.cancel()
            await asyncio.gather(*self._asides, return_exceptions=True)
            self._close(ending)

    def _close(self, ending: RunEnded | None) -> None:
        """Under one lock, so that whoever sees the end can claim the journal at once."""
        with self.journal.lock:
            self.journal.progress = self._engine = self._work = None
            self._asides.clear()
            try:
                if ending:
                    self.journal.append(ending.model_copy(update={"at": time.time()}))
            except JournalError as error:
                self.failure = error
            finally:
                self.journal.release()

    async def _outcome(self, work: asyncio.Task[RunEnded]) -> RunEnded:
        try:
            return await work
        except asyncio.CancelledError:
            return self._stop or RunEnded(status="stopped", ended_by="user")
        except OutOfBudgetError as error:
            return RunEnded(status="stopped", ended_by="budget", error=str(error))
        except SquadlabError as error:
            self.failure = error
        except OSError as error:
            self.failure = WorkspaceError(f"{error}. Mend that, and run.resume() goes on.")
        except Exception as error:
            self.journal.append(Noted(text="".join(traceback.format_exception(error))))
            self.failure = RunError(f"The engine failed: {error!r}")
        kind = type(self.failure).__name__
        return RunEnded(status="failed", ended_by="error", error=str(self.failure), error_kind=kind)

    async def _run(self) -> RunEnded:
        engine = self._working()
        self._asides.update(asyncio.create_task(_follow(engine, n)) for n in _unfollowed(engine))
        has_servers = any(agent.mcp for agent in engine.agents.values())
        async with servers.connected(engine) if has_servers else nullcontext():
            return await see_through(engine, self._fingerprint)

    async def _keep_time(self) -> None:
        if limit := self.journal.state.options.time_limit:
            await asyncio.sleep(limit)
            error = f"The time limit of {limit:g} seconds ended the run. run.resume() goes on."
            self._cancel(RunEnded(status="stopped", ended_by="time_limit", error=error))


def _unfollowed(engine: Engine) -> list[int]:
    """The user's messages whose directions were still being read when the run was cut short."""
    numbers = range(1, len(engine.state.said) + 1)
    begun = {n: engine.state.conversations.get(f"directions:{n}") for n in numbers}
    return [n for n, conversation in begun.items() if not conversation or conversation.active]


async def _follow(engine: Engine, number: int) -> None:
    try:
        await follow(engine, f"directions:{number}", engine.state.said[number - 1])
    except SquadlabError as error:
        engine.record(Noted(text=f"A direction was not applied: {error}", warning=True))
