"""A table over all stored runs. A journal is read again only when its file has changed."""

import contextlib
import json
import os
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from squadlab.errors import SquadlabError
from squadlab.files import replacing
from squadlab.frames.dtypes import plain
from squadlab.frames.tables import CALLS, OBJECT, RUNS, TASKS, TEXT, Row, Table
from squadlab.home import home, private_folder
from squadlab.journal.log import FILE, Journal, collector_paused
from squadlab.journal.outcome import some

FORMAT = 3
"""Goes up when a column changes its meaning."""
MANY_RUNS = 100
"""Fewer are quick to read again, and not worth rewriting every table's cache for."""

Stamps = dict[str, str]
"""The size and modification time of each run's journal."""


class _Cache:
    def __init__(self, table: Table, stamps: Stamps) -> None:
        self._table, self._stamps = table, stamps
        self._path = home() / "cache" / f"{table.name}-{FORMAT}.npz"
        self._frame, self._saved = _load(table, self._path)
        self.missing = {run for run, stamp in stamps.items() if self._saved.get(run) != stamp}
        if outdated := [run for run, stamp in self._saved.items() if stamps.get(run) != stamp]:
            self._frame = self._frame[~self._frame["run"].isin(outdated)]
        self._ended: list[Row] = []
        self._live: list[Row] = []

    def add(self, run: str, journal: Journal) -> None:
        """A live run is never saved, because its process can die without changing the file."""
        if journal.state.live:
            self._live += self._table.rows(journal)
        else:
            self._ended += self._table.rows(journal)
            self.missing.remove(run)

    def save(self) -> pd.DataFrame:
        """Returns the whole table, live runs included."""
        frame = _extended(self._table, self._frame, self._ended)
        held = {run: stamp for run, stamp in self._stamps.items() if run not in self.missing}
        if held != self._saved:
            with contextlib.suppress(OSError):
                _save(self._table, self._path, frame, held)
        return _extended(self._table, frame, self._live)


def stored(table: Table) -> pd.DataFrame:
    """A long reading fills the other tables' caches too."""
    stamps = _stamps()
    wanted, others = _Cache(table, stamps), []
    if len(wanted.missing) >= MANY_RUNS:
        others = [_Cache(other, stamps) for other in (RUNS, CALLS, TASKS) if other is not table]
    problems = []
    for run in sorted(wanted.missing):
        try:
            _read(run, [wanted, *others])
        except (SquadlabError, OSError) as error:
            problems.append(str(error).partition("\n")[0])
    if problems:
        warnings.warn(f"Runs that cannot be read are left out. {some(problems, 3)}", stacklevel=4)
    for other in others:
        other.save()
    return wanted.save()


@collector_paused()  # A journal that is gone before the next collection is never walked by one.
def _read(run: str, caches: list[_Cache]) -> None:
    journal = Journal.open(run)
    for cache in caches:
        if run in cache.missing:
            cache.add(run, journal)


def _extended(table: Table, frame: pd.DataFrame, rows: list[Row]) -> pd.DataFrame:
    return pd.concat([frame, plain(table, rows)], ignore_index=True) if rows else frame


def _stamps() -> Stamps:
    stamps = {}
    with contextlib.suppress(FileNotFoundError), os.scandir(home() / "runs") as folders:
        for folder in folders:
            with contextlib.suppress(OSError):
                found = os.stat(f"{folder.path}/{FILE}")  # noqa: PTH116 (a Path triples the time)
                if found.st_size:
                    stamps[folder.name] = f"{found.st_size} {found.st_mtime_ns}"
    return stamps


def _load(table: Table, path: Path) -> tuple[pd.DataFrame, Stamps]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            stamps, words = json.loads(arrays["index"].tobytes())
            columns = {
                name: _column(kind, arrays[name], words.get(name))
                for name, kind in table.columns.items()
            }
            return pd.DataFrame(columns, copy=False), stamps
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile):
        return plain(table, []), {}


def _column(kind: str, values: Any, words: Any) -> Any:
    """Texts and tuples are stored once each, with a code for each row."""
    if kind == OBJECT:
        return pd.Series([tuple(words[code]) for code in values], dtype=OBJECT)
    return pd.array(words, dtype="string").take(values, allow_fill=True) if kind == TEXT else values


def _save(table: Table, path: Path, frame: pd.DataFrame, stamps: Stamps) -> None:
    arrays: dict[str, Any] = {}
    words = {}
    for name, kind in table.columns.items():
        if kind in (TEXT, OBJECT):
            codes, distinct = pd.factorize(frame[name])
            arrays[name], words[name] = codes.astype(np.int32), distinct.tolist()
        else:
            arrays[name] = frame[name].to_numpy()
    arrays["index"] = np.frombuffer(json.dumps([stamps, words]).encode(), dtype=np.uint8)
    with replacing(private_folder("cache") / path.name) as file:
        np.savez(file, **arrays)
