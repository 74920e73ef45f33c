"""What can be read from a run."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from squadlab.errors import InvalidValueError
from squadlab.journal import outcome
from squadlab.journal.events import EndedBy
from squadlab.journal.log import Journal
from squadlab.journal.state import Question, RunState, Status
from squadlab.run.result import CHECK_IN_REPR, Result
from squadlab.values.ticket import Ticket

if TYPE_CHECKING:
    import pandas as pd


class RunRecord:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.id = journal.state.id

    def __repr__(self) -> str:
        with self.journal.current() as state:
            check = CHECK_IN_REPR[self.passed]
            why = f". {state.error}" if state.error else ""
            return f"<Run {self.id}: {state.status}{check}, cost {outcome.cost_text(state)}{why}>"

    @property
    def _state(self) -> RunState:
        self.journal.refresh()
        return self.journal.state

    @property
    def objective(self) -> str:
        return self.journal.state.options.objective

    @property
    def status(self) -> Status:
        return self._state.status

    @property
    def ended_by(self) -> EndedBy | None:
        return self._state.ended_by

    @property
    def error(self) -> str | None:
        """Why it failed or was cut short."""
        return self._state.error

    @property
    def report(self) -> str:
        """The lead's final report, or the answer to an objective that only needs one."""
        return self._state.report

    @property
    def output(self) -> Any:
        """The instance that `output=` asked for, or `None` if the run has not given one.

        In a process that never had the class, it is the JSON data, for `Model.model_validate`.
        """
        from squadlab.engine.output import build

        state = self._state
        wanted = state.options.output
        return None if not wanted or state.output is None else build(wanted, state.output)

    @property
    def cost(self) -> float:
        """An estimate in US dollars. NaN if the cost of any call is unknown."""
        cost = self._state.cost
        return math.nan if cost is None else cost

    @property
    def models(self) -> dict[str, str]:
        """The model that each agent starts on. `calls` has the ones that answered."""
        return dict(self._state.models)

    @property
    def left_out(self) -> dict[str, str]:
        """The project's paths that agents did not get, and why."""
        return dict(self._state.left_out)

    @property
    def tickets(self) -> list[Ticket]:
        """As they were read when the run began."""
        with self.journal.current() as state:
            return list(state.tickets.values())

    @property
    def pull_requests(self) -> list[str]:
        """The URLs of @copilot's, and of the one that `open_pr()` made."""
        with self.journal.current() as state:
            return outcome.pull_requests(state)

    @property
    def passed(self) -> bool | None:
        """The check on the recommended result. `None` with no check, or while the run is live."""
        with self.journal.current() as state:
            return None if state.live else outcome.run_passed(state)

    @property
    def cautions(self) -> list[str]:
        """What to know before trusting the report, such as that tests were altered."""
        with self.journal.current() as state:
            return outcome.cautions(state)

    @property
    def members(self) -> dict[str, outcome.MemberStatus]:
        with self.journal.current() as state:
            return outcome.member_statuses(state)

    @property
    def questions(self) -> list[Question]:
        """The questions that wait for an answer."""
        with self.journal.current() as state:
            return state.open_questions

    @property
    def results(self) -> list[Result]:
        with self.journal.current() as state:
            return [Result(self.journal, result) for result in state.results.values()]

    @property
    def recommended(self) -> Result | None:
        """`None` if no files were changed."""
        with self.journal.current() as state:
            best = outcome.best_result(state)
            return Result(self.journal, best) if best else None

    def result(self, wanted: Result | str | None = None) -> Result | None:
        """A result by its id. By default, the recommended one."""
        if wanted is None:
            return self.recommended
        results = {result.id: result for result in self.results}
        name = wanted if isinstance(wanted, str) else wanted.id
        if name not in results:
            raise InvalidValueError(f"{name!r} is not a result. Results: {', '.join(results)}")
        return results[name]

    @property
    def files(self) -> dict[str, Path]:
        """What the recommended result wrote, and where to read each file."""
        return result.files if (result := self.recommended) else {}

    @property
    def calls(self) -> "pd.DataFrame":
        """One row for each attempt to get a reply from a model."""
        from squadlab import frames

        self.journal.refresh()
        return frames.calls_frame(self.journal)

    @property
    def tasks(self) -> "pd.DataFrame":
        from squadlab import frames

        self.journal.refresh()
        return frames.tasks_frame(self.journal)

    @property
    def events(self) -> "pd.DataFrame":
        from squadlab import frames

        self.journal.refresh()
        return frames.events_frame(self.journal)

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        transcripts: bool = True,
        code: bool = True,
    ) -> str | Path:
        """A self-contained report. Given a path, writes it there and returns the path.

        Without `code`, it has no diffs and no output of the check. Transcripts quote code too.
        """
        from squadlab import report

        self.journal.refresh()
        page = report.page(self.journal, transcripts=transcripts, diffs=code)
        return report.delivered(page, path)
