"""What is stored of a trial, so that no study pays for it twice."""

import json
from pathlib import Path

from squadlab.errors import JournalError
from squadlab.home import private_folder
from squadlab.teams.documents import write_text
from squadlab.values.value import Record

FORMAT = 1


class Entry(Record):
    """One trial. Amounts are US dollars."""

    run: str | None = None
    run_cost: float = 0.0
    earlier_cost: float = 0.0
    """Of its earlier runs, which ended in errors."""
    judging_cost: float = 0.0
    held: float = 0.0
    """What workers were allowed to spend, and have not accounted for."""
    restart: bool = False
    """The run is of no more use."""
    scored_by: str | None = None
    solved: bool | None = None
    passed: bool | None = None
    fallback: bool = False
    seconds: float | None = None
    error: str | None = None

    @property
    def cost(self) -> float:
        return self.run_cost + self.earlier_cost

    @property
    def spent(self) -> float:
        return self.cost + self.judging_cost + self.held

    def but(self, **changes: object) -> "Entry":
        return self.model_copy(update=changes)


def path_of(key: str) -> Path:
    return private_folder("trials") / f"{key}.json"


def load(key: str) -> Entry:
    path = path_of(key)
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields.pop("format")) != FORMAT:
            raise JournalError(
                f"{path} has format {version}, and this squadlab reads {FORMAT}: upgrade it."
            )
        return Entry(**fields)
    except FileNotFoundError:
        return Entry()
    except (OSError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise JournalError(f"Cannot read {path} ({error}). Delete it to run it again.") from None


def save(key: str, entry: Entry) -> None:
    write_text(path_of(key), json.dumps({"format": FORMAT} | entry.model_dump()))
