"""Giving the members of a `.squad/` folder new names. Their folders and memory stay theirs."""

import re
from collections.abc import Callable, Mapping, Sequence

from squadlab.errors import InvalidValueError
from squadlab.teams.casting.store import Casting
from squadlab.teams.folders import rows
from squadlab.teams.folders.extras import EXTRAS, Fields, extras_for, with_extras
from squadlab.teams.folders.reading import as_written, charter_of, locate, read_team, seated
from squadlab.teams.folders.roster import TEAM, read_roster
from squadlab.teams.folders.routing import ROUTING
from squadlab.teams.folders.state import StateFolder
from squadlab.teams.workspaces import Location
from squadlab.values.agent import Agent
from squadlab.values.team import Team

SUPPORT = ("scribe", "ralph", "rai", "fact checker")


def recast_folder(
    path: Location, change: Callable[[Casting, Sequence[Agent], set[str]], Sequence[Agent]]
) -> dict[str, str]:
    """Apply `Casting.recast` or `Casting.restore` to a folder's team. Returns old: new names.

    Squad never casts its support agents or its coordinator, so `change` is told to keep them.
    """
    opened = read_team(path)
    state = StateFolder(opened.folder)
    rows.editable(state)
    listed = {member.name for member in read_roster(state) if member.kind == "agent"}
    before = opened.team.agents
    keep = {a.name for a in before if a.name not in listed or a.name.lower() in SUPPORT}
    after = change(Casting(opened.folder), before, keep)
    names = {a.name: b.name for a, b in zip(before, after, strict=True) if a.name != b.name}
    rename_members(opened.folder, names)
    return names


def make_way(team: Team, path: Location, overwrite: bool) -> None:
    """Before `team` is written: carry over whoever was renamed, and protect another team."""
    folder = locate(path)
    if not any(member.kind == "agent" for member in read_roster(StateFolder(folder))):
        return
    there = read_team(path).team
    if team.name == there.name or team.folder == str(folder):
        if names := team.renames_since(there):
            recast_folder(path, lambda casting, agents, _: casting.rename(agents, names))
    elif not overwrite and {a.name for a in there.agents} - {a.name for a in team.agents}:
        raise InvalidValueError(
            f"{folder} holds another team, {there.name!r}. To replace it, pass overwrite=True."
        )


def rename_members(path: Location, names: Mapping[str, str]) -> None:
    """Change names, old to new, in the roster, the charters and the routing notes."""
    state = StateFolder(locate(path))
    with state.locked("team"):
        roster = read_roster(state)
        before = with_extras(as_written(state, roster), state.json(EXTRAS))
        text = rows.with_new_names(state, rows.editable(state), names)
        # A name such as "Lead" or "test" is also a word, which prose must keep.
        words = {word for member in roster for word in member.title.split()}
        proper = {old: new for old, new in names.items() if old not in words and not old.islower()}
        for member in seated(roster):
            if (changed := _renamed(charter := charter_of(state, member), proper)) != charter:
                state.write_text(f"agents/{member.folder}/charter.md", changed + "\n")
        if (changed := _renamed(notes := state.text(ROUTING), proper)) != notes:
            state.write_text(ROUTING, changed)
        state.write_text(TEAM, text)
        agents = {
            names.get(name, name): own
            | {f: _renamed(own[f], proper) for f in ("job", "instructions")}
            for name, own in before.agents.items()
        }
        written = as_written(state, read_roster(state))
        state.write_json(
            EXTRAS, extras_for(Fields(before.team, agents), written, state.json(EXTRAS))
        )


def _renamed(text: str, names: Mapping[str, str]) -> str:
    if not names:
        return text
    anyone = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<![\w/.-])(?:{anyone})(?![\w/-]|\.\w)", lambda found: names[found[0]], text)
