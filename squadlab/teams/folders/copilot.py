"""@copilot in team.md: its row, its auto-assign switch and its capability profile."""

import re

from squadlab.teams.folders import rows
from squadlab.teams.folders.markdown import escaped, plain, tables, visible
from squadlab.teams.folders.roster import TEAM, Member, read_roster
from squadlab.teams.folders.state import StateFolder
from squadlab.values.copilot import Copilot, mentions

_LEVELS = {
    "good_fit": "🟢 Good fit",
    "needs_review": "🟡 Needs review",
    "not_suitable": "🔴 Not suitable",
}
_SWITCH = re.compile(r"(?i)<!--\s*copilot-auto-assign:\s*(\w+)\s*-->")
_SECTION = re.compile(r"(?ims)^## +coding agent\b.*?(?=^##? |\Z)")
_ROW = """| Name | Role | Charter | Status |
|------|------|---------|--------|
| @copilot | Coding Agent | — | 🤖 Coding Agent |"""


def read_copilot(state: StateFolder) -> Copilot | None:
    text = state.text(TEAM)
    if not _listed(state, text):
        return None
    switch = _SWITCH.search(text)
    levels = {field: found for field in _LEVELS if (found := _level(text, field)) is not None}
    return Copilot(auto_assign=bool(switch and switch[1].lower() == "true"), **levels)


def write_copilot(state: StateFolder, wanted: Copilot | None) -> None:
    """A profile that has not changed keeps its wording."""
    text, stored = state.text(TEAM), read_copilot(state)
    if wanted == stored:
        return
    text = rows.editable(state)
    if wanted and stored and wanted == stored.replace(auto_assign=wanted.auto_assign):
        text, found = _SWITCH.subn(_switch(wanted), text)
        text = text if found else f"{text.rstrip()}\n\n{_switch(wanted)}\n"
    else:
        text = _SWITCH.sub("", _SECTION.sub("", text))
        text = rows.without(text, listed) if (listed := _listed(state, text)) else text
        text = f"{text.rstrip()}\n\n{_section(wanted)}\n" if wanted else f"{text.rstrip()}\n"
    state.write_text(TEAM, text)


def _listed(state: StateFolder, text: str) -> list[Member]:
    return [member for member in read_roster(state, text) if member.kind == "copilot"]


def _level(text: str, field: str) -> tuple[str, ...] | None:
    """Words after the label count as they are. Of sentences in a list or table, known words do."""
    label = field.replace("_", " ")
    blocks = re.findall(
        rf"(?im)^[^\w|\n]*{label}\b[^:\n]*:?(.*)((?:\n+ *[-*+] .*)*)", visible(text)
    )
    cells = [list(row.cells.values()) for table in tables(text) for row in table.rows]
    sentences = [row[0] for row in cells if any(label in cell.lower() for cell in row[1:])]
    if not blocks and not sentences:
        return None
    inline, bullets = blocks[-1] if blocks else ("", "")
    sentences += (line.lstrip(" -*+") for line in bullets.split("\n"))
    usual = Copilot.model_fields[field].default
    known = [word for word in usual if mentions(" ".join(sentences), [word])]
    phrases = map(plain, (*inline.split(","), *known, *sentences))
    return tuple(dict.fromkeys(filter(None, phrases)))


def _switch(copilot: Copilot) -> str:
    return f"<!-- copilot-auto-assign: {str(copilot.auto_assign).lower()} -->"


def _section(copilot: Copilot) -> str:
    levels = (
        f"**{label}:** {', '.join(map(escaped, getattr(copilot, field)))}".strip()
        for field, label in _LEVELS.items()
    )
    return "\n\n".join(["## Coding Agent", _switch(copilot), _ROW, "### Capabilities", *levels])
