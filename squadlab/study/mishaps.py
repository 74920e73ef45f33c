"""Tells a run that could not try from one that tried and failed."""

import re

from squadlab.errors import ContextOverflowError, RefusalError
from squadlab.journal.state import LEAD, RunState

_MODELS_OWN = (ContextOverflowError.__name__, RefusalError.__name__)
_LEAD_GAVE_UP = re.compile(
    "max_tool_rounds=|task_timeout=|cut off at its token limit|plans in which tasks wait"
    "|gave no usable output"
)
"""`RunEnded` has an error's words, and not its class."""


def mishap(state: RunState) -> str | None:
    """What stopped the run or one of its agents, if that was not the routing's own fault."""
    if state.ended_by == "user" or state.status == "interrupted":
        return "The run was stopped."
    last = {call.conversation.id: call for call in state.calls}
    for call in last.values():
        if call.error not in (None, "cancelled") and call.error_kind not in _MODELS_OWN:
            return call.error
    if state.status != "failed" or (LEAD in last and last[LEAD].error_kind in _MODELS_OWN):
        return None
    return None if _LEAD_GAVE_UP.search(state.error or "") else state.error
