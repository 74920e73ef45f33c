"""DataFrames from journals. pandas loads with the first frame that is asked for."""

from typing import TYPE_CHECKING

from squadlab.frames.tables import CALLS, EVENTS, RUNS, TASKS, Table
from squadlab.journal.log import Journal

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["calls", "calls_frame", "events_frame", "runs", "tasks_frame"]


def calls_frame(journal: Journal) -> "DataFrame":
    """One row for each attempt to get a reply from a model."""
    return _of_one_run(CALLS, journal)


def tasks_frame(journal: Journal) -> "DataFrame":
    """One row for each task, in the order of planning."""
    return _of_one_run(TASKS, journal)


def events_frame(journal: Journal) -> "DataFrame":
    """One row for each line of the journal."""
    return _of_one_run(EVENTS, journal)


def runs() -> "DataFrame":
    """One row for each stored run, newest first."""
    return _of_all_runs(RUNS).sort_values(["started", "run"], ascending=False, ignore_index=True)


def calls() -> "DataFrame":
    """The model calls of all stored runs, oldest first."""
    return _of_all_runs(CALLS).sort_values("started", kind="stable", ignore_index=True)


def _of_one_run(table: Table, journal: Journal) -> "DataFrame":
    from squadlab.frames.dtypes import plain, typed

    return typed(table, plain(table, table.rows(journal)))


def _of_all_runs(table: Table) -> "DataFrame":
    from squadlab.frames.cache import stored
    from squadlab.frames.dtypes import typed

    return typed(table, stored(table))
