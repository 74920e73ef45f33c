"""A journal on disk: one JSON Lines file a run, only ever appended to."""

import gc
import os
import re
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

import pydantic_core

from squadlab.errors import JournalError, RunError
from squadlab.home import home, private_folder
from squadlab.journal import lock
from squadlab.journal.events import Event, Resumed, RunStarted
from squadlab.journal.fold import begin, fold, interrupt
from squadlab.journal.lines import decode, encode, without_surrogates
from squadlab.journal.state import RunState
from squadlab.values.masking import masked, without_values

if TYPE_CHECKING:
    from filelock import BaseFileLock

FILE = "journal.jsonl"


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"


def run_folder(run_id: str) -> Path:
    return home() / "runs" / run_id


def run_ids() -> list[str]:
    return sorted(path.parent.name for path in (home() / "runs").glob(f"*/{FILE}"))


class Journal:
    """A run's events and the state they fold to. Hold `lock` to read either from another thread."""

    state: RunState

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = threading.RLock()
        self.events: list[Event] = []
        self.streaming: dict[str, list[str]] = {}
        """Text that is arriving now, by conversation. For live views only."""
        self.progress: tuple[str, float | None] | None = None
        """What the run is preparing, and how far that is. For live views only."""
        self.secrets: Collection[str] = ()
        """Keys, masked in every event. Agents read the state, so no model sees one either."""
        self.broken: JournalError | None = None
        """Why a write failed. No later one is tried, so that the journal has no gap."""
        self._size = 0
        self._file: IO[bytes] | None = None
        self._claim: BaseFileLock | None = None

    @classmethod
    def create(cls, started: RunStarted, secrets: Collection[str] = ()) -> Self:
        """A new journal, claimed by this process."""
        try:
            journal = cls(private_folder("runs", started.id))
        except OSError as error:
            raise JournalError(f"Cannot store a run in {home()}: {error}") from error
        journal.secrets = secrets
        journal.claim()
        with journal.released_on_error():
            journal.append(started)
        return journal

    @classmethod
    def open(cls, run_id: str) -> Self:
        journal = cls(run_folder(run_id))
        if re.fullmatch(r"[\w-]{1,100}", run_id) and (journal.folder / FILE).is_file():
            journal.refresh()
        if not journal.events:
            raise RunError(f"There is no run {run_id!r} in {home()}. sl.runs() lists them.")
        return journal

    def claim(self) -> None:
        """Become the one writer, until `release()`."""
        with self.lock, ExitStack() as undo:
            try:
                # Readers hold the lock for an instant, to see whether a writer lives.
                if self._claim or not (claim := lock.take(self.folder, timeout=0.5)):
                    name = self.folder.name
                    raise RunError(f"Run {name} is still going. Stop it or wait for it.")
                undo.callback(claim.release)
                file = undo.enter_context(open(self.folder / FILE, "ab", 0, opener=_private))
                self._read_on()
                file.truncate(self._size)  # Drops a line that a crash tore.
            except OSError as error:
                raise self._unwritable(error) from error
            if self.events and self.state.live:
                interrupt(self.state)
            self._file, self._claim, self.broken = file, claim, None
            undo.pop_all()

    @contextmanager
    def released_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.release()
            raise

    @contextmanager
    def claimed(self) -> Iterator[RunState]:
        """Write to a run that nobody drives."""
        self.claim()
        try:
            yield self.state
        finally:
            self.release()

    @contextmanager
    def current(self) -> Iterator[RunState]:
        """The state, up to date and held still."""
        with self.lock:
            self.refresh()
            yield self.state

    def release(self) -> None:
        with self.lock:
            if self._file and self._claim:
                self._file.close()
                self._claim.release()
            self._file = self._claim = None

    def append(self, event: Event) -> None:
        try:
            line = encode(event)
        except pydantic_core.PydanticSerializationError:
            line = encode(event := without_surrogates(event))
        if any(secret.encode() in line for secret in self.secrets):
            line = without_values(line.decode(), self.secrets).encode()
            if not isinstance(event, RunStarted | Resumed):  # These carry live keys and functions.
                event = decode(line)
        with self.lock:
            assert self._file, "only the journal's claimant appends"
            if self.broken:
                raise self.broken
            try:
                written = 0
                while written < len(line):
                    written += self._file.write(line[written:])
            except OSError as error:
                with suppress(OSError):  # Readers pass over a torn line anyway.
                    self._file.truncate(self._size)
                self.broken = self._unwritable(error)
                raise self.broken from error
            self._size += len(line)
            self._take(event)

    def mask(self, text: str) -> str:
        """For what a tool or check gives. Here, text that only looks like a key goes too."""
        return masked(text, self.secrets)

    def refresh(self) -> None:
        """Catch up with another process's writing, and notice if that process has died."""
        with self.lock:
            if self._claim:
                return
            self._read_on()
            if self.events and self.state.live:
                with lock.vacant(self.folder) as vacant:
                    if vacant:
                        self._read_on()
                        if self.state.live:
                            interrupt(self.state)

    def _unwritable(self, error: OSError) -> JournalError:
        problem = f"Cannot write {self.folder / FILE}: {error.strerror or error}."
        return JournalError(f"{problem} What it holds is intact. Mend that, and try again.")

    def _read_on(self) -> None:
        path = self.folder / FILE
        try:
            with path.open("rb") as file:
                file.seek(self._size)
                *lines, _unfinished = file.read().split(b"\n")
        except OSError as error:
            raise JournalError(f"Cannot read {path}: {error}") from error
        with collector_paused(len(lines) > 1000):
            for line in lines:
                try:
                    self._take(decode(line))
                except Exception as error:
                    place = f"Line {len(self.events) + 1} of {path}"
                    raise JournalError(f"{place} cannot be read: {error}") from error
                self._size += len(line) + 1

    def _take(self, event: Event) -> None:
        if isinstance(event, RunStarted) == bool(self.events):
            raise JournalError("a journal has one RunStarted, on its first line")
        if isinstance(event, RunStarted):
            self.state = begin(event)
        else:
            try:
                fold(self.state, event)
            except LookupError as error:
                name = type(event).__name__
                problem = f"this {name} needs an earlier line that is missing ({error})"
                raise JournalError(problem) from error
        self.events.append(event)


@contextmanager
def collector_paused(worth_it: bool = True) -> Iterator[None]:
    """Loading makes many objects and no garbage, and each collection would walk them all."""
    if pausing := worth_it and gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if pausing:
            gc.enable()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
