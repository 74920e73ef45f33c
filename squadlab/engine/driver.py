"""Drives one run on the background loop, from its snapshot to its last event."""

import asyncio
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext

from squadlab import background
from squadlab.background import in_thread
from squadlab.engine import servers
from squadlab.engine.budget import OutOfBudgetError
from squadlab.engine.checks import try_check
from squadlab.engine.context import Engine
from squadlab.engine.delegation import alongside_copilot
from squadlab.engine.directions import direct, follow
from squadlab.engine.lead import Lead
from squadlab.engine.rounds import add_result
from squadlab.engine.silence import watch_silence
from squadlab.engine.tickets import read_tickets
from squadlab.errors import JournalError, RunError, SquadlabError
from squadlab.journal.events import Directed, Noted, RunEnded, Said, SnapshotTaken
from squadlab.journal.log import Journal
from squadlab.journal.outcome import best_result
from squadlab.journal.state import LEAD
from squadlab.providers import calling
from squadlab.workspace.sandbox import confinement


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

    def say(self, text: str) -> None:
        async def say() -> None:
            engine = self._working()
            engine.record(Said(text=text))
            self._asides.add(asyncio.create_task(_follow(engine, len(engine.state.said))))

        background.block_on(say())

    def direct(self, directed: Directed) -> None:
        async def apply() -> None:
            direct(self._working(), directed)

        background.block_on(apply())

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
        self._asides |= {
            *map(asyncio.create_task, (self._keep_time(), watch_silence(self.journal)))
        }
        try:
            ending = await self._outcome(self._work)
            for task in self._asides:
                task.cancel()
            await asyncio.gather(*self._asides, return_exceptions=True)
            with self.journal.lock:  # Whoever sees the end can decide on the run at once.
                self.journal.append(ending.model_copy(update={"at": time.time()}))
                self.journal.release()
        except JournalError as error:
            self.failure = error
        finally:
            self.journal.progress = self._engine = self._work = None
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
        except Exception as error:
            self.journal.append(Noted(text="".join(traceback.format_exception(error))))
            self.failure = RunError(f"The engine failed: {error!r}")
        return RunEnded(status="failed", ended_by="error", error=str(self.failure))

    async def _run(self) -> RunEnded:
        engine = self._working()
        has_servers = any(agent.mcp for agent in engine.agents.values())
        async with servers.connected(engine) if has_servers else nullcontext():
            return await self._see_through(engine)

    async def _see_through(self, engine: Engine) -> RunEnded:
        lead = Lead(engine)
        warming = asyncio.create_task(self._warm_up(engine))
        try:
            earlier = await self._prepare(engine)
            await warming
        finally:
            warming.cancel()
            await asyncio.gather(warming, return_exceptions=True)

        async def leading() -> RunEnded:
            await lead.open(earlier)
            return await lead.see_through()

        return await alongside_copilot(self.journal, leading)

    async def _prepare(self, engine: Engine) -> str | None:
        """Snapshot and try the check. For a revision, returns what the earlier run was about."""
        state = engine.state
        revised = Journal.open(state.revises).state if state.revises else None
        if revised and not state.snapshot:
            engine.record(SnapshotTaken(commit=revised.snapshot, left_out=revised.left_out))
        elif not state.snapshot:
            snapshot = await in_thread(engine.site.repository.snapshot)
            # What a coding agent does depends on its own version and settings too.
            unknowable = any(agent.agent for agent in engine.agents.values())
            work = "" if unknowable else await in_thread(self._fingerprint)
            engine.record(
                SnapshotTaken(commit=snapshot.commit, left_out=snapshot.left_out, work=work)
            )
        engine.site.snapshot, engine.site.left_out = state.snapshot, state.left_out
        if LEAD in state.conversations:
            return None
        await read_tickets(self.journal, revised)
        _note_weak_confinement(engine)
        await try_check(engine)
        if not revised:
            return None
        if result := best_result(revised):
            await add_result(engine, "earlier", (), result.change.commit)
        return f"Its objective: {revised.options.objective}\nIts report: {revised.report}"

    async def _warm_up(self, engine: Engine) -> None:
        def show(text: str, fraction: float | None) -> None:
            self.journal.progress = (text, fraction)

        built_in = (agent for agent in engine.agents.values() if not agent.agent)
        for model in {engine.routes.choices(agent)[0].model for agent in built_in}:
            await calling.warm_up(model, show)
        self.journal.progress = None

    async def _keep_time(self) -> None:
        if limit := self.journal.state.options.time_limit:
            await asyncio.sleep(limit)
            error = f"The time limit of {limit:g} seconds ended the run. run.resume() goes on."
            self._cancel(RunEnded(status="stopped", ended_by="time_limit", error=error))


def _note_weak_confinement(engine: Engine) -> None:
    options = engine.state.options
    if outside := [agent.name for agent in engine.agents.values() if agent.agent]:
        engine.record(Noted(text=f"Coding agents run outside the sandbox: {', '.join(outside)}."))
    if options.allow.unconfined:
        engine.record(Noted(text="Commands run unconfined, as allow= asks."))
    elif options.check and confinement() == "nono":
        weaker = "Unix sockets such as Docker's stay within reach, and loopback servers fail"
        engine.record(Noted(text=f"Commands run in the weaker of the two sandboxes: {weaker}."))


async def _follow(engine: Engine, number: int) -> None:
    try:
        await follow(engine, f"directions:{number}", engine.state.said[number - 1])
    except SquadlabError as error:
        engine.record(Noted(text=f"A direction was not applied: {error}", warning=True))
