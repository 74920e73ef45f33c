"""Guidance for models that have no native tool calls: what makes sense to do next."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from squadlab.journal.outcome import is_test_file
from squadlab.providers.request import Guidance

if TYPE_CHECKING:
    from squadlab.engine.turn import Turn

Choices = dict[str, Mapping[str, Sequence[str]]]


async def guide(turn: "Turn") -> Guidance:
    """Called only for such models, before each of their replies."""
    purpose = turn.conversation.purpose
    if purpose == "lead":
        choices = _for_the_lead(turn)
    elif purpose == "review":
        choices = {"give_verdict": {}}
    elif purpose == "task":
        choices = await _for_a_member(turn)
    else:
        choices = {name: {} for name in turn.tools}
    setbacks = turn.task.setbacks if turn.task else 0
    choices = {name: values for name, values in choices.items() if name in turn.tools}
    return Guidance(choices, temperature=0.7 if setbacks else 0.0)


def _for_the_lead(turn: "Turn") -> Choices:
    state = turn.engine.state
    if state.round:
        return {"mark_done": {"recommend": [""]}}
    builders = [m.name for m in state.team.members if m.role != "reviewer"]
    return {"hand_off": {"agent": builders or [m.name for m in state.team.members]}}


async def _for_a_member(turn: "Turn") -> Choices:
    files = await turn.engine.site.files(turn.desk.commit)
    if turn.task and turn.task.unsaved:
        return {"mark_done": {}}
    sources = [path for path in files if not is_test_file(path)]
    return {"read_file": {"path": files}, "write_file": {"path": sources}, "mark_done": {}}
