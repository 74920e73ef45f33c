"""Chooses among the stored runs."""

import os
import warnings
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, get_args

from squadlab.errors import InvalidValueError
from squadlab.journal.outcome import some
from squadlab.journal.state import Status
from squadlab.values.team import Team

if TYPE_CHECKING:
    from pandas import DataFrame

Moment = str | date | timedelta


class Filters(TypedDict, total=False):
    since: Moment | None
    until: Moment | None
    squad: str | Team | Iterable[str | Team] | None
    project: str | Path | Iterable[str | Path] | None
    status: str | Iterable[str] | None


def matching(runs: "DataFrame", filters: Filters) -> "DataFrame":
    if isinstance(squad := filters.get("squad"), str):
        _warn_if_unknown(squad, sorted(runs["squad"].dropna().unique()))
    for name, wanted in filters.items():
        if name not in Filters.__annotations__:
            known = ", ".join(Filters.__annotations__)
            raise InvalidValueError(f"There is no filter {name!r}. Filters: {known}")
        if wanted is None:
            continue
        if name in ("since", "until"):
            later = runs["started"] >= _moment(name, wanted)
            runs = runs[later if name == "since" else ~later]
        else:
            runs = runs[runs[name].isin(_values(name, wanted))]
    return runs


def _warn_if_unknown(squad: str, known: list[str]) -> None:
    if known and squad not in known:
        warnings.warn(f"No run is by {squad!r}. Squads with runs: {some(known, 20)}", stacklevel=4)


def _moment(name: str, given: object) -> datetime:
    if isinstance(given, timedelta):
        return datetime.now(UTC) - given
    try:
        moment = datetime.fromisoformat(str(given))
    except ValueError:
        raise InvalidValueError(
            f'{name}={given!r} is not a time. Give "2026-12-31", a datetime or a timedelta.'
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _values(name: str, given: Any) -> list[str]:
    values: Any = [given] if isinstance(given, str | os.PathLike | Team) else given
    if name == "project":
        return [str(Path(value).expanduser().resolve()) for value in values]
    names = [getattr(value, "name", value) for value in values]
    if name == "status" and (unknown := set(names) - set(get_args(Status))):
        known = ", ".join(get_args(Status))
        raise InvalidValueError(f"There is no status {unknown.pop()!r}. Statuses: {known}")
    return names
