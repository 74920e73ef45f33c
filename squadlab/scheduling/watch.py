"""Holds an executing notebook to its time limit and its spending cap."""

import signal
import threading
import time
from contextlib import suppress
from typing import Self

import psutil

from squadlab.errors import SquadlabError
from squadlab.journal.log import Journal
from squadlab.journal.outcome import dollars
from squadlab.scheduling.execution import Execution

GRACE = 5.0
"""Seconds between the interrupt, which lets runs stop and keep their work, and the kill."""
STOPPED = "It was stopped before its end."


class Watch:
    def __init__(self, execution: Execution) -> None:
        self.reason: str | None = None
        """Why the notebook was cut short."""
        self._execution, self._order = execution, execution.record.order
        self._began = time.monotonic()
        self._journals: dict[str, Journal] = {}
        self._children: set[psutil.Process] = set()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        if self.reason:
            self._kill()

    def stop(self) -> None:
        self.reason = self.reason or STOPPED

    def _keep(self) -> None:
        while not self.reason:
            if self._done.wait(0.1):
                return
            self.reason = self.reason or self._overrun()
        self._children.update(psutil.Process().children(recursive=True))
        for kernel in psutil.Process().children():
            with suppress(psutil.Error):
                kernel.send_signal(signal.SIGINT)
        patience = GRACE
        while not self._done.wait(patience):
            self._kill()
            patience = 0.5

    def _kill(self) -> None:
        for process in self._children.union(psutil.Process().children(recursive=True)):
            with suppress(psutil.Error):
                process.kill()

    def _overrun(self) -> str | None:
        limit, cap = self._order.time_limit, self._order.budget
        if limit and time.monotonic() - self._began > limit:
            return f"The time limit of {limit:g} seconds ended it."
        if cap and self._spent() > cap:
            return f"Its squad runs together passed the budget of {dollars(cap)}, which ended it."
        return None

    def _spent(self) -> float:
        for run_id in self._execution.links():
            with suppress(SquadlabError):
                if run_id in self._journals:
                    self._journals[run_id].refresh()
                else:
                    self._journals[run_id] = Journal.open(run_id)
        return sum(journal.state.known_cost for journal in self._journals.values())
