"""Backend.AI GO's JSON for templates and agents, to and from squadlab's values."""

import re
import warnings
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from squadlab.values.agent import Agent
from squadlab.values.model import ModelSpec
from squadlab.values.role import MEMORY, role_key, role_of
from squadlab.values.team import Team

SCHEMA_VERSION = 1

_TOOLS = {
    "list_directory": ("list_files",),
    "search_files": ("search",),
    "write_file": ("write_file", "edit_file", "create_folder"),
    "execute_python": ("run_command", "stop_process"),
}
_HOSTED_MODEL = re.compile(r"(anthropic/)?claude-|(openai/)?gpt-\d|(google/)?gemini-")
"""Any other id names a model that is loaded in Backend.AI GO itself."""


class _Foreign(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _ToolConfig(_Foreign):
    enabled_tools: list[str] | None = None
    disabled_tools: list[str] | None = None


class _Preferences(_Foreign):
    preferred_model_id: str | None = None


class _Agent(_Foreign):
    name: str
    role: str | dict[str, str] = "custom"
    description: str | None = None
    system_prompt: str | None = None
    tools: list[str] | None = None
    tool_config: _ToolConfig | None = None
    model_preferences: _Preferences | None = None
    memory_enabled: bool | None = None


class _Template(_Foreign):
    schema_version: int = SCHEMA_VERSION
    name: str
    description: str | None = None
    agents: list[dict[str, Any]] = Field(min_length=1)


def team_from(fields: dict[str, Any]) -> Team:
    """Its planner is the lead. A template that has none gets one."""
    if (version := fields.get("schemaVersion", SCHEMA_VERSION)) != SCHEMA_VERSION:
        raise ValueError(f"its schemaVersion is {version!r}, and squadlab reads {SCHEMA_VERSION}")
    template, agents = _Template.model_validate(fields), list[Agent]()
    for entry in template.agents:
        agents.append(agent_from(entry, may_lead=not any(one.is_lead for one in agents)))
    lead = [] if any(agent.is_lead for agent in agents) else [Agent(role="lead")]
    return Team(name=template.name, description=template.description or "", agents=lead + agents)


def agent_from(fields: dict[str, Any], may_lead: bool = True) -> Agent:
    given = _Agent.model_validate(fields)
    role, prompt = _role(given.role), (given.system_prompt or "").strip()
    if role in ("planner", "lead"):
        role = "lead" if may_lead else "planner"
    first_sentence = re.split(r"(?<=[.!?])\s|\n", prompt, maxsplit=1)[0][:200]
    return Agent(
        name=given.name,
        role=role,
        job=given.description or ("" if role == "lead" else first_sentence or f"works as {role}"),
        instructions=prompt,
        tools=_tools(given, role),
        model=_model(given),
        memory=bool(given.memory_enabled),
    )


def _role(role: str | dict[str, str]) -> str:
    if isinstance(role, dict):
        role = next((text for key, text in role.items() if key != "type"), role.get("type", ""))
    try:
        return role_key(role)
    except ValueError:  # Too like a built-in role's name to be told from a slip.
        return "custom"


def _tools(given: _Agent, role: str) -> list[str] | None:
    def ours(names: list[str]) -> list[str]:
        return [tool for name in names for tool in _TOOLS.get(name, (name,))]

    config, ceiling = given.tool_config or _ToolConfig(), role_of(role).ceiling
    enabled, disabled = config.enabled_tools or given.tools, ours(config.disabled_tools or [])
    if not enabled and not disabled:
        return None
    if lost := [n for n in enabled or () if ours([n])[0] not in (*ceiling, *MEMORY, *disabled)]:
        message = f"{given.name} does not get {', '.join(lost)}: the {role} role has no such tool."
        warnings.warn(message, stacklevel=2)
    wanted = ["ask_user", *ours(enabled)] if enabled else role_of(role).usual
    return [tool for tool in ceiling if tool in wanted and tool not in disabled]


def _model(given: _Agent) -> str | None:
    wanted = given.model_preferences and given.model_preferences.preferred_model_id
    if wanted and not _HOSTED_MODEL.match(wanted):
        warnings.warn(f"{given.name} gets the default model in place of {wanted}.", stacklevel=2)
        return None
    return wanted or None


def fields_of(team: Team) -> dict[str, Any]:
    return {
        "schemaVersion": SCHEMA_VERSION,
        "name": team.name,
        "description": team.description,
        "isBuiltin": False,
        "agents": [_agent_fields(agent) for agent in team.agents],
    }


def _agent_fields(agent: Agent) -> dict[str, Any]:
    roles = {"lead": "Planner", "planner": "Task Planner"}
    tools = [tool for tool in agent.tool_names if tool in role_of(agent.role).optional]
    model = agent.model.id if isinstance(agent.model, ModelSpec) else agent.model
    named = {"preferredModelId": model} if isinstance(model, str) and "-" in model else {}
    return {
        "name": agent.name,
        "role": roles.get(agent.role) or role_of(agent.role).title,
        "description": agent.job,
        "systemPrompt": agent.instructions,
        "tools": tools,
        "toolConfig": {"enabledTools": tools, "disabledTools": []},
        "modelPreferences": {"requiresToolCalling": True, **named},
        "memoryEnabled": agent.memory,
    }
