"""The top of the view: how the run stands, and what it needs from the reader."""

from collections.abc import Iterator
from pathlib import PurePath

from squadlab.journal import outcome
from squadlab.journal.log import Journal
from squadlab.journal.state import RunState
from squadlab.report.markup import Part, section
from squadlab.report.viewpoint import Viewpoint

_STATUSES = {"waiting": "Needs you", "ready": "Ready for review"}
_ENDINGS = {
    "round_limit": "at the round limit",
    "budget": "at the budget",
    "time_limit": "at the time limit",
    "user": "by you",
}


def steerable(state: RunState, viewpoint: Viewpoint) -> bool:
    """Whether an answer, a message or Stop would reach the run."""
    return state.live and viewpoint.interactive and not viewpoint.blocked


def parts(journal: Journal, viewpoint: Viewpoint, elapsed: float) -> Iterator[Part]:
    state = journal.state
    can_steer = steerable(state, viewpoint)
    yield section(
        "overview.head",
        status=_STATUSES.get(state.status, state.status.capitalize()),
        ending=_ENDINGS.get(state.ended_by or "") if state.status in ("ready", "stopped") else None,
        squad=state.team.name,
        project=state.options.project and PurePath(state.options.project).name,
        objective=state.options.objective,
        can_stop=can_steer,
    )
    yield _figures(state, elapsed)
    yield section("overview.cautions", cautions=[*outcome.cautions(state), *viewpoint.remarks])
    yield section("overview.progress", progress=journal.progress if state.live else None)
    yield section("overview.questions")
    waiting = {question.id for question in state.open_questions}
    for asked in state.questions.values():
        shown = (asked.id, asked.kind, asked.agent, asked.text, asked.options)
        arguments = {
            "asked": shown if asked.id in waiting else None,
            "interactive": viewpoint.interactive,
            "can_answer": can_steer and asked.id in waiting,
        }
        yield Part(f"question:{asked.id}", "questions", "overview.question", arguments)
    yield section("overview.hint", hint=_hint(state, viewpoint))


def _figures(state: RunState, elapsed: float) -> Part:
    return section(
        "overview.figures",
        live=state.live,
        check=state.options.check,
        verdict=_verdict(state),
        cost=outcome.cost_text(state),
        spent=state.known_cost,
        budget=state.options.dollars,
        tokens=state.tokens,
        counts=outcome.task_counts(state),
        round=state.round,
        max_rounds=state.team.max_rounds,
        elapsed=int(elapsed) if state.live else elapsed,
        calls=len(state.calls),
    )


def _verdict(state: RunState) -> str:
    if state.live and any(check.ended is None for check in state.checks.values()):
        return "Running"
    return {True: "Passes", False: "Fails", None: "Not run"}[outcome.run_passed(state)]


def _hint(state: RunState, viewpoint: Viewpoint) -> str | None:
    if not state.live:
        return None
    if not viewpoint.interactive:
        return "The run was still going when this was written."
    if not viewpoint.drives and not viewpoint.blocked:
        return "Another process drives this run. Answers, messages and Stop reach it from here."
    if viewpoint.blocked:
        return (
            "A cell is waiting for this run, so clicks do not reach it. Answer questions in the "
            "box under that cell, and interrupt the kernel to stop."
        )
    return None
