"""Writing a team as a `.squad/` folder. Only what has changed is touched."""

from pathlib import Path

from squadlab.errors import InvalidValueError
from squadlab.teams.casting.store import Casting
from squadlab.teams.folders import models, routing, rows
from squadlab.teams.folders.copilot import write_copilot
from squadlab.teams.folders.extras import EXTRAS, Fields, extras_for, fields_of, with_extras
from squadlab.teams.folders.markdown import escaped
from squadlab.teams.folders.models import Reachable
from squadlab.teams.folders.reading import CONFIG, EFFORT_KEY, MODEL_KEY, as_written, locate, seated
from squadlab.teams.folders.roster import ROLE_COLUMNS, TEAM, Member, read_roster
from squadlab.teams.folders.state import VERSION, StateFolder, mapping
from squadlab.teams.folders.worktrees import merge_by_union
from squadlab.teams.memory import DECISIONS, NO_DECISIONS, Memory, titled
from squadlab.teams.workspaces import Location
from squadlab.values.role import role_of
from squadlab.values.team import Team


def write_team(team: Team, path: Location, reachable: Reachable | None = None) -> Path:
    """Write into a project's `.squad/`, which is made if need be, and return that folder.

    A team that `read_team` gave, unchanged, changes no byte. No file is ever deleted. Endpoints,
    keys, nodes and function tools are left out. `reachable` is as for `read_team`.
    """
    folder = locate(path)
    state = StateFolder(folder)
    with state.locked("team"):
        is_new = not state.file(TEAM)
        stored = with_extras(as_written(state, read_roster(state)), state.json(EXTRAS))
        wanted = _with_asked_models(fields_of(team), stored, reachable)
        if wanted == stored and not is_new:
            write_copilot(state, team.copilot)
            return folder
        roster = _edited_roster(state, wanted, stored)
        for member in seated(read_roster(state, roster)):
            _write_agent(state, member, wanted, stored)
        if is_new:
            _begin(state, team)
        state.write_text(TEAM, roster)
        write_copilot(state, team.copilot)
        written = as_written(state, read_roster(state))
        state.write_json(EXTRAS, extras_for(wanted, written, state.json(EXTRAS)))
        memory = Memory(folder).as_listed_now()
        for agent in team.agents:
            if agent.name not in stored.agents:
                memory.onboard(agent.name, agent.role, project=team.name)
        if wanted.agents.keys() != stored.agents.keys():
            Casting(folder).name(team.agents)
    return folder


def _with_asked_models(wanted: Fields, stored: Fields, reachable: Reachable | None) -> Fields:
    """A tier that only stood in for the folder's model does not replace it."""
    for name, fields in wanted.agents.items():
        asked = stored.agents.get(name, fields)["model"]
        if fields["model"] == models.usable(asked, reachable):
            fields["model"] = asked
    return wanted


def _edited_roster(state: StateFolder, wanted: Fields, stored: Fields) -> str:
    name = wanted.team["name"]
    text = rows.editable(state) or rows.first_page(name, wanted.team["description"])
    text = text if name == stored.team["name"] else rows.retitled(text, name)
    titles = {name: role_of(fields["role"]).title for name, fields in wanted.agents.items()}
    agents = [member for member in read_roster(state) if member.kind == "agent"]
    text = rows.with_members(text, [m for m in agents if not m.row], state.root.name)
    for member in read_roster(state, text):
        old, new = stored.agents.get(member.name), wanted.agents.get(member.name)
        if member.kind == "agent" and old and new and old["role"] != new["role"]:
            text = rows.with_cell(text, member, ROLE_COLUMNS, escaped(titles[member.name]))
    joining = {name: title for name, title in titles.items() if name not in stored.agents}
    text = _with_rows(state, text, joining)
    while gone := [
        m for m in read_roster(state, text) if m.kind == "agent" and m.row and m.name not in titles
    ]:
        text = rows.without(text, gone)
    # A coordinator that led needs a row, once a member's title would make that member the lead.
    listed = {member.name for member in seated(read_roster(state, text))}
    text = _with_rows(state, text, {n: titles[n] for n in titles if n not in listed | set(joining)})
    if odd := titles.keys() ^ {member.name for member in seated(read_roster(state, text))}:
        raise InvalidValueError(
            f"{TEAM} cannot list {', '.join(map(repr, sorted(odd)))} as an agent: Squad reads "
            "that name or role as something else. Rename it. Nothing was written."
        )
    return text


def _with_rows(state: StateFolder, text: str, titles: dict[str, str]) -> str:
    memory = Memory(state.root).as_listed_now()
    members = [
        Member(name, title, folder=memory.folder_of(name).removeprefix("agents/"))
        for name, title in titles.items()
    ]
    return rows.with_members(text, members, state.root.name)


def _write_agent(state: StateFolder, member: Member, wanted: Fields, stored: Fields) -> None:
    new, old = wanted.agents[member.name], stored.agents.get(member.name, {})
    charter, notes = routing.without_notes(new["instructions"])
    old_charter, old_notes = routing.without_notes(old.get("instructions", ""))
    file = f"agents/{member.folder}/charter.md"
    if charter != old_charter or not (old or state.file(file)):
        state.write_text(file, titled(member.name, role_of(new["role"]).title, charter))
    if notes and notes != old_notes and notes != state.text(routing.ROUTING).strip():
        state.write_text(routing.ROUTING, notes + "\n")
    for key, field in ((MODEL_KEY, "model"), (EFFORT_KEY, "effort")):
        if new[field] != old.get(field):
            _configure(state, key, member, new[field])


def _configure(state: StateFolder, key: str, member: Member, value: object) -> None:
    """Squad has no tiers and no escalation, so those go in squadlab's own file alone."""
    config = state.json(CONFIG)
    before = mapping(config.get(key))
    own = (member.folder.casefold(), member.name.casefold())
    after = {name: kept for name, kept in before.items() if name.casefold() not in own}
    if isinstance(value, str) and value not in models.TIERS:
        after[member.folder] = value
    if after != before:
        state.write_json(CONFIG, {"version": VERSION} | config | {key: after})


def _begin(state: StateFolder, team: Team) -> None:
    first = {routing.ROUTING: routing.routing_table(team.members), DECISIONS: NO_DECISIONS}
    for name, text in first.items():
        if not state.file(name):
            state.write_text(name, text)
    merge_by_union(state.root)
