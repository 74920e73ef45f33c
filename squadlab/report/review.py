"""What an ended run offers: the lead's report, the results, and the decision."""

from collections.abc import Iterator
from typing import NamedTuple

from squadlab.journal import outcome
from squadlab.journal.events import Reviewed
from squadlab.journal.state import ResultState, RunState
from squadlab.report.markup import Part, section
from squadlab.report.viewpoint import Viewpoint
from squadlab.report.written import Written
from squadlab.values.change import Change

MAX_RESULTS = 20
DIFF_LINES = {"page": 6000, "widget": 2000, "output": 1000}
"""For the recommended result, and as many again for the others together."""


class Card(NamedTuple):
    id: str
    agent: str | None
    parts: tuple[str, ...]
    branch: str
    change: Change
    recommended: bool
    applied: bool
    check: str | None
    check_output: str
    reviews: tuple[Reviewed, ...]


def parts(state: RunState, viewpoint: Viewpoint) -> Iterator[Part]:
    best = None if state.live else outcome.best_result(state)
    others = [result for result in state.results.values() if best and result is not best]
    shown = [best, *others[: MAX_RESULTS - 1]] if best else []
    lines = DIFF_LINES[viewpoint.medium] if viewpoint.diffs else 0
    undecided = not state.live and state.status not in ("accepted", "discarded")
    written = Written(state) if viewpoint.documents else None
    prose = written and written.prose(state.report)
    yield section("review.report", text=state.report, lead=state.team.lead.name, prose=prose)
    if written:
        documents, more = written.documents()
        yield section("review.written", documents=documents, more=more)
    yield section(
        "review.results",
        cards=[_card(state, result, result is best, viewpoint.diffs) for result in shown],
        more=len(others[MAX_RESULTS - 1 :]),
        lines=lines,
        rendered=frozenset(written.rendered if written else ()),
        can_choose=viewpoint.interactive and undecided and not state.exported,
    )
    if viewpoint.interactive and not state.exported:
        yield section(
            "review.decision",
            status=None if state.live else state.status,
            result=best.id if best and not state.deleted else None,
            can_apply=bool(best and state.options.project and best.id not in state.applied),
            applied=tuple(state.applied),
            branch=state.accepted_branch,
            deleted=state.deleted,
        )


def _card(state: RunState, result: ResultState, recommended: bool, code: bool) -> Card:
    check, task = state.checks.get(result.change.commit), state.tasks.get(result.id)
    verdicts = {True: "Check passes", False: "Check fails", None: "Not checked"}
    return Card(
        result.id,
        result.agent,
        result.parts,
        result.branch,
        result.change,
        recommended,
        applied=result.id in state.applied,
        check=verdicts[state.passed(result.change.commit)] if state.options.check else None,
        check_output=check.output if check and code else "",
        reviews=tuple(task.reviews) if task else (),
    )
