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
from squadlab.frames.tables import OBJECT, TEXT, Row, Table
from squadlab.home import home, private_folder
from squadlab.journal.log import FILE, Journal
from squadlab.journal.outcome import some

FORMAT = 2
"""Goes up when a column changes its meaning."""

Stamps = dict[str, str]
"""The size and modification time of each run's journal."""


def stored(table: Table) -> pd.DataFrame:
    path = home() / "cache" / f"{table.name}-{FORMAT}.npz"
    stamps = _stamps()
    frame, cached = _load(table, path)
    good = {run: stamp for run, stamp in stamps.items() if cached.get(run) == stamp}
    if len(good) < len(cached):
        frame = frame[frame["run"].isin(good)]
    ended, live, read = _read(table, sorted(stamps.keys() - good.keys()))
    frame = _extended(table, frame, ended)
    if read or len(good) < len(cached):
        with contextlib.suppress(OSError):
            _save(table, path, frame, good | {run: stamps[run] for run in read})
    return _extended(table, frame, live)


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


def _read(table: Table, runs: list[str]) -> tuple[list[Row], list[Row], list[str]]:
    """The rows of ended runs, the rows of live ones, and the ids of the ended.

    A live run is never cached, because its process can die without changing the file.
    """
    ended: list[Row] = []
    live: list[Row] = []
    read, problems = [], []
    for run in runs:
        try:
            journal = Journal.open(run)
        except (SquadlabError, OSError) as error:
            problems.append(str(error).partition("\n")[0])
            continue
        if journal.state.live:
            live += table.rows(journal)
        else:
            ended += table.rows(journal)
            read.append(run)
    if problems:
        warnings.warn(f"Runs that cannot be read are left out. {some(problems, 3)}", stacklevel=5)
    return ended, live, read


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
