"""The folded sections under the timeline: tasks, cost, answers, notes and provenance."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from typing import NamedTuple

from squadlab.frames.clock import Clock
from squadlab.journal.state import Call, RunState, TaskState, task_conversation
from squadlab.report.markup import Part, section
from squadlab.report.viewpoint import Viewpoint
from squadlab.report.written import base_commit


class Spending(NamedTuple):
    agent: str
    model: str
    calls: int
    tokens: tuple[int, int] | None
    """In and out. `None` if no call reported any."""
    cost: float
    unknown: int


def parts(state: RunState, viewpoint: Viewpoint, clock: Clock) -> Iterator[Part]:
    unfolded = viewpoint.medium == "page"
    yield section("appendix.tickets", tickets=list(state.tickets.values()))
    yield section("appendix.tasks", count=len(state.tasks), unfolded=unfolded)
    for name, task in state.tasks.items():
        opens = task_conversation(name) if viewpoint.interactive and task.started else None
        yield Part(f"row:{name}", "tasks", "appendix.row", _row(task, clock) | {"opens": opens})
    yield section("appendix.costs", rows=_spending(state), unfolded=unfolded)
    answered = [question for question in state.questions.values() if question.answered]
    exchanges = [(question.agent, question.text, question.answer) for question in answered]
    yield section("appendix.answers", exchanges=exchanges, said=state.said[:], unfolded=unfolded)
    yield section("appendix.notes", notes=state.notes[:], unfolded=unfolded)
    yield section("appendix.left_out", files=state.left_out)


def about(state: RunState, viewpoint: Viewpoint) -> Part:
    facts = {
        "Run": state.id,
        "Revises": state.revises,
        "Started": f"{datetime.fromtimestamp(state.started, UTC):%Y-%m-%d %H:%M} UTC",
        "Snapshot": state.snapshot[:10],
        "Accepted as": state.accepted_branch,
        "Pull request": state.shipped and state.shipped.url,
    }
    if viewpoint.documents:
        facts |= {
            "Squad": state.team.name,
            "Base commit": (base_commit(state) or "")[:10],
            "Models": ", ".join(sorted({call.model for call in state.calls})),
            "Prices": prices_version(),
        }
    return section("appendix.about", facts=facts)


def prices_version() -> str:
    return f"genai-prices {version('genai-prices')}"


def _row(task: TaskState, clock: Clock) -> dict[str, object]:
    start, end = task.started, task.ended
    return {
        "task": task.task,
        "status": task.status.capitalize(),
        "round": task.round,
        "seconds": clock(end) - clock(start) if start and end else None,
        "error": task.error,
    }


def _spending(state: RunState) -> list[Spending]:
    groups: defaultdict[tuple[str, str], list[Call]] = defaultdict(list)
    for call in state.calls:
        if call.ended:
            groups[call.conversation.agent, call.model].append(call)
    rows = []
    for (agent, model), calls in groups.items():
        usages = [call.usage for call in calls if call.usage]
        tokens = sum(u.input_tokens for u in usages), sum(u.output_tokens for u in usages)
        costs = [call.cost for call in calls if call.cost is not None]
        unknown = len(calls) - len(costs)
        rows.append(
            Spending(agent, model, len(calls), tokens if usages else None, sum(costs), unknown)
        )
    return rows
