"""Rows from a DataFrame, or from a CSV, Excel or JSON Lines file as people save it."""

import csv
import io
import json
import os
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from squadlab.errors import InvalidValueError

Sheet = pd.DataFrame | str | os.PathLike[str]
Rows = dict[str, dict[str, Any]]
"""The cells that are not empty, by the place of their row: "cases.csv, row 3"."""

_Grid = Sequence[Sequence[Any]]
_TOP = 50
"""The header is among so many rows."""


def read_rows(sheet: Sheet, required: Collection[str]) -> Rows:
    """Column names come in lower case with underscores. The header is where `required` are."""
    if isinstance(sheet, pd.DataFrame):
        levels = [name for name in sheet.index.names if name and name not in sheet.columns]
        flat = sheet.reset_index(levels) if levels else sheet
        return _below_header("The frame", [[list(flat), *flat.to_numpy(object)]], required, 0)
    if not isinstance(sheet, str | os.PathLike):
        raise InvalidValueError(f"Give a DataFrame or a file's path, not {sheet!r:.80}.")
    path = Path(sheet).expanduser()
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _below_header(path.name, _worksheets(path), required)
        text = path.read_bytes().decode("utf-8-sig")
        if path.suffix.lower() in (".jsonl", ".ndjson"):
            return _json_lines(path.name, text)
        return _separated(path.name, text, required)
    except UnicodeError:
        raise InvalidValueError(
            f'{path} is not UTF-8 text. Save it as "CSV UTF-8", as .xlsx or as .jsonl.'
        ) from None
    except (OSError, zipfile.BadZipFile) as error:
        raise InvalidValueError(f"Cannot read {path}: {error}") from None


def _worksheets(path: Path) -> list[_Grid]:
    book = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, engine="openpyxl", na_filter=False
    )
    return [sheet.to_numpy().tolist() for sheet in book.values()]


def _separated(name: str, text: str, required: Collection[str]) -> Rows:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    for sign in ",;\t|":
        if _header_row(list(islice(_split(text, sign), _TOP)), required) is None:
            continue
        grid: list[list[str]] = []
        try:
            grid.extend(_split(text, sign, strict=True))
        except csv.Error:
            raise InvalidValueError(
                f"{name}, row {len(grid) + 1} has a cell that begins with a quote and does not end "
                "with one. Put quotes around the whole cell, and double those inside it."
            ) from None
        return _below_header(name, [grid], required)
    raise _no_header(name, required)


def _split(text: str, sign: str, strict: bool = False) -> Iterator[list[str]]:
    """Unless it is strict, a quote that is never closed swallows the rows below."""
    lines = io.StringIO(text, newline=None)
    return csv.reader(lines, delimiter=sign, skipinitialspace=True, strict=strict)


def _json_lines(name: str, text: str) -> Rows:
    rows = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        place = f"{name}, line {number}"
        try:
            fields = json.loads(line.strip() or "{}")
        except ValueError as error:
            raise InvalidValueError(f"{place} is not JSON: {error}") from None
        if not isinstance(fields, dict):
            raise InvalidValueError(f"{place} is not a JSON object. Write one object a line.")
        if cells := _cells(map(_column, fields), fields.values()):
            rows[place] = cells
    return rows


def _below_header(
    name: str, grids: Iterable[_Grid], required: Collection[str], first: int = 1
) -> Rows:
    for grid in grids:
        if (start := _header_row(grid, required)) is not None:
            header = [_column(cell) for cell in grid[start]]
            numbered = enumerate(grid[start + 1 :], start + 1 + first)
            return _rows(name, header, {f"{name}, row {n}": row for n, row in numbered})
    raise _no_header(name, required)


def _header_row(grid: _Grid, required: Collection[str]) -> int | None:
    rows = enumerate(grid[:_TOP])
    return next((n for n, row in rows if set(required) <= set(map(_column, row))), None)


def _no_header(name: str, required: Collection[str]) -> InvalidValueError:
    return InvalidValueError(f"{name} has no header with the columns: {', '.join(required)}.")


def _rows(name: str, header: list[str], lines: dict[str, Sequence[Any]]) -> Rows:
    if twice := [column for column in header if column and header.count(column) > 1]:
        raise InvalidValueError(f"{name} has two columns called {twice[0]!r}. Rename one.")
    rows = {}
    for place, line in lines.items():
        if not all(map(_is_empty, line[len(header) :])):
            raise InvalidValueError(
                f"{place} has {len(line)} cells, and the header has {len(header)}. "
                "Put quotes around text that holds the separator."
            )
        cells = _cells(header, line)
        if any(_column(value) != column for column, value in cells.items()):
            rows[place] = cells
    return rows


def _cells(header: Iterable[str], line: Iterable[Any]) -> dict[str, Any]:
    return {
        column: _tidy(cell)
        for column, cell in zip(header, line, strict=False)
        if column and not _is_empty(cell)
    }


def _tidy(cell: Any) -> Any:
    """pandas makes 412 into 412.0 when its column has a gap."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell.strip() if isinstance(cell, str) else cell


def _is_empty(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True


def _column(cell: object) -> str:
    return re.sub(r"[\s-]+", "_", str(cell)[:100].strip().lower())
