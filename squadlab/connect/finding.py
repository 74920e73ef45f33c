"""One line of a check-up."""

from typing import Literal, NamedTuple, Self

Status = Literal["ok", "missing", "unknown", "problem"]


class Finding(NamedTuple):
    area: str
    name: str
    status: Status
    """What is `missing` can be done without. A `problem` stops runs."""
    detail: str = ""
    fix: str = ""

    @classmethod
    def of(cls, area: str, name: str, present: object, fix: str, detail: str = "") -> Self:
        return cls(area, name, "ok", detail) if present else cls(area, name, "missing", "", fix)
