"""squadlab.json: the settings of a squad that Squad's own files have no place for.

Each setting notes what the other files said when it was written. If they have been edited since,
they win.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import NamedTuple

from squadlab.teams.folders.state import VERSION, Json, mapping
from squadlab.values.agent import Agent
from squadlab.values.model import Escalate, ModelSpec
from squadlab.values.team import Team

EXTRAS = "squadlab.json"

# Only these are ever read, so the file cannot bring an endpoint, a key, a node or a function.
TEAM_FIELDS = (
    *("name", "description", "max_rounds", "max_parallel"),
    *("compete", "approve_plan", "approvals"),
)
AGENT_FIELDS = (
    *("role", "job", "instructions", "model", "effort", "copies", "tools", "max_tool_rounds"),
    *("max_tokens", "response_timeout", "task_timeout", "memory", "personality", "backstory"),
)


class Fields(NamedTuple):
    """A team as plain data."""

    team: Json
    agents: dict[str, Json]
    """By name."""


def fields_of(team: Team) -> Fields:
    own = {field: getattr(team, field) for field in TEAM_FIELDS}
    return Fields(own, {agent.name: agent_fields(agent) for agent in team.agents})


def agent_fields(agent: Agent) -> Json:
    fields = {field: getattr(agent, field) for field in AGENT_FIELDS}
    named = [tool for tool in agent.tools or () if isinstance(tool, str)]
    return fields | {
        "tools": named if named or agent.tools == () else None,
        "model": None if agent.node else _model(agent.model),
    }


def _model(model: object) -> object:
    if isinstance(model, Escalate):
        return [_model(step) for step in model.steps]
    if isinstance(model, ModelSpec):
        return None if model.base_url else model.id
    return model


def with_extras(written: Fields, extras: Json) -> Fields:
    stored = mapping(extras.get("agents"))
    agents = {name: _over(fields, stored.get(name)) for name, fields in written.agents.items()}
    if sum(fields["role"] == "lead" for fields in agents.values()) != 1:
        agents = {n: fields | {"role": written.agents[n]["role"]} for n, fields in agents.items()}
    return Fields(_over(written.team, extras.get("team")), agents)


def extras_for(wanted: Fields, written: Fields, extras: Json) -> Json:
    """What must be stored for `written` to read as `wanted`."""
    stored = mapping(extras.get("agents"))
    agents = {
        name: changes
        for name, fields in wanted.agents.items()
        if (changes := _changes(fields, written.agents[name], stored.get(name)))
    }
    team = _changes(wanted.team, written.team, extras.get("team"))
    if not (extras or team or agents):
        return {}
    return extras | {"version": VERSION, "team": team, "agents": agents}


def _over(fields: Json, stored: object) -> Json:
    settings = {field: mapping(mapping(stored).get(field)) for field in fields}
    return fields | {
        field: setting.get("value")
        for field, setting in settings.items()
        if setting.get("instead_of") == _digest(fields[field])
    }


def _changes(wanted: Mapping[str, object], written: Json, stored: object) -> Json:
    unknown = {key: value for key, value in mapping(stored).items() if key not in wanted}
    return unknown | {
        field: {"value": value, "instead_of": _digest(written[field])}
        for field, value in wanted.items()
        if value != written[field]
    }


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]
