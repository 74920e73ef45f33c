"""One turn of a coding agent: a process, a session, a prompt, and one call in the journal."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from squadlab.background import finish
from squadlab.connect.agents.session import Session, session
from squadlab.connect.agents.updates import Act
from squadlab.connect.mcp.serving import serving
from squadlab.engine.budget import OutOfBudgetError
from squadlab.engine.coding import permissions
from squadlab.engine.coding.briefing import briefing
from squadlab.engine.coding.choosing import launch_of
from squadlab.engine.coding.minutes import Minutes
from squadlab.errors import AgentGaveUpError, SquadlabError
from squadlab.journal.events import CallEnded, CallStarted, Noted
from squadlab.journal.outcome import dollars
from squadlab.tools.desk import Desk
from squadlab.values.role import FILE_CHANGING_TOOLS
from squadlab.values.usage import Usage

if TYPE_CHECKING:
    from squadlab.engine.turn import Turn

MAX_REFUSALS = 6
_HAS_ITS_OWN = FILE_CHANGING_TOOLS | {"list_files", "search"}
_LAST_WORD_SECONDS = 1
"""Many agents report their cost just before they end. Such a turn is paid for, and counts."""


class Sitting:
    def __init__(self, turn: "Turn") -> None:
        self._turn, self._engine, self._conversation = turn, turn.engine, turn.conversation
        state = turn.engine.state
        self._launch = launch_of(turn.agent, state.team, state.options, turn.step)
        self._kept = turn.conversation.purpose == "task" and turn.agent.needs_worktree
        self._desk = turn.desk if self._kept else Desk(turn.engine.site, turn.desk.commit)
        self._minutes = Minutes(turn)
        self.said, self.acted = self._minutes.said, self._minutes.acted
        self._label = self._launch.label
        self._cost: float | None = None
        self._usage: Usage | None = None
        self._prompted = self._finished = False
        self._allowance = asyncio.timeout(None)

    async def hold(self) -> None:
        engine, name = self._engine, self._conversation.id
        budget = engine.budget
        if budget.dollars >= budget.max_dollars or budget.tokens >= budget.max_tokens:
            raise self._out_of_budget()
        number, problem = self._begin(), None
        engine.journal.streaming[name] = self._minutes.live
        try:
            async with self._allowance, self._folder() as folder:
                await self._converse(folder)
        except BaseException as error:
            problem = error
            if isinstance(error, TimeoutError) and self._allowance.expired():
                raise self._out_of_budget() from None
            raise
        finally:
            del engine.journal.streaming[name]
            self._settle(number, problem)

    def thought(self) -> None:
        self._minutes.live.append("")  # A sign of life.

    def spent(self, dollars: float | None, usage: Usage | None) -> None:
        """Counted at once, so that every agent of the run sees it."""
        budget, self._usage = self._engine.budget, usage or self._usage
        if dollars is not None and dollars >= (self._cost or 0):
            budget.dollars += dollars - (self._cost or 0)
            self._cost = dollars
            stopping = self._finished or self._allowance.when() is not None
            if budget.dollars > budget.max_dollars and not stopping:
                self._allowance.reschedule(asyncio.get_running_loop().time() + _LAST_WORD_SECONDS)

    async def permits(self, act: Act) -> bool:
        self.acted(act)
        if why := await permissions.refusal(act, self._turn, self._desk):
            self._minutes.refused(act, why)
        return not why

    async def _converse(self, folder: Path) -> None:
        tools = {n: tool.spec for n, tool in self._turn.tools.items() if n not in _HAS_ITS_OWN}
        text = briefing(self._conversation, list(tools), folder, self._kept)
        async with serving(list(tools.values()), self._minutes.serve) as address:
            try:
                async with session(self._launch, folder, self, address) as agent:
                    await self._talk(agent, text)
            finally:
                await finish(self._minutes.close(self._finished))

    async def _talk(self, agent: Session, text: str) -> None:
        self._label, self._prompted = replace(self._launch, model=agent.model).label, True
        for _ in range(MAX_REFUSALS):
            had_its_say = await agent.prompt(text)
            if not (text := self._minutes.nudge() or ""):
                break
        if text or not (had_its_say or self._conversation.final):
            why = "kept asking for what it may not do" if text else "cancelled its own turn"
            raise AgentGaveUpError(f"{self._launch.preset.title} {why}.")
        self._finished = True
        if not self._allowance.expired():
            self._allowance.reschedule(None)

    @contextlib.asynccontextmanager
    async def _folder(self) -> AsyncIterator[Path]:
        """A member's worktree. All others get one that is thrown away."""
        desk = self._desk
        if self._conversation.purpose == "directions":  # No file may have a say in these.
            with tempfile.TemporaryDirectory(prefix="squadlab-") as empty:
                yield Path(empty)
            return
        try:
            root = await desk.place(".")
            desk.note_written(root)
            yield root.path
        finally:
            if not self._kept:
                await finish(desk.close())

    def _begin(self) -> int:
        number, launch = len(self._engine.state.calls), self._launch
        self._engine.record(
            CallStarted(
                call=number,
                conversation=self._conversation.id,
                model=launch.label,
                requested_model=launch.label,
                reason="the agent's own model" if launch.model else "the coding agent's default",
                reserved_tokens=0,
                reserved_cost=None,
            )
        )
        return number

    def _settle(self, number: int, error: BaseException | None) -> None:
        engine, cost = self._engine, self._cost if self._prompted else 0.0
        ended = partial(CallEnded, call=number, model=self._label, usage=self._usage, cost=cost)
        if isinstance(error, SquadlabError):
            engine.record(ended(error=str(error), error_kind=type(error).__name__))
        else:
            engine.record(ended(error="cancelled" if error else None))
        engine.budget.dollars -= self._cost or 0
        engine.budget.charge(engine.state.calls[number])
        text = (
            f"{self._launch.preset.title} reported no cost, so the budget does not count its work."
        )
        if cost is None and not error and all(note.text != text for note in engine.state.notes):
            engine.record(Noted(text=text, warning=engine.state.options.budget is not None))

    def _out_of_budget(self) -> OutOfBudgetError:
        budget = self._engine.budget
        limit, knob = dollars(budget.max_dollars), "budget"
        if budget.dollars < budget.max_dollars:
            limit, knob = f"{budget.max_tokens:,} tokens", "token_budget"
        return OutOfBudgetError(
            f"The budget of {limit} is used up, so {self._turn.agent.name} cannot go on. "
            f"The work is kept: run.resume({knob}=...) goes on."
        )
