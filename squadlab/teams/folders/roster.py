"""Who is on the team, according to team.md."""

import re
from typing import Literal, NamedTuple

from squadlab.teams.folders.markdown import Row, Table, plain, tables
from squadlab.teams.folders.names import folder_name, loosely, unique_folder_name
from squadlab.teams.folders.state import StateFolder

TEAM = "team.md"
NAME_COLUMNS = ("name", "agent", "member", "agent name", "cast name", "character", "codename")
ROLE_COLUMNS = ("role", "title", "roles", "specialty", "function")
_SCOPE_COLUMNS = ("scope", "focus", "expertise", "skills", "responsibilities", "domain", "owns")

_ROSTER = re.compile(r"member|roster|agents|team|squad|crew|cast")
_GONE = re.compile(r"\b(alumni|retired|former|inactive|removed|archived|departed)\b")
_HUMAN = re.compile(r"\bhumans?\b(?![- ](?:interface|factors|computer|resources|in\b))|stakeholder")
_DECORATION = re.compile(r"^(?:[^\x00-\x7f\w]|\u2139|\s)+|(?:[^\x00-\x7f\w]|\s)+$")

_DASHES = "-—\u2013"

Kind = Literal["agent", "coordinator", "human", "copilot", "retired"]


class Member(NamedTuple):
    """One row of the roster. Only an agent, or the coordinator as lead, takes part in a run."""

    name: str
    title: str
    kind: Kind = "agent"
    folder: str = ""
    """Its folder under `agents/`."""
    scope: str = ""
    row: Row | None = None


def undecorated(cell: str) -> str:
    """A cell's words, without emoji around them."""
    return _DECORATION.sub("", plain(cell))


def member_tables(text: str) -> list[Table]:
    """The tables that list people. One under another heading counts only if none is the roster."""
    named = [t for t in tables(text) if not set(NAME_COLUMNS).isdisjoint(t.columns)]
    people = [t for t in named if not {*ROLE_COLUMNS, "charter"}.isdisjoint(t.columns)]
    if not any(map(is_roster, people)):
        return people or [t for t in named if any("members" in h for h in t.headings)]
    return [t for t in people if is_roster(t) or _section_kind(t) != "agent"]


def is_roster(table: Table) -> bool:
    listed = "charter" in table.columns or any(map(_ROSTER.search, table.headings))
    return listed and _section_kind(table) == "agent"


def read_roster(state: StateFolder, text: str | None = None) -> list[Member]:
    """Everyone listed, each once. With no agent in any table, whoever has a charter."""
    folders = state.names_in("agents")
    members: dict[tuple[str, Kind], Member] = {}
    for table in member_tables(state.text(TEAM) if text is None else text):
        for row in table.rows:
            member = _member(row, _section_kind(table), folders)
            if member.name.strip(_DASHES) and not re.search(r"^\{.*\}$", member.name):
                members.setdefault((member.name.casefold(), member.kind), member)
    listed = list(members.values())
    if not any(member.kind == "agent" for member in listed):
        known = {member.folder for member in listed}
        listed += filter(None, (_chartered(state, name) for name in folders if name not in known))
    return _apart(listed)


def _section_kind(table: Table) -> Kind:
    heading = " ".join(table.headings)
    if _GONE.search(heading):
        return "retired"
    if _HUMAN.search(heading):
        return "human"
    if re.search(r"coding agent\b|@copilot", heading):
        return "copilot"
    return "coordinator" if re.search(r"coordinator(?!.*(member|agents))", heading) else "agent"


def _member(row: Row, section: Kind, folders: list[str]) -> Member:
    written = row.get(*NAME_COLUMNS)
    name, title = undecorated(written) or plain(written), undecorated(row.get(*ROLE_COLUMNS))
    pointed = _pointed_folder(row)
    spellings = (loosely(name), loosely(name.partition("(")[0]))
    alike = (f for f in folders if loosely(f) in spellings and not f.startswith("_"))
    usual = folder_name(name)
    folder = pointed or (usual if usual in folders else next(alike, usual))
    folder = next((f for f in folders if f.casefold() == folder.casefold()), folder)
    scope = plain(row.get(*_SCOPE_COLUMNS)).strip(_DASHES)
    return Member(name, title.strip(_DASHES), _kind(row, name) or section, folder, scope, row)


def _pointed_folder(row: Row) -> str | None:
    cells = " ".join([row.get("charter"), row.get(*NAME_COLUMNS), row.get("file", "path")])
    found = re.search(r"agents[/\\](?!\.|_alumni)([^/\\\s`()\[\]\0]{1,200})[/\\]", cells)
    return found[1] if found else None


def _kind(row: Row, name: str) -> Kind | None:
    written, status = row.get(*NAME_COLUMNS), plain(row.get("status", "badge", "type")).lower()
    if written.startswith("~~") or _GONE.search(status) or "_alumni" in row.get("charter"):
        return "retired"
    if loosely(name) in ("copilot", "githubcopilot") or "coding agent" in status:
        return "copilot"
    if _HUMAN.search(status):
        return "human"
    # Squad also uses this badge for an agent whose role has none of its own.
    hinted = status == "👤" or re.search(r"(?i)(^\W*|\()human\b(?! [a-z]+ [a-z])", row.get("role"))
    return "human" if (hinted or "(human" in name.lower()) and not _pointed_folder(row) else None


def _chartered(state: StateFolder, folder: str) -> Member | None:
    charter = state.text(f"agents/{folder}/charter.md")
    if not charter or folder.startswith(("_", ".")):
        return None
    heading = re.search(r"(?m)^# (.+?)(?: [—\u2013-]+ (.+))?$", charter)
    role = re.search(r"(?mi)^\W*role\W*:\W*(.+)", charter)
    name = undecorated(heading[1]) if heading and loosely(heading[1]) == loosely(folder) else folder
    title = role[1] if role else heading[2] if heading else ""
    return Member(name, undecorated(title or ""), folder=folder)


def _apart(members: list[Member]) -> list[Member]:
    """Two names never share a folder."""
    owners: dict[str, str] = {}
    return [
        member
        if member.kind != "agent"
        or owners.setdefault(member.folder.casefold(), member.name) == member.name
        else member._replace(folder=unique_folder_name(member.name))
        for member in members
    ]
