"""Rows from a DataFrame, or from a CSV, Excel or JSON Lines file as people save it."""

import csv
import io
import json
import os
import re
import zipfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from squadlab.errors import InvalidValueError

Sheet = pd.DataFrame | str | os.PathLike[str]
Rows = dict[str, dict[str, Any]]
"""The cells that are not empty, by the place of their row: "cases.csv, row 3"."""

_Grid = Sequence[Sequence[Any]]


def read_rows(sheet: Sheet, required: Collection[str]) -> Rows:
    """Column names come in lower case with underscores. The header is where `required` are."""
    if isinstance(sheet, pd.DataFrame):
        flat = sheet.reset_index() if any(sheet.index.names) else sheet
        return _below_header("The frame", [[list(flat), *flat.to_numpy(object)]], required, 0)
    path = Path(sheet).expanduser()
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _below_header(path.name, _worksheets(path), required)
        text = path.read_bytes().decode("utf-8-sig")
        if path.suffix.lower() in (".jsonl", ".ndjson"):
            return _json_lines(path.name, text)
        return _below_header(path.name, (_split(text, sign) for sign in ",;\t|"), required)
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


def _split(text: str, delimiter: str) -> _Grid:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    return list(csv.reader(io.StringIO(text, newline=None), delimiter=delimiter))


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
        for start, row in enumerate(grid[:50]):
            if set(required) <= set(header := [_column(cell) for cell in row]):
                numbered = enumerate(grid[start + 1 :], start + 1 + first)
                return _rows(name, header, {f"{name}, row {n}": row for n, row in numbered})
    raise InvalidValueError(f"{name} has no header with the columns: {', '.join(required)}.")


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
        column: cell.strip() if isinstance(cell, str) else cell
        for column, cell in zip(header, line, strict=False)
        if column and not _is_empty(cell)
    }


def _is_empty(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True


def _column(cell: object) -> str:
    return re.sub(r"[\s-]+", "_", str(cell)[:100].strip().lower())
