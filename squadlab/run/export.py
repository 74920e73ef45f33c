"""A run as one portable file: a header line, then its events, masked and without any power."""

import functools
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from pydantic import ValidationError

from squadlab.errors import JournalError, RunError, SquadlabError
from squadlab.files import replacing, reporting
from squadlab.journal.events import EVENTS, Combined, Committed, Event, RunStarted
from squadlab.journal.fold import interrupt
from squadlab.journal.log import Journal
from squadlab.journal.state import RunState
from squadlab.run.result import repository_of
from squadlab.values.value import explain

SUFFIX = ".squadrun"
KIND, VERSION = "squadlab run", 1
MAX_BYTES, MAX_EVENTS = 100_000_000, 500_000

_RUN_ID = re.compile(r"[\w-]{1,100}")
_LAST_TIME = 1e10
# A new field stays out of exports until it is named here.
_TEAM = ("name", "description", "max_rounds", "max_parallel", "compete", "approve_plan")
_AGENT = ("name", "role", "job", "instructions", "effort", "copies", "personality")
_OPTIONS = ("objective", "links", "project", "check", "plan", "budget", "time_limit", "output")

Json = dict[str, Any]


class ExportedJournal(Journal):
    """Lives in memory alone. Nothing can claim it, so nothing can drive it or add to it."""

    def __init__(self, path: Path, lines: list[bytes]) -> None:
        super().__init__(path)
        for number, line in enumerate(lines, 2):
            try:
                self._take(_event(line, first=not self.events))
            except Exception as error:
                why = explain(error) if isinstance(error, ValidationError) else str(error)
                raise _damaged(path, f"line {number} cannot be read ({why[:300]})") from None
        if self.state.live:
            interrupt(self.state)
        self.state.exported = True

    def refresh(self) -> None:
        """An export never changes."""

    def claim(self) -> NoReturn:
        raise RunError(
            f"Run {self.state.id} was opened from {self.folder.name}, an export, which is "
            "read-only. Do that where the run was made, or start a run of your own."
        )


def is_export(name: str | os.PathLike[str]) -> bool:
    """Whether `load_run` was given a file rather than an id."""
    if not isinstance(name, str):
        return isinstance(name, os.PathLike)
    is_file = os.path.isfile(name)  # noqa: PTH113 Path.is_file raises for a long name.
    return name.endswith(SUFFIX) or (is_file and not _RUN_ID.fullmatch(name))


def write_export(journal: Journal, path: str | os.PathLike[str]) -> Path:
    with journal.current() as state:
        if state.live:
            raise RunError(f"Run {state.id} is still going. Stop it or wait for it.")
        events = journal.events[:]
    mask = _mask_for(state.options.project)
    header = {"format": KIND, "version": VERSION, "events": len(events)}
    records = [header, *(_masked(_record(event, state), mask) for event in events)]
    content = "".join(json.dumps(one, separators=(",", ":")) + "\n" for one in records).encode()
    _require_small(f"The export of run {state.id}", len(content), len(events))
    file = Path(path).expanduser()
    file = file if file.suffix else Path(f"{file}{SUFFIX}")
    with reporting(f"write the export {file}"):
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as draft:
            draft.write(content)
    return file


def read_export(path: str | os.PathLike[str]) -> Journal:
    file = Path(path).expanduser()
    with reporting(f"read the export {file}"):
        if not file.is_file():
            raise RunError(f"There is no run at {file}. run.export(path) writes such a file.")
        _require_small(str(file), file.stat().st_size, 0)
        head, _, body = file.read_bytes().partition(b"\n")
    expected = _announced(file, head)
    lines = [line for line in body.split(b"\n", MAX_EVENTS) if line.strip()]
    _require_small(str(file), 0, len(lines))
    if not lines or len(lines) != expected:
        raise _damaged(file, f"it has {len(lines)} events, and should have {expected!r:.20}")
    return _consistent(ExportedJournal(file, lines))


def _consistent(journal: Journal) -> Journal:
    """Events can each be valid and still not make a run. Laying it out shows whether they do."""
    from squadlab.report.scene import parts
    from squadlab.report.viewpoint import Viewpoint

    try:
        list(parts(journal, Viewpoint("output")))
    except Exception as error:
        raise _damaged(journal.folder, f"its events do not agree ({error!r:.300})") from None
    return journal


def _announced(file: Path, head: bytes) -> object:
    """How many events the header promises."""
    header = None
    with suppress(ValueError, RecursionError):
        header = json.loads(head)
    if not (isinstance(header, dict) and header.get("format") == KIND):
        raise JournalError(f"{file} is not an exported run. run.export(path) writes one.")
    if (version := header.get("version")) != VERSION:
        raise JournalError(
            f"{file} has version {version!r:.20} of the export format, and this squadlab reads "
            f"version {VERSION}. Upgrade squadlab."
        )
    return header.get("events")


def _require_small(what: str, size: int, events: int) -> None:
    if size > MAX_BYTES or events > MAX_EVENTS:
        raise JournalError(
            f"{what} is too large: the limits are {MAX_BYTES // 10**6} MB and {MAX_EVENTS:,} "
            "events. Share the report instead: run.to_html(path)"
        )


def _damaged(file: Path, why: str) -> JournalError:
    return JournalError(f"{file} is damaged: {why}. Export the run again.")


def _record(event: Event, state: RunState) -> Json:
    fields: Json = {"type": type(event).__name__} | event.model_dump(mode="json")
    if isinstance(event, Committed | Combined) and event.change.cut:
        with suppress(SquadlabError):  # If the work was deleted, the diff stays marked as cut.
            whole = repository_of(state).diff(state.snapshot, event.change.commit)
            fields["change"] |= {"diff": whole, "cut": False}
    return _powerless(fields)


def _event(line: bytes, first: bool) -> Event:
    fields = _powerless(json.loads(line))
    if (kind := fields.pop("type")) not in EVENTS:
        raise ValueError(f"{kind!r} is not an event that this squadlab knows; a newer one may")
    event = EVENTS[kind].model_validate(fields)
    if isinstance(event, RunStarted) != first:
        raise ValueError("a run starts once, with its first event")
    if not 0 < event.at < _LAST_TIME:
        raise ValueError(f"{event.at} is not a time")
    if isinstance(event, RunStarted):
        for name in (event.id, *filter(None, (event.revises, event.forks))):
            if not _RUN_ID.fullmatch(name):
                raise ValueError(f"{name!r} is not a run's id")
    return event


def _powerless(fields: Json) -> Json:
    """Without endpoints, keys' names, programs, grants and folders. On writing and on reading."""
    if fields["type"] == "Directed":
        return fields | {"models": {}}
    if fields["type"] not in ("RunStarted", "Resumed"):
        return fields
    agents = [_only(agent, _AGENT) for agent in fields["team"]["agents"]]
    team = _only(fields["team"], _TEAM) | {"agents": agents}
    return fields | {"team": team, "options": _only(fields["options"], _OPTIONS)}


def _only(fields: Json, names: tuple[str, ...]) -> Json:
    return {name: fields[name] for name in names if name in fields}


def _masked(value: object, mask: Callable[[str, str], str], name: str = "") -> object:
    if isinstance(value, dict):
        return {mask("", key): _masked(inner, mask, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [_masked(inner, mask) for inner in value]
    return mask(name, value) if isinstance(value, str) else value


def _mask_for(project: str | None) -> Callable[[str, str], str]:
    """The report's masks, which work on HTML, for a field's name and plain text."""
    from markupsafe import Markup, escape

    from squadlab.report.masking import by_name, masker

    masked = masker(project)

    @functools.cache
    def mask(name: str, text: str) -> str:
        return by_name(name, Markup(masked(str(escape(text)))).unescape())

    return mask
