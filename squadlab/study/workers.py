"""Sends an attempt to an executor's worker, which may share no disk, and brings its run home."""

import io
import sys
import tarfile
import uuid
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from squadlab.errors import InvalidValueError, RunError
from squadlab.home import home, private_folder
from squadlab.journal.log import FILE, Journal, run_folder
from squadlab.run.result import repository_of
from squadlab.study.attempt import Attempt, Job
from squadlab.study.ledger import Entry


@dataclass(frozen=True)
class Parcel:
    """A trial's entry, with its run's journal and private repository."""

    entry: Entry
    archive: bytes = b""
    journal_size: int = 0

    @classmethod
    def of(cls, entry: Entry) -> "Parcel":
        if not entry.run or not (journal := run_folder(entry.run) / FILE).exists():
            return cls(entry)
        state, buffer = Journal.open(entry.run).state, io.BytesIO()
        folders = [] if state.deleted else [repository_of(state).git_dir]
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for folder in (*folders, journal.parent):
                if folder.exists():
                    archive.add(folder, folder.relative_to(home()), filter=_unless_a_copy)
        return cls(entry, buffer.getvalue(), journal.stat().st_size)

    def unpack(self) -> Entry:
        """A journal only grows, so one that is as long here is the same or newer."""
        journal = run_folder(self.entry.run or "") / FILE
        if self.journal_size > (journal.stat().st_size if journal.exists() else 0):
            with tarfile.open(fileobj=io.BytesIO(self.archive)) as archive:
                archive.extractall(private_folder(), filter=_unless_stored)
        return self.entry


def as_executor(given: Any) -> Executor:
    """A Dask client stands for its executor."""
    executor = given.get_executor(pure=False) if hasattr(given, "get_executor") else given
    if not isinstance(executor, Executor):
        raise InvalidValueError(
            f"executor={given!r:.80} is neither a concurrent.futures.Executor nor a Dask client."
        )
    return executor


def send(executor: Executor, job: Job) -> Future[Parcel | RunError]:
    parcel = Parcel(job.entry) if job.entry.restart else Parcel.of(job.entry)
    return executor.submit(partial(_work, job, parcel, uuid.uuid4().hex))


def _work(job: Job, parcel: Parcel, ticket: str) -> Parcel | RunError:
    if _is_rerun(ticket):  # Not raised: Dask's future never ends if a lost result's rerun fails.
        return RunError("Its worker was lost.")
    parcel.unpack()
    return Parcel.of(Attempt(job).make())


def _is_rerun(ticket: str) -> bool:
    """Dask reruns a dead worker's task unasked, which would spend one allowance twice."""
    if not (distributed := sys.modules.get("distributed")):
        return False
    try:
        distributed.get_worker()
    except ValueError:
        return False
    client, key = distributed.get_client(), ["squadlab", ticket]
    if client.get_metadata(key, default=False):
        return True
    client.set_metadata(key, True)
    return False


def _unless_stored(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """Git's objects never change, and are read-only."""
    stored = "/git/objects/" in member.name and Path(folder, member.name).exists()
    return None if stored else tarfile.data_filter(member, folder)


def _unless_a_copy(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Checked-out results can be made again from the repository."""
    return None if member.name.split("/")[2:3] == ["results"] else member
