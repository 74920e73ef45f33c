"""A run as a cell's output: a widget while it is live, then HTML that needs no kernel."""

import contextlib
from typing import TYPE_CHECKING

from IPython.display import DisplayHandle

from squadlab import report
from squadlab.errors import JournalError
from squadlab.run import attention

if TYPE_CHECKING:
    from squadlab.run.run import Run
    from squadlab.ui.timeline import Timeline


def show(run: "Run") -> "Output":
    """Display a run, and keep the display up to date."""
    output = Output(run)
    if shell := attention.shell():
        shell.events.register("post_run_cell", lambda _result: output.refresh())
    return output


class Output:
    def __init__(self, run: "Run") -> None:
        self._run, self._handle = run, DisplayHandle()
        self._written = _stamp(run)
        self._timeline = _timeline(run) if attention.can_ask() else None
        if self._timeline and run.journal.state.live:
            self._handle.display(self._timeline)
        else:
            self._handle.display(self._static(run), raw=True)
        if self._timeline:
            self._timeline.at_rest = self._write
            self._timeline.refresh()

    def refresh(self) -> None:
        """Catch up now. It happens by itself after each cell, which may have accepted the run."""
        with contextlib.suppress(JournalError):  # A run that was deleted stays as it was shown.
            if self._timeline:
                self._timeline.refresh()
            else:
                self._write(self._run)

    def _write(self, run: "Run") -> None:
        if (stamp := _stamp(run)) != self._written:
            self._written = stamp
            self._handle.update(self._static(run), raw=True)

    def _static(self, run: "Run") -> dict[str, str]:
        html = report.fragment(run.journal)
        if self._timeline:  # While its kernel lives, the widget takes this element over.
            html = f'<squadlab-run data-timeline="{self._timeline.name}">{html}</squadlab-run>'
        return {"text/html": html, "text/plain": repr(run)}


def _timeline(run: "Run") -> "Timeline":
    from squadlab.ui.timeline import Timeline

    return Timeline(run)


def _stamp(run: "Run") -> tuple[object, ...]:
    with run.journal.current() as state:
        return state.id, state.status, len(run.journal.events)
