"""Editing team.md line by line, so that every other line stays as it is."""

import re
from collections.abc import Mapping, Sequence

from squadlab.errors import InvalidValueError
from squadlab.teams.folders.markdown import escaped, join_row, split_row
from squadlab.teams.folders.roster import (
    NAME_COLUMNS,
    ROLE_COLUMNS,
    TEAM,
    Member,
    is_roster,
    member_tables,
    read_roster,
)
from squadlab.teams.folders.state import StateFolder

_COORDINATOR = (
    "## Coordinator\n\n| Name | Role | Notes |\n|---|---|---|\n"
    "| Squad | Coordinator | Gives out the work. |\n"
)
_MEMBERS = "## Members\n\n| Name | Role | Charter | Status |\n|---|---|---|---|\n"


def editable(state: StateFolder) -> str:
    try:
        return re.sub(r"\r\n?", "\n", state.content(TEAM).decode())
    except UnicodeDecodeError:
        raise InvalidValueError(
            f"{state.root / TEAM} is not UTF-8, so an edit would damage it. Save it as UTF-8."
        ) from None


def first_page(name: str, description: str) -> str:
    quote = f"> {escaped(description)}\n\n" if description else ""
    return f"# {escaped(name)}\n\n{quote}{_COORDINATOR}"


def retitled(text: str, name: str) -> str:
    return re.sub(r"(?m)^(\ufeff?# ).*", lambda found: found[1] + escaped(name), text, count=1)


def with_cell(text: str, member: Member, columns: Sequence[str], cell: str) -> str:
    lines = text.split("\n")
    if (row := member.row) and (column := next((c for c in columns if c in row.cells), None)):
        cells = split_row(lines[row.line])
        cells[list(row.cells).index(column)] = cell
        lines[row.line] = join_row(cells)
    return "\n".join(lines)


def with_new_names(state: StateFolder, text: str, names: Mapping[str, str]) -> str:
    """A renamed member's row points to its folder, which its name no longer gives away."""
    unlisted = [m for m in read_roster(state) if m.kind == "agent" and not m.row]
    text = with_members(text, unlisted, state.root.name)
    for member in read_roster(state, text):
        if member.kind in ("agent", "coordinator") and member.name in names:
            name = escaped(names[member.name])
            if member.row and not any("agents/" in cell for cell in member.row.cells.values()):
                name = f"[{name}](agents/{member.folder}/charter.md)"
            text = with_cell(text, member, NAME_COLUMNS, name)
    return text


def without(text: str, members: Sequence[Member]) -> str:
    gone = {member.row.line for member in members if member.row}
    return "\n".join(line for n, line in enumerate(text.split("\n")) if n not in gone)


def with_members(text: str, members: Sequence[Member], folder: str) -> str:
    """New rows at the end of the roster, in its own columns."""
    if not members:
        return text
    table = next(filter(is_roster, member_tables(text)), None)
    if table is None:
        return with_members(f"{text.rstrip()}\n\n{_MEMBERS}", members, folder)
    cells = [_cells(member, folder) for member in members]
    rows = [join_row([own.get(column, "—") for column in table.columns]) for own in cells]
    lines = text.split("\n")
    return "\n".join([*lines[: table.end + 1], *rows, *lines[table.end + 1 :]])


def _cells(member: Member, folder: str) -> Mapping[str, str]:
    return {
        **dict.fromkeys(NAME_COLUMNS, escaped(member.name)),
        **dict.fromkeys(ROLE_COLUMNS, escaped(member.title)),
        "charter": f"`{folder}/agents/{member.folder}/charter.md`",
        "status": "✅ Active",
    }
