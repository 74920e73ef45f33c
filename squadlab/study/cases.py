"""A case: one piece of work, and the way to tell whether it was done."""

import difflib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from squadlab.connect.trackers.links import parse_links
from squadlab.errors import InvalidValueError
from squadlab.values.agent import Text
from squadlab.values.model import ModelSpec
from squadlab.values.value import Value
from squadlab.workspace.paths import relative

if TYPE_CHECKING:
    from squadlab.study.sheets import Rows, Sheet

Filled = Annotated[Text, Field(min_length=1)]
Content = bytes | str | Path

MAX_CASES = 100_000
_ID_COLUMNS = ("id", "case_id", "case")


def _by_path(files: object) -> object:
    """A spreadsheet's cell holds a JSON object, or paths with commas or semicolons between."""
    if isinstance(files, str) and files.lstrip().startswith(("{", "[")):
        files = json.loads(files)
    elif isinstance(files, str | Path):
        files = [name.strip() for name in re.split(r"[\n;,]", str(files)) if name.strip()]
    return {str(name): Path(name) for name in files} if isinstance(files, list | tuple) else files


Files = Annotated[dict[str, Content], BeforeValidator(_by_path)]


class Case(Value):
    """It is solved when all of its scorers agree: `hidden_check`, `expected`, `scorer`, `judge`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    objective: Filled
    id: Filled | None = None
    link: Filled | None = None
    """Its tickets, as `Squad.start` takes them. With one, the objective may be left out."""
    project: Path | None = None
    base: Filled | None = None
    """The project's commit to start from. Agents get its files, and no history."""
    files: Files = Field(default_factory=dict)
    """By their path in the project: text, bytes, or the `Path` of a file or folder to copy."""
    inputs: dict[str, Any] = Field(default_factory=dict)
    check: Filled | None = None
    """What the agents see and work towards. It scores nothing."""
    setup: Filled | None = None
    python: Path | None = None
    hidden_check: Filled | None = None
    """A command that exits with 0 on a solved case. Agents never see it."""
    hidden_files: Files = Field(default_factory=dict)
    """Like `files`, but only the hidden check gets them."""
    expected: Filled | None = None
    """The answer that the run's report must give."""
    scorer: Callable[..., Any] | None = None
    """Given the finished run, returns whether it solved the case."""
    judge: ModelSpec | Filled | None = None
    rubric: Filled | None = None
    """What the judge holds the work to, beyond the objective."""

    @model_validator(mode="before")
    @classmethod
    def _objective_from_link(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {"objective": f"Work on {fields['link']}"} | fields if fields.get("link") else fields

    @field_validator("files", "hidden_files")
    @classmethod
    def _inside_the_project(cls, files: dict[str, Content]) -> dict[str, Content]:
        inside = {relative(name): content for name, content in files.items()}
        if any(not name or ".git" in name.lower().split("/") for name in inside):
            raise ValueError("a file needs a name, and cannot be in .git")
        return inside

    @field_validator("expected", mode="before")
    @classmethod
    def _as_text(cls, expected: object) -> object:
        return None if expected is None else str(expected)


def read_cases(given: "Iterable[Case] | Sheet", defaults: Mapping[str, Any] = {}) -> list[Case]:
    """Cases with ids and absolute paths. `defaults` fill the fields that a case leaves out."""
    folder = Path(given).expanduser().parent if isinstance(given, str | os.PathLike) else Path()
    shared = _anchored(Case(objective="shared", **defaults), Path(), defaults.keys())
    cases = []
    for number, (place, fields) in enumerate(_rows(given).items(), 1):
        try:
            own = {name: value for name, value in fields.items() if value not in (None, {})}
            case = Case(**{"id": f"case-{number}", "project": shared.get("project")} | own)
            placed = _anchored(case, folder, own.keys())
            cases.append(_scorable(_linked(case.replace(**shared | placed))))
        except InvalidValueError as error:
            raise InvalidValueError(f"{place}: {str(error).removeprefix('Case: ')}") from None
    if not cases:
        raise InvalidValueError("There are no cases. Give at least one.")
    if twice := [name for name, count in Counter(c.id for c in cases).items() if count > 1]:
        raise InvalidValueError(f"Two cases have the id {twice[0]!r}. Give each its own.")
    return cases


def _rows(given: Any) -> dict[str, dict[str, Any]]:
    if isinstance(given, str | os.PathLike) or hasattr(given, "columns"):
        from squadlab.study.sheets import read_rows

        read = read_rows(given, ["objective"])
        _require_few_enough(len(read))
        fields = _fields_by_column(read)
        return {
            place: {fields[column]: cell for column, cell in row.items() if column in fields}
            for place, row in read.items()
        }
    rows = {}
    listed = given if isinstance(given, Iterable) and not isinstance(given, Case) else [given]
    for number, case in enumerate(listed, 1):
        _require_few_enough(number)
        if not isinstance(case, Case | Mapping):
            raise InvalidValueError(f"Case {number} is {case!r:.80}. Give sl.Case(objective=...).")
        rows[f"Case {dict(case).get('id') or number}"] = dict(case)
    return rows


def _require_few_enough(count: int) -> None:
    if count > MAX_CASES:
        raise InvalidValueError(f"A study has at most {MAX_CASES:,} cases. Give it a sample.")


def _fields_by_column(rows: "Rows") -> dict[str, str]:
    """Other columns, such as notes, are left alone, unless they look like a slip."""
    places = {column: place for place, row in reversed(rows.items()) for column in row}
    fields = {column: column for column in places if column in Case.model_fields}
    if ids := [column for column in _ID_COLUMNS if column in places]:
        fields[ids[0]] = "id"
    lacking = Case.model_fields.keys() - {*fields, "id", "scorer"}
    for column in sorted(places.keys() - fields.keys()):
        if meant := _misspelt(column, lacking):
            raise InvalidValueError(
                f"{places[column]}: unknown column {column!r}. Is it {meant!r}? "
                "If not, give it a name that is less alike."
            )
    return fields


def _misspelt(column: str, fields: Iterable[str]) -> str | None:
    """`chek` and `checks` are slips. `checked` and `check_by` are other words."""
    alike = difflib.get_close_matches(column, fields, cutoff=0.8)
    return next((f for f in alike if not column.startswith(f) or column == f"{f}s"), None)


def _anchored(case: Case, folder: Path, names: Iterable[str]) -> dict[str, Any]:
    """A relative path counts from the cases' file. A file to copy may also be in the project."""
    fields = {name: getattr(case, name) for name in names}
    if fields.get("project"):
        fields["project"] = (folder / fields["project"].expanduser()).resolve()
    roots = [root for root in (fields.get("project", case.project), folder) if root]
    for kind in fields.keys() & {"files", "hidden_files"}:
        fields[kind] = {
            name: _found(content, roots) if isinstance(content, Path) else content
            for name, content in fields[kind].items()
        }
    return fields


def _found(path: Path, roots: list[Path]) -> Path:
    places = [(root / path.expanduser()).resolve() for root in roots]
    for place in places:
        if place.exists():
            return place
    raise InvalidValueError(f"there is no file at {' or '.join(map(str, places))}.")


def _linked(case: Case) -> Case:
    """A trial's copy of the project has no origin to look a number up in."""
    if not case.link:
        return case
    return case.replace(link=" ".join(link.url for link in parse_links(case.link, case.project)))


def _scorable(case: Case) -> Case:
    if not (case.hidden_check or case.expected or case.scorer or case.judge):
        raise InvalidValueError(
            "it has no scorer. Give it hidden_check, expected, scorer or judge. "
            "`check` is what the agents see, so it scores nothing."
        )
    for field, needs in (
        ("hidden_files", "hidden_check"),
        ("base", "project"),
        ("rubric", "judge"),
    ):
        if getattr(case, field) and not getattr(case, needs):
            raise InvalidValueError(f"it has {field} but no {needs}. Add one.")
    return case
