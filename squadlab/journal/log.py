"""A journal on disk: one JSON Lines file a run, only ever appended to."""

import json
import os
import re
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

import pydantic_core

from squadlab.errors import JournalError, RunError
from squadlab.home import home, private_folder
from squadlab.journal.events import EVENTS, Event, Resumed, RunStarted
from squadlab.journal.fold import begin, fold, interrupt
from squadlab.journal.state import RunState

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT = 1
FILE = "journal.jsonl"


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"


def run_folder(run_id: str) -> Path:
    return home() / "runs" / run_id


def run_ids() -> list[str]:
    return sorted(path.parent.name for path in (home() / "runs").glob(f"*/{FILE}"))


def _encode(event: Event) -> bytes:
    head = f'{{"type":"{type(event).__name__}",'.encode()
    if isinstance(event, RunStarted):
        head += b'"format":%d,' % FORMAT
    return head + event.__pydantic_serializer__.to_json(event)[1:] + b"\n"


def _without_surrogates(event: Event) -> Event:
    """A model's JSON or an odd file name can hold half a character, which UTF-8 cannot."""
    text = json.dumps(event.model_dump(), ensure_ascii=False)
    return event.model_validate_json(text.encode(errors="replace"))


def _decode(line: bytes) -> Event:
    fields = pydantic_core.from_json(line)
    if (version := fields.pop("format", FORMAT)) != FORMAT:
        raise ValueError(f"its format is {version}, and this squadlab reads {FORMAT}: upgrade it")
    return EVENTS[fields.pop("type")].model_validate(fields)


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
        with self.lock:
            # Readers hold the lock for an instant, to see whether a writer lives.
            if self._claim or not (claim := self._try_lock(timeout=0.5)):
                raise RunError(f"Run {self.folder.name} is still going. Stop it or wait for it.")
            try:
                self._file = open(self.folder / FILE, "ab", buffering=0, opener=_private)  # noqa: SIM115
                self._read_on()
                self._file.truncate(self._size)  # Drops a line that a crash tore.
                if self.events and self.state.live:
                    interrupt(self.state)
            except BaseException:
                claim.release()
                raise
            self._claim = claim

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
            line = _encode(event)
        except pydantic_core.PydanticSerializationError:
            line = _encode(event := _without_surrogates(event))
        if any(secret.encode() in line for secret in self.secrets):
            line = self.mask(line.decode()).encode()
            if not isinstance(event, RunStarted | Resumed):  # These carry live keys and functions.
                event = _decode(line)
        with self.lock:
            assert self._file, "only the journal's claimant appends"
            try:
                written = 0
                while written < len(line):
                    written += self._file.write(line[written:])
            except OSError as error:
                self._file.truncate(self._size)
                raise JournalError(f"Cannot write {self.folder / FILE}: {error}") from error
            self._size += len(line)
            self._take(event)

    def mask(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "[key hidden]")
        return text

    def refresh(self) -> None:
        """Catch up with another process's writing, and notice if that process has died."""
        with self.lock:
            if self._claim:
                return
            self._read_on()
            if self.events and self.state.live and (probe := self._try_lock(timeout=0)):
                try:
                    self._read_on()
                finally:
                    probe.release()
                if self.state.live:
                    interrupt(self.state)

    def _try_lock(self, timeout: float) -> "BaseFileLock | None":
        import filelock

        lock = filelock.FileLock(self.folder / "writer.lock", timeout, thread_local=False)
        try:
            lock.acquire(poll_interval=0.005)
        except filelock.Timeout:
            return None
        return lock

    def _read_on(self) -> None:
        path = self.folder / FILE
        try:
            with path.open("rb") as file:
                file.seek(self._size)
                *lines, _unfinished = file.read().split(b"\n")
        except OSError as error:
            raise JournalError(f"Cannot read {path}: {error}") from error
        for line in lines:
            try:
                self._take(_decode(line))
            except Exception as error:
                place = f"Line {len(self.events) + 1} of {path}"
                raise JournalError(f"{place} cannot be read: {error}") from error
            self._size += len(line) + 1

    def _take(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self.state = begin(event)
        else:
            fold(self.state, event)
        self.events.append(event)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
