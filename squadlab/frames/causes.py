"""Why each model call was needed."""

from collections.abc import Iterator

from squadlab.journal.events import CallStarted, RoundEnded, SentBack
from squadlab.journal.log import Journal
from squadlab.journal.state import Call


def is_fallback(call: Call) -> bool:
    return call.reason.startswith("fallback")


def causes(journal: Journal) -> Iterator[str]:
    """One for each of the run's calls, in order."""
    calls = iter(journal.state.calls)
    sent_back: set[str] = set()
    failed: dict[str, bool] = {}
    mending = False
    for event in journal.events:
        if isinstance(event, SentBack):
            sent_back.add(event.task)
        elif isinstance(event, RoundEnded):
            mending = event.failed
        elif isinstance(event, CallStarted):
            call = next(calls)
            task = call.conversation.task
            if is_fallback(call):
                yield "fallback"
            elif failed.get(event.conversation):
                yield "retry"
            else:
                yield "rework" if task and (mending or task in sent_back) else "first try"
            failed[event.conversation] = call.error is not None
