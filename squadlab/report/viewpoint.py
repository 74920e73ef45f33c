"""Who is looking at a run, and what they can do there."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Viewpoint:
    medium: Literal["page", "output", "widget"]
    transcripts: bool = True
    diffs: bool = True
    documents: bool = False
    """For a reader: the result comes first, with its Markdown, tables and images rendered."""
    remarks: tuple[str, ...] = ()
    now: float | None = None
    """The wall clock. Without it, time ends at the last event."""
    since: float = 0.0
    """Bars that ended before this time have been seen, and may be left out."""
    zoom: int = 1
    reading: str | None = None
    """The conversation whose transcript is open."""
    drives: bool = False
    blocked: bool = False
    """A cell waits for the run, so clicks do not reach the kernel."""

    @property
    def interactive(self) -> bool:
        return self.medium == "widget"
