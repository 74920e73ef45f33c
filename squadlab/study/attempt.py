"""One go at one trial, within an allowance: start or resume its run, and score it."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from squadlab.errors import RunError, SquadlabError
from squadlab.frames.causes import is_fallback
from squadlab.frames.clock import Clock
from squadlab.journal.log import FILE, run_folder
from squadlab.run.launch import TrialCopy
from squadlab.run.result import repository_of
from squadlab.run.run import Run, load_run
from squadlab.squad import Squad
from squadlab.study.cases import Case
from squadlab.study.ledger import Entry
from squadlab.study.material import Material
from squadlab.study.mishaps import mishap
from squadlab.study.scoring import Scoring, judge_ceiling
from squadlab.workspace.git import Git

_POLL = 0.05
_PREFIX = "squadlab-trial-"
_SQUEEZED = "A reply was cut short to stay within the budget."


@dataclass(frozen=True)
class Job:
    """All that a worker needs. It names no file of the machine that made it."""

    squad: Squad
    case: Case
    material: Material
    options: Mapping[str, Any]
    """For `Squad.start`."""
    scorers: str
    entry: Entry
    allowance: float
    """The most that this go may spend."""
    limit: float | None
    """The most that the trial's run may ever spend. Reaching it is the routing's failure."""


class Attempt:
    def __init__(
        self,
        job: Job,
        stopping: threading.Event | None = None,
        begun: Callable[[Entry], object] = lambda entry: None,
    ) -> None:
        self._job, self._stopping, self._begun = job, stopping or threading.Event(), begun
        self._entry = job.entry.but(error=None, solved=None, scored_by=None)

    def make(self) -> Entry:
        """An entry with neither a score nor an error is waiting for more money."""
        try:
            run = self._stored_run()
            with self._project(run) as folder:
                run = self._see_through(run, folder)
                return self._conclude(run)
        except (SquadlabError, OSError) as error:
            return self._entry.but(error=str(error))

    def _stored_run(self) -> Run | None:
        entry = self._entry
        if entry.run and not entry.restart and (run_folder(entry.run) / FILE).exists():
            state = (run := load_run(entry.run)).journal.state
            if state.snapshot and not state.deleted:
                return run
        self._entry = entry.afresh()
        return None

    @contextmanager
    def _project(self, run: Run | None) -> Iterator[Path]:
        """A folder for this trial alone gives it a private repository that no other can read."""
        if run:
            folder = Path(run.journal.state.options.project or "")
            if not folder.parent.name.startswith(_PREFIX):
                raise RunError(f"Run {run.id} is not a study's trial.")
            shutil.rmtree(folder.parent, ignore_errors=True)  # A crash leaves it behind.
            folder.parent.mkdir(mode=0o700, parents=True)
        else:
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve() / "case"
        try:
            self._job.material.lay_out(folder)
            if any(folder.rglob(".gitignore")):  # A file that is tracked counts, ignored or not.
                git = Git.private(folder / ".git", folder)
                git.run("init", "--quiet", "--template=")
                git.run("add", "--all", "--force")
            yield folder
        finally:
            shutil.rmtree(folder.parent, ignore_errors=True)

    def _see_through(self, run: Run | None, folder: Path) -> Run:
        job, case = self._job, self._job.case
        budget = self._entry.run_cost + job.allowance - judge_ceiling(case)
        budget = max(min(budget, job.limit or budget), 1e-12)
        if run is None:
            options = {**job.options, "budget": budget, "attended": False, "remember": False}
            run = job.squad.start(case.objective, TrialCopy(folder, case.project), **options)
            self._entry = self._entry.but(run=run.id)
            self._begun(self._entry)
        elif self._is_unfinished(run):
            run.resume(budget, squad=job.squad, attended=False)
        try:
            while run.drives:
                run.stop() if self._stopping.is_set() else run.wait(_POLL)
        except SquadlabError:
            pass  # The journal has it too.
        self._entry = self._entry.charged_for(run.journal.state)
        if run.journal.state.live:
            raise RunError(f"Run {run.id} is still going in another process.")
        return run

    def _is_unfinished(self, run: Run) -> bool:
        if run.ended_by == "budget":
            return run.journal.state.options.budget != self._job.limit
        return run.status == "interrupted" or run.ended_by == "user"

    def _conclude(self, run: Run) -> Entry:
        state = run.journal.state
        _clear_worktrees(repository_of(state).git_dir)
        entry = self._entry.but(
            passed=run.passed,
            fallback=any(is_fallback(call) and call.usage for call in state.calls),
            seconds=Clock.of(run.journal.events)(state.ended or state.last_at),
        )
        if self._is_unfinished(run):
            return entry.but(error=None if run.ended_by == "budget" else mishap(state))
        scoring = Scoring(self._job.case, self._job.material, run)
        trouble = mishap(state)
        if state.options.budget != self._job.limit and any(call.squeezed for call in state.calls):
            trouble = trouble or _SQUEEZED
        try:
            solved = (run.status != "failed" or not trouble) and scoring.solved()
            verdict = {"solved": solved, "scored_by": self._job.scorers}
        except Exception as error:
            solved, verdict = False, {"error": f"The scorer failed: {error!r}"}
        if trouble and not solved:
            verdict = {"error": trouble, "restart": True}
        return entry.but(other_cost=entry.other_cost + scoring.cost, **verdict)


def _clear_worktrees(git_dir: Path) -> None:
    """No other run uses this repository, so its pool would only fill the disk."""
    for folder in (git_dir.parent / "worktrees", git_dir / "worktrees"):
        shutil.rmtree(folder, ignore_errors=True)
