"""Opening a `.squad/` folder. It only reads text: nothing in the folder is run or trusted."""

import re
from pathlib import Path
from typing import NamedTuple, get_args

from squadlab.errors import InvalidValueError
from squadlab.teams.folders import models, routing
from squadlab.teams.folders.copilot import read_copilot
from squadlab.teams.folders.extras import EXTRAS, TEAM_FIELDS, Fields, agent_fields, with_extras
from squadlab.teams.folders.markdown import plain, visible
from squadlab.teams.folders.models import Reachable
from squadlab.teams.folders.roster import TEAM, Member, read_roster, undecorated
from squadlab.teams.folders.state import FOLDER_NAMES, Json, StateFolder, mapping
from squadlab.teams.folders.titles import MONITOR, lead_of, role_for
from squadlab.teams.workspaces import Location
from squadlab.values.agent import Agent
from squadlab.values.model import Effort, Escalate
from squadlab.values.role import READ
from squadlab.values.team import Team

CONFIG = "config.json"
MODEL_KEY, EFFORT_KEY = "agentModelOverrides", "agentReasoningEffortOverrides"
_GENERIC_TITLE = re.compile(r"(?i)((the|ai|squad|team|roster|members) ?)+")


class Opened(NamedTuple):
    team: Team
    """For `Squad(**dict(opened.team))`."""
    folder: Path
    """The `.squad/` folder itself, for `Memory` and `Casting`."""
    others: tuple[Member, ...]
    """Listed, but not agents: humans, @copilot, the retired and the coordinator."""
    notes: tuple[str, ...]
    """Where the team differs from what the folder says. Show them to the user."""


def read_team(path: Location, reachable: Reachable | None = None) -> Opened:
    """The team of a project, or of its `.squad/` or `.ai-team/` folder.

    Args:
        reachable: Says whether this user can call a model id such as `claude-sonnet-4.5`, as
            `catalog.validate(catalog.named(id))` does. An id that it refuses becomes its tier,
            and so does every id without it. Give `write_team` the same function.
    """
    folder = locate(path)
    state = StateFolder(folder)
    if not state.file(TEAM):
        raise InvalidValueError(
            f"{path} holds no team: there is no {folder / TEAM}, or it is a link out of its "
            "folder. Give a project that has a .squad or .ai-team folder."
        )
    roster = read_roster(state)
    written = as_written(state, roster)
    if not written.agents:
        raise InvalidValueError(
            f"{folder / TEAM} lists no agents. It needs a table with the columns Name and Role "
            "under '## Members', saved as UTF-8."
        )
    fields = with_extras(written, state.json(EXTRAS))
    try:
        agents = [_agent(name, own, reachable) for name, own in fields.agents.items()]
        team = Team(**fields.team, agents=agents, copilot=read_copilot(state))
    except InvalidValueError as error:
        raise InvalidValueError(f"Cannot open {folder}: {error}. See {TEAM}, {EXTRAS}.") from None
    others = tuple(member for member in roster if member.name not in fields.agents)
    return Opened(team, folder, others, tuple(_notes(state, roster, fields, team)))


def locate(path: Location) -> Path:
    """Where a project's team is, or would be. `teamRoot` in config.json is never followed."""
    given = Path(path).expanduser().absolute()
    given = given.parent if given.name == TEAM else given
    if given.name in FOLDER_NAMES:
        return given
    places = [*(given / name for name in FOLDER_NAMES), given]
    found = (p for p in places if (p / TEAM).exists() and (p != given or (p / "agents").is_dir()))
    return next(found, places[0])


def seated(roster: list[Member]) -> list[Member]:
    """The agents in their order, after the coordinator if that is the lead."""
    agents = [member for member in roster if member.kind == "agent"]
    lead = lead_of(roster)
    return agents if not agents or lead in agents else [lead, *agents]


def as_written(state: StateFolder, roster: list[Member]) -> Fields:
    """What Squad's own files say."""
    config, notes, lead = state.json(CONFIG), state.text(routing.ROUTING), lead_of(roster)
    work = routing.work_by_assignee(notes)
    defaults = agent_fields(Agent(role="developer", memory=True))
    agents = {}
    for member in seated(roster):
        charter = charter_of(state, member)
        role = "lead" if member == lead else role_for(member)
        asked = (
            _configured(config, MODEL_KEY, member),
            config.get("defaultModel"),
            models.asked_for(charter),
            member.row.get("model") if member.row else None,
        )
        effort = _configured(config, EFFORT_KEY, member) or config.get("defaultReasoningEffort")
        effort = str(effort or models.preference(charter, "reasoning effort")).lower()
        agents[member.name] = defaults | {
            "role": role,
            "job": routing.job_of(member.name, member.title or role, member.scope, work),
            "instructions": routing.with_notes(charter, notes) if member == lead else charter,
            "model": next(filter(None, map(models.model_id, asked)), None),
            "effort": next((known for known in get_args(Effort) if effort.startswith(known)), None),
            "tools": list(READ) if role == MONITOR else None,
        }
    own = {field: Team.model_fields[field].default for field in TEAM_FIELDS}
    return Fields(own | _heading(state), agents)


def charter_of(state: StateFolder, member: Member) -> str:
    """A move from `.ai-team/` to `.squad/` may have left a charter behind."""
    name, older = f"agents/{member.folder}/charter.md", state.root.with_name(".ai-team")
    if not state.file(name) and not older.is_symlink():
        state = StateFolder(older)
    return state.text(name).strip()


def _configured(config: Json, key: str, member: Member) -> object:
    by_agent = {name.casefold(): value for name, value in mapping(config.get(key)).items()}
    return by_agent.get(member.folder.casefold()) or by_agent.get(member.name.casefold())


def _heading(state: StateFolder) -> Json:
    text = visible(state.text(TEAM))
    opening = text.partition("\n## ")[0]
    title = re.search(r"(?m)^# (.*)", opening)
    project = re.search(r"(?im)^\W*project\**:\**(.+)", text)
    parts = [p for found in (title, project) if found for p in re.split(r" [—\u2013-] ", found[1])]
    names = (name for name in map(undecorated, parts) if not _GENERIC_TITLE.fullmatch(name))
    name = next(filter(None, names), state.root.parent.name.strip() or "Squad")
    quote = plain(" ".join(re.findall(r"(?m)^> ?(.*)", opening)))
    return {"name": name[:120].strip(), "description": quote}


def _agent(name: str, fields: Json, reachable: Reachable | None) -> Agent:
    model, tools = models.usable(fields["model"], reachable), fields["tools"]
    safe = {
        "model": Escalate(model) if isinstance(model, list) else model,
        "tools": [str(tool) for tool in tools] if isinstance(tools, list) else None,
    }
    return Agent(name=name, **fields | safe)


def _notes(state: StateFolder, roster: list[Member], fields: Fields, team: Team) -> list[str]:
    notes = []
    if "\ufffd" in state.text(TEAM):
        notes.append(f"{TEAM} has characters that are not UTF-8, so names may be misspelt.")
    if not any(member.row for member in roster if member.kind == "agent"):
        notes.append(f"{TEAM} has no table of agents, so whoever has a charter is a member.")
    if (lead := lead_of(roster)).kind == "coordinator":
        notes.append(f"No member leads the team, so the coordinator, {lead.name}, does.")
    if team.copilot and team.copilot.auto_assign:
        notes.append(f"{TEAM} turns auto-assign on: runs give fitting GitHub issues to @copilot.")
    for agent in team.agents:
        asked, given = fields.agents[agent.name]["model"], agent_fields(agent)["model"]
        if asked != given:
            stand_in = f"the {given} tier" if given in models.TIERS else given or "the default"
            notes.append(
                f"{agent.name} asks for {asked}, which is out of reach: {stand_in} is used."
            )
    return notes
