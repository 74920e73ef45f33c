"""What can be done to a run."""

import asyncio
import concurrent.futures
import contextlib
import math
import shutil
import time
from collections.abc import Generator
from typing import Any, Self

from squadlab.engine.driver import Driver
from squadlab.engine.preflight import Preflight
from squadlab.engine.prompts import MORE_ROUNDS
from squadlab.engine.routes import targets
from squadlab.errors import InvalidValueError, RunError
from squadlab.journal.events import Decided, Directed, Prompted, Resumed, RunStarted
from squadlab.journal.log import Journal, new_run_id
from squadlab.journal.state import LEAD, RunState
from squadlab.run import attention
from squadlab.run.inputs import Inputs
from squadlab.run.narration import Narrator
from squadlab.run.record import RunRecord
from squadlab.run.result import Result, repository_of
from squadlab.values.options import RunOptions
from squadlab.values.team import Routing, Team
from squadlab.workspace.repository import branch_name

_POLL = 0.05
_driven: dict[str, "Run"] = {}
"""The runs that this process is driving."""


def load_run(run_id: str) -> "Run":
    """A stored run, finished or not."""
    return _driven.get(run_id) or Run(Journal.open(str(run_id)))


class Run(RunRecord):
    def __init__(self, journal: Journal) -> None:
        super().__init__(journal)
        self.blocking = False
        """A call is waiting for it, so a notebook's clicks cannot arrive."""
        self._driver: Driver | None = None
        self._shown_in: int | None = None

    @classmethod
    def begin(
        cls,
        team: Team,
        options: RunOptions,
        attended: bool | None,
        run_id: str,
        inputs: Inputs | None = None,
        revises: str | None = None,
    ) -> Self:
        ready = Preflight(team, options)
        started = RunStarted(
            id=run_id, team=team, options=options, models=ready.models, revises=revises
        )
        run = cls(Journal.create(started, ready.secrets))
        if inputs:
            inputs.store()
        return run._drive(attended)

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

    def accept(self, result: Result | str | None = None) -> str | None:
        """Mark the run accepted, and bring a result's branch into the project's repository.

        Nothing is merged. Returns the branch, or `None` without a result or a repository.
        """
        with self.journal.claimed() as state:
            chosen, branch = self.result(result), None
            if chosen and state.options.project:
                message = f"{self.objective.splitlines()[0][:72]}\n\n{state.report}".strip()
                if repository_of(state).export(
                    state.snapshot, chosen.commit, chosen.branch, message
                ):
                    branch = chosen.branch
            name = chosen.id if chosen else None
            self.journal.append(Decided(status="accepted", result=name, branch=branch))
        return branch

    def discard(self, delete: bool = False) -> None:
        """Mark the run discarded. Its work is kept, unless `delete` is set."""
        with self.journal.claimed() as state:
            if delete and not state.deleted:
                repository_of(state).delete_branches(branch_name(self.id, "x").removesuffix("x"))
                shutil.rmtree(self.journal.folder / "results", ignore_errors=True)
            self.journal.append(Decided(status="discarded", deleted=delete))

    def revise(
        self, objective: str, *, squad: Team | None = None, attended: bool | None = None
    ) -> Self:
        """Start a new run that makes one more change, from the recommended result."""
        state = self._state
        if state.live or not state.snapshot:
            raise RunError(f"Run {self.id} is {state.status}, so there is nothing to revise yet.")
        repository_of(state)
        options = state.options.replace(objective=objective, plan=None)
        return self.begin(squad or state.team, options, attended, new_run_id(), revises=self.id)

    def resume(
        self,
        budget: float | None = None,
        max_rounds: int | None = None,
        *,
        token_budget: int | None = None,
        squad: Team | None = None,
        attended: bool | None = None,
    ) -> Self:
        """Go on with a run that was cut short, without blocking. Limits count from its start.

        `squad` hands back what is never stored: function tools, and keys given as values.
        """
        self.journal.claim()
        try:
            state = self.journal.state
            team = _resumed_team(state, squad, max_rounds)
            limits = {"budget": budget, "token_budget": token_budget}
            options = state.options.replace(**{k: v for k, v in limits.items() if v is not None})
            self.journal.secrets = Preflight(team, options).secrets
            had_reported = state.ended_by == "round_limit"
            self.journal.append(Resumed(team=team, options=options))
            if had_reported:
                self.journal.append(Prompted(conversation=LEAD, text=MORE_ROUNDS))
        except BaseException:
            self.journal.release()
            raise
        return self._drive(attended)

    def show(self) -> None:
        """Display the live timeline in a notebook."""
        from squadlab.ui import output

        output.show(self)
        self._shown_in = attention.shell().execution_count

    def _ipython_display_(self) -> None:
        if not (shell := attention.shell()):
            print(repr(self))
        elif self._shown_in != shell.execution_count:  # A cell that ends in run() has shown it.
            self.show()

    def _drive(self, attended: bool | None) -> Self:
        self._driver = Driver(self.journal, attention.can_ask() if attended is None else attended)
        _driven[self.id] = self
        self._driver.ended.add_done_callback(lambda _: _driven.pop(self.id, None))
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


def _resumed_team(state: RunState, squad: Team | None, max_rounds: int | None) -> Team:
    if state.status in ("accepted", "discarded") or state.ended_by == "lead":
        raise RunError(f"Run {state.id} is finished. For one more change, use run.revise(...).")
    team = state.team.replace(agents=squad.agents) if squad else state.team
    roles = [{agent.name: agent.role for agent in one.agents} for one in (team, state.team)]
    if roles[0] != roles[1]:
        raise InvalidValueError(f"squad= must have the run's own agents: {', '.join(roles[1])}")
    if state.ended_by == "round_limit" and (max_rounds or 0) <= state.round:
        raise InvalidValueError(f"The run used its {state.round} rounds. Give a higher max_rounds.")
    return team if max_rounds is None else team.replace(max_rounds=max_rounds)
