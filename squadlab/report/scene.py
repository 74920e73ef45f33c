"""The one layout of a run, for the report, a notebook's output and the live widget alike."""

from collections.abc import Iterator

from squadlab.frames.clock import Clock
from squadlab.journal.log import Journal
from squadlab.report import appendix, lanes, overview, review, transcripts
from squadlab.report.markup import ROOT, Part, section
from squadlab.report.viewpoint import Viewpoint


def parts(journal: Journal, viewpoint: Viewpoint) -> Iterator[Part]:
    """Parents come before their children. Call it, and exhaust it, under the journal's lock.

    As a run goes on, parts are added and changed but never removed: an empty one is hidden.
    """
    state, clock = journal.state, Clock.of(journal.events)
    elapsed = clock(state.ended or viewpoint.now or state.last_at)
    yield Part(ROOT, None, "overview.run", {"live": state.live, "medium": viewpoint.medium})
    yield from overview.parts(journal, viewpoint, elapsed)
    if viewpoint.documents:
        yield from review.parts(state, viewpoint)
    yield from lanes.parts(journal, viewpoint, clock, elapsed)
    if viewpoint.interactive:
        yield from transcripts.opened(journal, viewpoint.reading, clock)
        yield section("overview.say", shown=overview.steerable(state, viewpoint))
    if not viewpoint.documents:
        yield from review.parts(state, viewpoint)
    yield from appendix.parts(state, viewpoint, clock)
    if viewpoint.transcripts and not viewpoint.interactive:
        yield transcripts.folded(journal, viewpoint.medium == "page", clock)
    yield appendix.about(state, viewpoint)
