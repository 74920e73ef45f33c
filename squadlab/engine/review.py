"""Reviewers read a piece of work, and approve it or send it back."""

from squadlab.engine import prompts
from squadlab.engine.context import Engine
from squadlab.engine.turn import Turn
from squadlab.errors import GaveUpError, ProviderError
from squadlab.journal.events import Opened, Prompted, Reviewed
from squadlab.journal.state import TaskState
from squadlab.tools.desk import Desk
from squadlab.tools.talking import give_verdict, mark_done
from squadlab.values.agent import Agent
from squadlab.values.conversation import UserMessage


async def review(engine: Engine, task: TaskState, desk: Desk, answer: str) -> str | None:
    """What must change, or `None` if no reviewer objects."""
    for reviewer in engine.state.team.reviewers:
        if reviewer.name not in task.verdicts:
            with engine.lane(reviewer.name) as lane:
                name = await _open(engine, reviewer, lane, task, answer)
                approved, feedback = await _hear(engine, reviewer, name, desk)
            engine.record(
                Reviewed(
                    task=task.task.id, reviewer=reviewer.name, approved=approved, feedback=feedback
                )
            )
    objections = [
        f"{name} sends your work back: {verdict.feedback}"
        for name, verdict in task.verdicts.items()
        if verdict.approved is False
    ]
    return "\n\n".join(objections) or None


async def _open(engine: Engine, reviewer: Agent, lane: str, task: TaskState, answer: str) -> str:
    state, name = engine.state, f"review:{task.round}:{reviewer.name}:{task.task.id}"
    if name not in state.conversations:
        diff, notes = "", await engine.recollection(reviewer)
        if task.base and task.commit:
            diff = (await engine.site.change(task.base, task.commit)).diff
        engine.record(
            Opened(
                conversation=name,
                purpose="review",
                agent=reviewer.name,
                lane=lane,
                task=task.task.id,
                system=prompts.system(reviewer, state.team, reviewing=True, notes=notes),
                prompt=prompts.review_opening(state, task, answer, diff),
            )
        )
    return name


async def _hear(engine: Engine, reviewer: Agent, name: str, desk: Desk) -> tuple[bool | None, str]:
    conversation = engine.state.conversations[name]
    tools = engine.tools[reviewer.name] | {give_verdict.name: give_verdict}
    del tools[mark_done.name]
    try:
        said = await Turn(engine, name, desk, tools).take()
        if (
            not conversation.final
            and UserMessage(text=prompts.NO_VERDICT) not in conversation.messages
        ):
            engine.record(Prompted(conversation=name, text=prompts.NO_VERDICT))
            await Turn(engine, name, desk, tools).take()
    except (GaveUpError, ProviderError) as error:
        return None, f"It could not review the work. {error}"
    if not conversation.final:
        return None, said
    verdict = give_verdict.arguments(conversation.final)
    return verdict["approve"], verdict["feedback"] or said
