"""What is stored of a trial, so that no study pays for it twice."""

import json
from pathlib import Path

from squadlab.errors import JournalError
from squadlab.files import write_text
from squadlab.home import private_folder
from squadlab.journal.state import RunState
from squadlab.values.value import Record

FORMAT = 1


class Entry(Record):
    """One trial. Amounts are US dollars."""

    run: str | None = None
    run_cost: float = 0.0
    """As the budget counts: a call whose usage never came costs all that it reserved."""
    unreported: float = 0.0
    """The part of that which was only reserved."""
    cost_known: bool = True
    """Whether every call that was answered came with its usage."""
    earlier_cost: float = 0.0
    """Of its earlier runs, which ended in errors."""
    other_cost: float = 0.0
    """What counts for the budget alone: judging, and what earlier runs only reserved."""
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
        """The routing's cost, which a call that broke off does not inflate."""
        return self.run_cost - self.unreported + self.earlier_cost

    @property
    def spent(self) -> float:
        return self.run_cost + self.earlier_cost + self.other_cost + self.held

    def charged_for(self, state: RunState) -> "Entry":
        unknown = [call for call in state.calls if call.cost is None]
        unreported = sum(call.reserved_cost or 0.0 for call in unknown)
        return self.but(
            run_cost=sum(call.cost or 0.0 for call in state.calls) + unreported,
            unreported=unreported,
            cost_known=all(call.error or call.ended is None for call in unknown),
        )

    def afresh(self) -> "Entry":
        """With no run, and all that has been spent so far."""
        return Entry(
            earlier_cost=self.cost, other_cost=self.other_cost + self.unreported, held=self.held
        )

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
