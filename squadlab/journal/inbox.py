"""How other processes reach the one that drives a run: a file for a request, one for its reply."""

import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from squadlab.errors import JournalError, RunError, SquadlabError
from squadlab.files import replacing
from squadlab.journal.log import Journal

POLL = 0.1
PATIENCE = 30


def send(journal: Journal, **request: object) -> None:
    """Returns once the driver has carried the request out, and raises what it objects."""
    sent = journal.folder / "inbox" / f"{time.time_ns()}-{os.urandom(4).hex()}.request"
    try:
        sent.parent.mkdir(mode=0o700, exist_ok=True)
        _write(sent, request)
        objection = _reply_to(sent, journal)
    except OSError as error:
        raise JournalError(f"Cannot reach run {journal.state.id}: {error}") from error
    finally:
        for path in (sent, sent.with_suffix(".reply")):
            with suppress(OSError):
                path.unlink()
    if objection:
        raise RunError(objection)


def serve(folder: Path, carry_out: Callable[[dict[str, Any]], None]) -> None:
    """Carry out the requests that wait, oldest first, each at most once."""
    for path in sorted((folder / "inbox").glob("*.request")):
        with suppress(OSError):  # Its sender has given up, or will.
            text, objection = path.read_bytes(), None
            path.unlink()
            try:
                carry_out(json.loads(text))
            except (SquadlabError, ValueError) as error:
                objection = str(error)
            _write(path.with_suffix(".reply"), objection)


def clear(folder: Path) -> None:
    """What was sent to a process that died is not meant for the next one."""
    shutil.rmtree(folder / "inbox", ignore_errors=True)


def _reply_to(sent: Path, journal: Journal) -> object:
    reply, deadline = sent.with_suffix(".reply"), time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        journal.refresh()
        if reply.exists():
            return json.loads(reply.read_bytes())
        if not journal.state.live:
            return f"Run {journal.state.id} has ended."
        time.sleep(POLL / 5)
    return f"The process that drives run {journal.state.id} has not responded in {PATIENCE} s."


def _write(path: Path, value: object) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value).encode())
