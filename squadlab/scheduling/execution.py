"""One execution of a notebook or a scheduled squad: a folder with all that it left."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from squadlab.errors import JournalError, RunError, ScheduleError
from squadlab.files import lock
from squadlab.home import home
from squadlab.scheduling.records import Firing, Order, Progress, Status
from squadlab.scheduling.work import NotebookWork
from squadlab.teams import documents
from squadlab.teams.workspaces import Location

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from squadlab.run.run import Run

RECORD = "execution.json"
FOLDER_VARIABLE = "SQUADLAB_EXECUTION"


class Execution:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log = folder / "log.txt"
        self.report = folder / "report.html"
        self.process: subprocess.Popen[bytes] | None = None
        """Its runner, if this object launched it."""

    @classmethod
    def claim(cls, folder: Path, order: Order, now: float, firing: Firing | None = None) -> Self:
        folder.mkdir(mode=0o700, exist_ok=True)
        record = Progress(order=order, firing=firing, status="starting", claimed=now)
        documents.write(folder / RECORD, record)
        return cls(folder)

    def __repr__(self) -> str:
        record = self.record
        error = f": {record.error}" if record.error else ""
        return f"<Execution {self.status}{error}, report {self.report}>"

    @property
    def record(self) -> Progress:
        return documents.load(self.folder / RECORD, Progress)

    def update(self, **changes: Any) -> None:
        """For whoever holds its lock."""
        documents.write(self.folder / RECORD, self.record.model_copy(update=changes))

    def hold(self, patience: float = 0) -> "BaseFileLock | None":
        """The lock that its runner has for as long as it lives. `None` if it is taken."""
        from filelock import Timeout

        held = lock(self.folder / "running.lock")
        with suppress(Timeout):
            held.acquire(patience, poll_interval=0.01)
            return held
        return None

    @property
    def status(self) -> Status:
        if self.record.status == "running" and (held := self.hold()):
            status = self.record.status
            held.release()
            return "interrupted" if status == "running" else status
        return self.record.status

    @property
    def ok(self) -> bool:
        return self.status == "succeeded"

    @property
    def error(self) -> str | None:
        return self.record.error

    @property
    def notebook(self) -> Path | None:
        """The executed copy. `None` for a squad's schedule."""
        is_one = isinstance(self.record.order.work, NotebookWork)
        return self.folder / "notebook.ipynb" if is_one else None

    @property
    def cost(self) -> float:
        """Of its squad runs, once it has ended. NaN if any call's cost is unknown."""
        return math.nan if (cost := self.record.cost) is None else cost

    @property
    def runs(self) -> list["Run"]:
        """The squad runs that it made, or has made so far."""
        from squadlab.run.run import load_run

        found = []
        for run_id in self.links():
            with suppress(RunError, JournalError):  # The user may have deleted it.
                found.append(load_run(run_id))
        return found

    def link(self, run_id: str, trial: bool = False) -> None:
        self._append("runs.txt", f"{run_id} {'trial' if trial else 'run'}")

    def links(self) -> dict[str, bool]:
        """Its runs' ids, and whether each is a study's trial."""
        pairs = (line.split() for line in self._lines("runs.txt"))
        return {run_id: kind == "trial" for run_id, kind in pairs}

    @property
    def launches(self) -> list[float]:
        return [float(line) for line in self._lines("launches.txt")]

    def launch(self, now: float) -> None:
        """Start its runner, which outlives this process. A second runner finds nothing to do."""
        order = self.record.order
        variables = _environment(order) | {
            "SQUADLAB_HOME": str(home()),
            FOLDER_VARIABLE: str(self.folder),
        }
        self._append("launches.txt", repr(now))
        try:
            with self.log.open("ab") as log:
                self.process = subprocess.Popen(
                    [order.python, "-Pum", "squadlab.scheduling.runner"],
                    cwd=order.cwd,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        except OSError as error:
            raise ScheduleError(f"Cannot start {order.python} in {order.cwd}: {error}.") from None

    def wait(self, timeout: float | None = None, *, progress: bool = False) -> Self:
        """Block until it ends, or the time is up. `progress` prints its log as that grows."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        told, going = 0, True
        while going and time.monotonic() < deadline:
            time.sleep(0.05)
            going = self._is_going()
            told = self._tell(told) if progress else 0
        if not going and self.process:
            from squadlab.scheduling.ending import abandon

            abandon(self)
        return self

    def to_html(
        self, path: Location | None = None, *, transcripts: bool = True, code: bool = True
    ) -> str | Path:
        """A self-contained report. Given a path, writes it there and returns the path."""
        from squadlab import report
        from squadlab.scheduling.page import page

        return report.delivered(page(self, transcripts=transcripts, code=code), path)

    def _is_going(self) -> bool:
        if self.process:
            return self.process.poll() is None
        return self.status in ("starting", "running")

    def _tell(self, told: int) -> int:
        from squadlab.run.attention import printable

        with suppress(FileNotFoundError), self.log.open("rb") as log:
            log.seek(told)
            lines, newline, _ = log.read().rpartition(b"\n")
            sys.stdout.write(printable((lines + newline).decode(errors="replace")))
            sys.stdout.flush()
            told += len(lines + newline)
        return told

    def _append(self, name: str, line: str) -> None:
        with (self.folder / name).open("a", encoding="utf-8") as file:
            file.write(f"{line}\n")

    def _lines(self, name: str) -> Collection[str]:
        with suppress(FileNotFoundError):
            return (self.folder / name).read_text(encoding="utf-8").split("\n")[:-1]
        return ()


def _environment(order: Order) -> dict[str, str]:
    if order.environment is None:
        return dict(os.environ)
    return order.environment.restored(order.work.key_variables)
