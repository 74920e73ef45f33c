"""The end of an execution: its verdict, its report and its notice."""

import time
from typing import TYPE_CHECKING

from squadlab import files
from squadlab.journal import outcome
from squadlab.journal.state import RunState
from squadlab.report.masking import MASK
from squadlab.scheduling import notices, restrictions
from squadlab.scheduling.records import Status
from squadlab.values.masking import without_values

if TYPE_CHECKING:
    from squadlab.scheduling.execution import Execution


def conclude(execution: "Execution", error: str | None, failure: Status = "failed") -> None:
    """For whoever holds the execution's lock."""
    secrets = execution.record.order.secrets()
    states, trials = [run.journal.state for run in execution.runs], execution.links()
    judged = (state for state in states if not trials.get(state.id))
    error = error or next(filter(None, map(_failure, judged)), None)
    costs = [state.cost for state in states if state.cost is not None]
    served = {call.model for state in states for call in state.calls if not call.error}
    for file in filter(None, (execution.notebook, execution.log)):
        text = file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""
        if (hidden := without_values(text, secrets, MASK)) != text:
            files.write_text(file, hidden)
    ended: dict[str, object] = {
        "status": failure if error else "succeeded",
        "error": error and without_values(restrictions.explained(error), secrets, MASK),
        "ended": time.time(),
        "runs": tuple(trials),
        "cost": sum(costs, 0.0) if len(costs) == len(states) else None,
        "models": tuple(sorted(served)),
    }
    _report(execution, ended)
    notices.announce(execution)


def _report(execution: "Execution", ended: dict[str, object]) -> None:
    """Whoever sees that it has ended finds its report, and a report that fails hides no outcome."""
    from squadlab.scheduling.page import page

    try:
        files.write_text(
            execution.report, page(execution, execution.record.model_copy(update=ended))
        )
    except Exception as error:
        unwritten = f"The report could not be written: {error!r}"
        ended |= {"status": "failed", "error": ended["error"] or unwritten}
    execution.update(**ended)


def abandon(execution: "Execution", why: str | None = None) -> None:
    """End an execution whose runner is gone. It does nothing to one that lives, or has ended."""
    if not (held := execution.hold()):
        return
    try:
        if (status := execution.record.status) == "running":
            why = "Its process was killed, or the machine went down. It is not run again."
            conclude(execution, why, "interrupted")
        elif status == "starting":
            conclude(execution, why or _why_it_never_began(execution))
    finally:
        held.release()


def _why_it_never_began(execution: "Execution") -> str:
    printed = execution.log.read_text(errors="replace") if execution.log.exists() else ""
    last = printed.strip().rpartition("\n")[2][:500]
    return f"{execution.record.order.python} could not start squadlab. {last}".strip()


def _failure(state: RunState) -> str | None:
    if state.ended_by not in ("lead", "round_limit"):
        return f"The squad run {state.id} ended as {state.status}. {state.error or ''}".strip()
    if outcome.run_passed(state) is False:
        return f"The check of the squad run {state.id} fails: {state.options.check}"
    return None
