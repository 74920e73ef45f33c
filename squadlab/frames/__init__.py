"""DataFrames from journals. pandas loads with the first frame that is asked for."""

from typing import TYPE_CHECKING, Unpack

from squadlab.frames.filters import Filters, matching
from squadlab.frames.tables import CALLS, EVENTS, RUNS, TASKS, Table
from squadlab.journal.log import Journal

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["calls", "calls_frame", "events_frame", "runs", "tasks", "tasks_frame"]


def calls_frame(journal: Journal) -> "DataFrame":
    """One row for each attempt to get a reply from a model."""
    return _of_one_run(CALLS, journal)


def tasks_frame(journal: Journal) -> "DataFrame":
    """One row for each task, in the order of planning."""
    return _of_one_run(TASKS, journal)


def events_frame(journal: Journal) -> "DataFrame":
    """One row for each line of the journal."""
    return _of_one_run(EVENTS, journal)


def runs(**filters: Unpack[Filters]) -> "DataFrame":
    """One row for each stored run, newest first. Filters: since, until, squad, project, status."""
    chosen = matching(_of_all_runs(RUNS), filters)
    return chosen.sort_values(["started", "run"], ascending=False, ignore_index=True)


def calls(**filters: Unpack[Filters]) -> "DataFrame":
    """The model calls of the stored runs, oldest first. The filters are those of `runs`."""
    return _of_chosen_runs(CALLS, filters)


def tasks(**filters: Unpack[Filters]) -> "DataFrame":
    """The tasks of the stored runs, oldest first. The filters are those of `runs`."""
    return _of_chosen_runs(TASKS, filters)


def _of_chosen_runs(table: Table, filters: Filters) -> "DataFrame":
    frame = _of_all_runs(table)
    if filters:
        frame = frame[frame["run"].isin(runs(**filters)["run"])]
    return frame.sort_values("started", kind="stable", ignore_index=True)


def _of_one_run(table: Table, journal: Journal) -> "DataFrame":
    from squadlab.frames.dtypes import plain, typed

    return typed(table, plain(table, table.rows(journal)))


def _of_all_runs(table: Table) -> "DataFrame":
    from squadlab.frames.cache import stored
    from squadlab.frames.dtypes import typed

    return typed(table, stored(table))
