"""The top of the view: how the run stands, and what it needs from the reader."""

from collections.abc import Iterator
from pathlib import PurePath

from squadlab.journal import outcome
from squadlab.journal.log import Journal
from squadlab.journal.state import RunState
from squadlab.report import words
from squadlab.report.markup import Part, section
from squadlab.report.viewpoint import Viewpoint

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
    yield section(
        "overview.head",
        status=words.status(state.status),
        ending=_ENDINGS.get(state.ended_by or "") if state.status in ("ready", "stopped") else None,
        squad=state.team.name,
        project=state.options.project and PurePath(state.options.project).name,
        objective=state.options.objective,
        can_stop=steerable(state, viewpoint),
    )
    yield _figures(state, elapsed)
    error = state.error if state.ended_by == "error" else None
    cautions = [text for text in outcome.cautions(state) if text != error]
    yield section("overview.error", error=error)
    yield section("overview.cautions", cautions=[*cautions, *viewpoint.remarks])
    yield section("overview.progress", progress=journal.progress if state.live else None)
    yield from _questions(state, viewpoint)
    yield section("overview.hint", hint=_hint(state, viewpoint))


def _questions(state: RunState, viewpoint: Viewpoint) -> Iterator[Part]:
    yield section("overview.questions")
    waiting = {question.id for question in state.open_questions}
    for asked in state.questions.values():
        shown = (asked.id, asked.kind, asked.agent, asked.text, asked.options, asked.tasks)
        arguments = {
            "asked": shown if asked.id in waiting else None,
            "interactive": viewpoint.interactive,
            "can_answer": steerable(state, viewpoint) and asked.id in waiting,
        }
        yield Part(f"question:{asked.id}", "questions", "overview.question", arguments)


def _figures(state: RunState, elapsed: float) -> Part:
    return section(
        "overview.figures",
        live=state.live,
        check=state.options.check,
        verdict=_verdict(state),
        spent=state.known_cost,
        unpriced=state.unknown_costs,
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
    if viewpoint.blocked:
        return (
            "A cell is waiting for this run, so clicks do not reach it. Answer questions in the "
            "box under that cell, and interrupt the kernel to stop."
        )
    if not viewpoint.drives:
        return "Another process drives this run. Answers, messages and Stop reach it from here."
    return None
