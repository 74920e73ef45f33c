"""Guidance for models that have no native tool calls: what makes sense next, in few words."""

from dataclasses import replace
from typing import TYPE_CHECKING

from squadlab.background import in_thread
from squadlab.engine.small_models import judging
from squadlab.engine.small_models.member import Member
from squadlab.engine.small_models.tries import RETRY_TEMPERATURE
from squadlab.providers.request import Guidance
from squadlab.values.conversation import UserMessage

if TYPE_CHECKING:
    from squadlab.engine.turn import Turn


async def guide(turn: "Turn") -> Guidance:
    """Called only for such models, before each of their replies."""
    guidance = await _next_step(turn)
    system = "\n\n".join(filter(None, [guidance.system, turn.agent.instructions]))
    temperature = RETRY_TEMPERATURE if _is_a_later_rival(turn) else guidance.temperature
    return replace(guidance, system=system, temperature=temperature)


def _is_a_later_rival(turn: "Turn") -> bool:
    """Unless they sample, competing attempts on one model all come out the same."""
    state, conversation = turn.engine.state, turn.conversation
    builds = conversation.purpose == "task"
    return state.team.compete and builds and conversation.task in state.plan[1:]


async def _next_step(turn: "Turn") -> Guidance:
    state, conversation = turn.engine.state, turn.conversation
    if conversation.purpose == "lead":
        last = conversation.messages[-1]
        was_told = isinstance(last, UserMessage) and any(text in last.text for text in state.said)
        return judging.report(turn) if state.round and not was_told else judging.plan(turn)
    if turn.task and conversation.purpose == "review":
        return await judging.review(turn, turn.task)
    if turn.task and conversation.purpose == "task":
        files = await turn.engine.site.files(turn.desk.commit)
        return await in_thread(Member(turn, turn.task, files).next_step)
    return Guidance()
