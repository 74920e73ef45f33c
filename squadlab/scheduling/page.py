"""An execution as one HTML file, and in a few lines of text."""

from datetime import UTC, datetime
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from squadlab import report
from squadlab.journal import outcome
from squadlab.journal.log import Journal
from squadlab.journal.state import RunState
from squadlab.report import appendix, cells, masking, words
from squadlab.report.markup import Part
from squadlab.scheduling import notebooks
from squadlab.scheduling.records import Firing, Progress
from squadlab.scheduling.work import NotebookWork

if TYPE_CHECKING:
    from squadlab.scheduling.execution import Execution

MAX_UNSEEN = 5


def page(
    execution: "Execution",
    record: Progress | None = None,
    *,
    transcripts: bool = True,
    code: bool = True,
) -> str:
    """For a scheduled squad, this is its run's report."""
    record = record or execution.record.model_copy(update={"status": execution.status})
    journals = {run.id: run.journal for run in execution.runs}
    if journals and not execution.notebook:
        [journal] = journals.values()
        html = report.page(journal, transcripts=transcripts, diffs=code, remarks=_missed(record))
    else:
        shown = _summary(record, [journal.state for journal in journals.values()])
        shown |= _contents(execution, journals, transcripts, code)
        body = Part("notebook", None, "notebook.whole", shown).html()
        html = report.framed(_title(record), masking.masked(body, None), _study_styles())
    return masking.without_secrets(html, record.order.secrets())


def _contents(
    execution: "Execution", journals: dict[str, Journal], transcripts: bool, code: bool
) -> dict[str, Any]:
    unseen = {run_id for run_id, trial in execution.links().items() if not trial} & journals.keys()

    def view(run_id: str) -> str | None:
        unseen.discard(run_id)
        journal = journals.get(run_id) or report.journal_if_stored(run_id)
        return report.inset(journal, transcripts=transcripts, diffs=code) if journal else None

    file = execution.notebook
    shown = list(cells.Cells(notebooks.read(file), code, view)) if file and file.exists() else []
    return {"cells": shown, "unseen": [Markup(view(one)) for one in sorted(unseen)[:MAX_UNSEEN]]}


def _study_styles() -> str:
    """A cell's own styles are dropped, and a study's view needs these."""
    return (files("squadlab.study") / "templates" / "study.css").read_text(encoding="utf-8")


def _summary(record: Progress, states: list[RunState]) -> dict[str, Any]:
    order, work = record.order, record.order.work
    given = work.parameters if isinstance(work, NotebookWork) else {}
    head = {
        "status": record.status.capitalize(),
        "title": _title(record),
        "occasion": _occasion(record),
        "cost": _cost(record),
        "budget": order.budget,
        "calls": sum(len(state.calls) for state in states),
        "seconds": record.seconds,
        "time_limit": order.time_limit,
    }
    facts = {
        "Notebook": work.notebook.name if isinstance(work, NotebookWork) else None,
        "Schedule": record.firing and record.firing.timing.words,
        "Started": f"{datetime.fromtimestamp(record.started or record.claimed, UTC):%F %R} UTC",
        "Models": ", ".join(record.models),
        "Prices": appendix.prices_version() if states else None,
    }
    return {
        "head": head,
        "failure": record.error,
        "warnings": _missed(record),
        "parameters": {name: masking.by_name(name, one.shown) for name, one in given.items()},
        "runs": [_row(state) for state in states],
        "facts": facts,
    }


def _row(state: RunState) -> dict[str, Any]:
    return {
        "id": state.id,
        "objective": state.options.objective,
        "status": "Ready for review" if state.status == "ready" else state.status.capitalize(),
        "check": {True: "Passes", False: "Fails", None: None}[outcome.run_passed(state)],
        "models": ", ".join(sorted({call.model for call in state.calls})),
        "cost": outcome.cost_text(state),
    }


def _title(record: Progress) -> str:
    return record.firing.name if record.firing else record.order.work.name


def _occasion(record: Progress) -> str:
    firing = record.firing
    return f"Due on {firing.timing.spoken(firing.due)}" if firing and firing.due else "Run by hand"


def _cost(record: Progress) -> str:
    return "unknown" if record.cost is None else outcome.dollars(record.cost)


def _missed(record: Progress) -> list[str]:
    firing: Firing | None = record.firing
    if not (firing and firing.first_missed):
        return []
    return [
        f"This run also stands for {words.counted(firing.missed, 'missed firing')}, from "
        f"{firing.timing.spoken(firing.first_missed)}: nothing was ticking, or the run before "
        "was still going."
    ]


def in_words(execution: "Execution") -> tuple[str, str]:
    """A title and a body. They hold nothing from a transcript."""
    record, links = execution.record, execution.links()
    lines = [f"{_occasion(record)}. Estimated cost: {_cost(record)}."]
    lines += filter(None, [record.error, *_missed(record)])
    if record.models:
        lines.append(f"Models: {', '.join(record.models)}")
    for run in [run for run in execution.runs if not links[run.id]][:MAX_UNSEEN]:
        lines += ["", f"Run {run.id}: {words.line(run.objective)}"]
        lines += [f"! {caution}" for caution in run.cautions]
        lines.append(words.clipped(run.report, 1500))
    secrets = record.order.secrets()
    title, body = f"{_title(record)}: {record.status}", "\n".join(lines).strip()
    return masking.without_secrets(title, secrets), masking.without_secrets(body, secrets)
