"""From rows to a frame with the declared dtypes, by way of a plain form that is easy to store."""

from collections.abc import Sequence

import pandas as pd

from squadlab.frames.tables import NUMBER, OBJECT, TEXT, TIME, Row, Table


def plain(table: Table, rows: Sequence[Row]) -> pd.DataFrame:
    """Counts, flags and times are all floats here, and NaN where they are missing."""
    columns = {
        name: pd.Series([row[n] for row in rows], dtype=kind if kind in (TEXT, OBJECT) else NUMBER)
        for n, (name, kind) in enumerate(table.columns.items())
    }
    return pd.DataFrame(columns)


def typed(table: Table, frame: pd.DataFrame) -> pd.DataFrame:
    times = {
        name: pd.to_datetime((frame[name].to_numpy() * 1e6).round().astype("M8[us]"), utc=True)
        for name, kind in table.columns.items()
        if kind == TIME
    }
    return frame.assign(**times).astype(table.columns)
