"""The frame of trials: one row for each routing, case and repeat."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from squadlab.errors import InvalidValueError
from squadlab.study.sheets import Sheet, read_rows

COLUMNS = {
    "routing": "string",
    "case": "string",
    "repeat": "int64",
    "solved": "boolean",
    "cost": "float64",
    "seconds": "float64",
    "passed": "boolean",
    "fallback": "boolean",
    "error": "string",
    "run": "string",
}
REQUIRED = ("routing", "case", "solved", "cost")

_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0"), False
)
_AMOUNTS = ("cost", "seconds")
_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)\d+,\d+(e-\d+)?", re.IGNORECASE)
"""1,133 could be either, so the sheet's other amounts decide."""
_MISSING = ("na", "n/a", "nan", "null", "none", "<na>")


def trials_frame(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=list(COLUMNS), dtype=object)
    frame["repeat"] = frame.groupby(["routing", "case"]).cumcount() + 1
    return frame.astype(COLUMNS)


def read_trials(sheet: Sheet) -> pd.DataFrame:
    rows = read_rows(sheet, REQUIRED)
    if not rows:
        raise InvalidValueError("There are no trials: give a row for each routing and case.")
    amounts = (str(cells.get(name)) for cells in rows.values() for name in _AMOUNTS)
    comma = any(_DECIMAL_COMMA.fullmatch(amount.strip("$ ")) for amount in amounts)
    return trials_frame(_trial(place, cells, comma) for place, cells in rows.items())


def by_case(trials: pd.DataFrame, column: str) -> pd.DataFrame:
    """Routings by cases: the mean over the repeats that were scored."""
    values = trials[column].astype(float).where(trials["solved"].notna())
    table = values.groupby([trials["routing"], trials["case"]]).mean().unstack()
    return table.reindex(trials["routing"].unique())


def _trial(place: str, cells: Mapping[str, Any], decimal_comma: bool) -> dict[str, Any]:
    trial = {
        name: str(cells[name]) for name in ("routing", "case", "error", "run") if name in cells
    }
    if missing := {"routing", "case"} - trial.keys():
        raise InvalidValueError(f"{place} has no {min(missing)}. Fill it in or remove the row.")
    read = {}
    for name, (parse, expected) in _PARSERS.items():
        if name in cells and (text := str(cells[name]).lower()) not in _MISSING:
            try:
                read[name] = parse(text.replace(",", ".") if decimal_comma else text)
            except (KeyError, ValueError):
                raise InvalidValueError(
                    f"{place}: {name} is {cells[name]!r}. Expected {expected}."
                ) from None
    return trial | read


def _amount(text: str) -> float:
    if not 0 <= (amount := float(text.strip("$ "))) < np.inf:
        raise ValueError(text)
    return amount


_PARSERS: dict[str, tuple[Callable[[str], object], str]] = {
    **dict.fromkeys(("solved", "passed", "fallback"), (_FLAGS.__getitem__, "true or false")),
    **dict.fromkeys(_AMOUNTS, (_amount, "a number from 0 up, written like 1234.5")),
}
