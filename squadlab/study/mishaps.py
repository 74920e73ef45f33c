"""Tells a run that could not try from one that tried and failed."""

import re

from squadlab.journal.state import RunState

_CUT_OFF = "cut off at its token limit"
_MODELS_OWN = re.compile(
    r"cannot fit the conversation|declined to answer|^cancelled$|max_tool_rounds=|task_timeout="
    rf"|plans in which tasks wait|{_CUT_OFF}"
)
"""Failures that say something about the routing. A journal has an error's words, not its class."""


def mishap(state: RunState) -> str | None:
    """What stopped the run or one of its agents, if that was not the routing's own fault."""
    if state.ended_by == "user" or state.status == "interrupted":
        return "The run was stopped."
    last = {call.conversation.id: call.error for call in state.calls}
    errors = [*last.values(), state.error if state.status == "failed" else None]
    return next((error for error in errors if error and not _MODELS_OWN.search(error)), None)


def squeezed(state: RunState) -> bool:
    """Whether a reply was cut off because the run's budget had no room for a whole one."""
    said = [state.error, *(t.error for t in state.tasks.values()), *(n.text for n in state.notes)]
    if not any(text and _CUT_OFF in text for text in said):
        return False
    spent = 0.0
    for call in state.calls:
        if spent + (call.reserved_cost or 0) >= 0.999 * state.options.dollars:
            return True
        spent += call.cost or 0
    return False
