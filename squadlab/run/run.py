"""A run, and what can be made of it once it has ended. Reading one does not load the engine."""

import os
import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from squadlab.errors import InvalidValueError, RunError
from squadlab.files import reporting
from squadlab.journal import inbox
from squadlab.journal.events import Combined, Committed, Decided, Resumed, RunStarted
from squadlab.journal.excerpt import upstream_of
from squadlab.journal.log import Journal, new_run_id
from squadlab.journal.state import RunState
from squadlab.run import attention
from squadlab.run.export import is_export, read_export, write_export
from squadlab.run.result import Result, repository_of
from squadlab.run.steering import LiveRun
from squadlab.values.options import RunOptions
from squadlab.values.team import Routing, Team
from squadlab.workspace.repository import branch_name

if TYPE_CHECKING:
    import pandas as pd

    from squadlab.run.inputs import Inputs


def load_run(run_id: str | os.PathLike[str]) -> "Run":
    """A stored run by its id, finished or not. Or, read-only, a file from `run.export()`."""
    if is_export(run_id):
        return Run(read_export(run_id))
    return Run.driven.get(str(run_id)) or Run(Journal.open(str(run_id)))


class Run(LiveRun):
    def __init__(self, journal: Journal) -> None:
        super().__init__(journal)
        self._shown_in: int | None = None

    @classmethod
    def begin(
        cls,
        team: Team,
        options: RunOptions,
        attended: bool | None,
        run_id: str,
        inputs: "Inputs | None" = None,
        revises: str | None = None,
    ) -> Self:
        run = cls._create(team, options, run_id, revises=revises)
        if inputs:
            with run.journal.released_on_error(), reporting("store the inputs"):
                inputs.store()
        return run._drive(attended)

    @classmethod
    def _create(cls, team: Team, options: RunOptions, run_id: str, **origin: Any) -> Self:
        from squadlab.engine.preflight import Preflight

        ready = Preflight(team, options)
        started = RunStarted(id=run_id, team=team, options=options, models=ready.models, **origin)
        return cls(Journal.create(started, ready.secrets))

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
        from squadlab.engine.preflight import Preflight
        from squadlab.engine.prompts import MORE_ROUNDS

        self.journal.claim()
        with self.journal.released_on_error():
            state = self.journal.state
            team = _resumed_team(state, squad, max_rounds)
            limits = {"budget": budget, "token_budget": token_budget}
            options = state.options.replace(**{k: v for k, v in limits.items() if v is not None})
            self.journal.secrets = Preflight(team, options).secrets
            prompt = MORE_ROUNDS if state.ended_by == "round_limit" else ""
            inbox.clear(self.journal.folder)
            self.journal.append(Resumed(team=team, options=options, prompt=prompt))
        return self._drive(attended)

    def fork(
        self,
        task: str,
        models: Routing | None = None,
        *,
        squad: Team | None = None,
        attended: bool | None = None,
    ) -> Self:
        """Start a new run that keeps the plan and all that `task` builds on, and redoes the rest.

        It pays only for what it redoes. `fork.versus()` sets the two side by side.
        """
        with self.journal.current() as state:
            if state.live:
                raise RunError(f"Run {self.id} is still going. Stop it or wait for it.")
            kept = list(upstream_of(task, self.journal.events, state))
        repository, team = repository_of(state), _with_agents_of(squad, state)
        chosen = {} if models is None else team.models_by_agent(models)
        options = state.options.replace(models=state.options.models | chosen)
        fork = self._create(team, options, new_run_id(), forks=self.id)
        with fork.journal.released_on_error():
            for event in kept:
                if isinstance(event, Committed | Combined):
                    name = event.task if isinstance(event, Committed) else event.result
                    event = event.model_copy(update={"branch": branch_name(fork.id, name)})
                    repository.set_branch(event.branch, event.change.commit)
                fork.journal.append(event.model_copy(update={"at": time.time()}))
        return fork._drive(attended)

    def versus(self, other: "Run | None" = None) -> "pd.DataFrame":
        """Two runs' tasks side by side. By default, this fork and the run that it was made from."""
        import pandas as pd

        if other is None:
            if not (origin := self.journal.state.forks):
                raise InvalidValueError(f"Run {self.id} is not a fork. Name the run to compare.")
            other = load_run(origin)
        sides = {run.id: _by_task(run) for run in (other, self)}
        return pd.concat(sides, axis="columns", names=["run", None])

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write one file that `sl.load_run` opens anywhere, with keys and local paths masked."""
        return write_export(self.journal, path)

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


def _resumed_team(state: RunState, squad: Team | None, max_rounds: int | None) -> Team:
    if state.status in ("accepted", "discarded") or state.ended_by == "lead":
        raise RunError(f"Run {state.id} is finished. For one more change, use run.revise(...).")
    team = _with_agents_of(squad, state)
    if state.ended_by == "round_limit" and (max_rounds or 0) <= state.round:
        raise InvalidValueError(f"The run used its {state.round} rounds. Give a higher max_rounds.")
    return team if max_rounds is None else team.replace(max_rounds=max_rounds)


def _with_agents_of(squad: Team | None, state: RunState) -> Team:
    team = state.team.replace(agents=squad.agents) if squad else state.team
    roles = [{agent.name: agent.role for agent in one.agents} for one in (team, state.team)]
    if roles[0] != roles[1]:
        raise InvalidValueError(f"squad= must have the run's own agents: {', '.join(roles[1])}")
    return team


def _by_task(run: Run) -> "pd.DataFrame":
    tasks = run.tasks.set_index("task")[["status", "passed", "calls", "cost", "seconds"]]
    models = run.calls.groupby("task")["model"].agg(lambda served: ", ".join(served.unique()))
    return tasks.assign(models=models)
