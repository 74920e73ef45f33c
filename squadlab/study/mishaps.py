"""Tells a run that could not try from one that tried and failed."""

from squadlab.errors import AgentGaveUpError, ContextOverflowError, GaveUpError, RefusalError
from squadlab.journal.state import RunState

_OWN_FAULTS = {
    kind.__name__ for kind in (AgentGaveUpError, ContextOverflowError, GaveUpError, RefusalError)
}


def mishap(state: RunState) -> str | None:
    """What stopped the run or one of its agents, if that was not the routing's own fault."""
    if state.ended_by == "user" or state.status == "interrupted":
        return "The run was stopped."
    last = {call.conversation.id: call for call in state.calls}
    for call in last.values():
        if call.error not in (None, "cancelled") and call.error_kind not in _OWN_FAULTS:
            return call.error
    return state.error if state.status == "failed" and state.error_kind not in _OWN_FAULTS else None
