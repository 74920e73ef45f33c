"""The frozen model that all of squadlab's values derive from."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from squadlab.errors import InvalidValueError


def explain(error: ValidationError) -> str:
    """Pydantic's findings as one line: where, and what is wrong. Inputs may be keys: not shown."""
    problems = []
    for found in error.errors(include_url=False):
        message = found["msg"].removeprefix("Value error, ")
        place = ".".join(str(part) for part in found["loc"])
        problems.append(f"{place}: {message}" if place else message)
    return "; ".join(dict.fromkeys(problems))


class Record(BaseModel):
    """Frozen data that squadlab itself makes."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True
    )


class Value(Record):
    """Frozen data that users make, so a mistake is reported in plain words."""

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            subject = "" if isinstance(self, Arguments) else f"{type(self).__name__}: "
            raise InvalidValueError(subject + explain(error)) from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return type(self)(**(dict(self) | changes))


class Arguments(Value):
    """Made from a call's arguments. Errors leave out its name, which the caller has never seen."""
