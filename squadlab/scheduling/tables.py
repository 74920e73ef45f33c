"""Schedules and their histories as DataFrames."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from squadlab.frames.tables import COUNT, NUMBER, TEXT, TIME, Table
from squadlab.scheduling import store
from squadlab.scheduling.execution import Execution
from squadlab.scheduling.records import Schedule
from squadlab.scheduling.work import NotebookWork
from squadlab.values.options import DEFAULT_BUDGET

if TYPE_CHECKING:
    import pandas as pd

LISTING = {
    **dict.fromkeys(("name", "runs", "when", "timezone"), TEXT),
    "next": TIME,
    **dict.fromkeys(("paused", "last_status"), TEXT),
    **dict.fromkeys(("budget", "time_limit"), NUMBER),
    "id": TEXT,
}
HISTORY = {
    **dict.fromkeys(("due", "started"), TIME),
    "status": TEXT,
    **dict.fromkeys(("cost", "seconds"), NUMBER),
    "models": TEXT,
    "missed": COUNT,
    **dict.fromkeys(("runs", "error", "notice", "report"), TEXT),
}


def listing(schedules: Iterable[Schedule]) -> "pd.DataFrame":
    return _frame(LISTING, map(row_of, schedules))


def history(executions: Iterable[Execution], timezone: str) -> "pd.DataFrame":
    frame = _frame(HISTORY, map(_of_execution, executions))
    return frame.assign(
        **{name: frame[name].dt.tz_convert(timezone) for name in ("due", "started")}
    )


def spreadsheet(frame: "pd.DataFrame") -> str:
    """As CSV in which no text can be taken for a formula."""
    formula = r"^(?=\s*[=+@-]|[\t\r])"
    return frame.replace(formula, "'", regex=True).to_csv(index=False, lineterminator="\r\n")


def row_of(schedule: Schedule) -> dict[str, Any]:
    paused, last, work = store.why_paused(schedule), store.latest(schedule.id), schedule.order.work
    if isinstance(work, NotebookWork):
        runs: str | None = str(work.notebook)
    else:
        runs = None if paused == store.SQUAD_DELETED else work.name
    return {
        "name": schedule.name,
        "runs": runs,
        "when": schedule.timing.when,
        "timezone": schedule.timing.timezone,
        "next": None if paused else schedule.timing.next_times(1)[0].timestamp(),
        "paused": paused,
        "last_status": last and last.status,
        "budget": schedule.order.budget or DEFAULT_BUDGET,
        "time_limit": schedule.order.time_limit,
        "id": schedule.id,
    }


def _of_execution(execution: Execution) -> dict[str, object]:
    record = execution.record
    return {
        "due": record.firing and record.firing.due,
        "started": record.started,
        "status": execution.status,
        "cost": record.cost,
        "seconds": record.seconds,
        "models": ", ".join(record.models) or None,
        "missed": record.firing.missed if record.firing else 0,
        "runs": ", ".join(record.runs) or None,
        "error": record.error,
        "notice": record.notice,
        "report": str(execution.report) if record.ended else None,
    }


def _frame(columns: dict[str, str], rows: Iterable[Mapping[str, object]]) -> "pd.DataFrame":
    from squadlab.frames.dtypes import plain, typed

    table = Table("schedules", columns, lambda _: iter(()))
    return typed(table, plain(table, [tuple(row[name] for name in columns) for row in rows]))
