"""One agent, as fields of a screen. What the form does not show is carried over unchanged."""

import uuid
from contextlib import suppress
from typing import Any, get_args

from squadlab.engine.turn import TIME_LIMIT, time_limit
from squadlab.errors import InvalidValueError
from squadlab.providers.sending import reply_limit, response_limit
from squadlab.ui.screens.menu import served
from squadlab.ui.screens.screen import Screen
from squadlab.values.agent import Agent
from squadlab.values.coding_agent import PRESET_NAMES, name_of
from squadlab.values.model import Effort
from squadlab.values.role import ROLES, role_of

TEXTS = ("name", "job", "instructions")
LIMITS = {
    "max_tool_rounds": "Max tool rounds",
    "max_tokens": "Max tokens",
    "response_timeout": "Response limit (s)",
    "task_timeout": "Task limit (s)",
}
NUMBERS = LIMITS | {"copies": "Copies"}
MEMBER_ROLES = [(key, role.title) for key, role in ROLES.items() if key != "lead"]
CUSTOM = "custom"


class AgentForm:
    limits = LIMITS
    roles = (*MEMBER_ROLES, (CUSTOM, "Custom…"))
    efforts = (("", "Default"), *((effort, effort.title()) for effort in get_args(Effort)))

    def __init__(self, screen: Screen, agent: Agent) -> None:
        self.screen, self.agent, self.key = screen, agent, uuid.uuid4().hex[:8]
        own = agent.model_dump(include={*NUMBERS}, exclude_defaults=True)
        texts = {
            **{name: getattr(agent, name) for name in TEXTS},
            **{name: str(own.get(name, "")).removesuffix(".0") for name in NUMBERS},
            "role": agent.role if agent.role in ROLES else CUSTOM,
            "own_role": "" if agent.role in ROLES else agent.role,
            "model": str(agent.model) if agent.node else screen.menu.key(agent.model),
            "effort": agent.effort or "",
            "agent": name_of(agent.agent) if agent.agent else "",
            "memory": "on" * agent.memory,
        }
        screen.fields |= {self.field(name): text for name, text in texts.items()}
        self._first, self._first_texts = agent, texts

    def field(self, name: str) -> str:
        return f"{self.key}.{name}"

    def text(self, name: str) -> str:
        return self.screen.fields[self.field(name)]

    @property
    def role_title(self) -> str:
        return role_of(self.agent.role).title

    @property
    def players(self) -> list[tuple[str, str]]:
        names = dict.fromkeys(["", *PRESET_NAMES, self._first_texts["agent"]])
        return [(name, name or "squadlab") for name in names]

    @property
    def usual_limits(self) -> dict[str, str]:
        """The defaults for the model that is chosen."""
        usual: dict[str, float] = {"max_tool_rounds": Agent.model_fields["max_tool_rounds"].default}
        choice = self.screen.menu.choice(self.text("model"))
        if self.agent.agent:
            usual["task_timeout"] = TIME_LIMIT
        elif not self.agent.node and (model := served(choice, self.agent.role)):
            usual["task_timeout"] = time_limit(model)
            usual["max_tokens"] = reply_limit(model, self.agent.effort)
            usual["response_timeout"] = response_limit(model)
        return {name: f"{usual[name]:.0f}" if name in usual else "" for name in LIMITS}

    def follow(self, field: str, text: str) -> None:
        """Keep `agent` in step with the fields that change what else the form offers."""
        match field.split("."):
            case [self.key, "tool", tool]:
                self.agent = self.agent.with_tool(tool, bool(text))
            case [self.key, "role" | "own_role"]:
                with suppress(InvalidValueError):  # It is half typed. `build` reports it.
                    self.agent = self.agent.with_role(self._role() or CUSTOM)
            case [self.key, "effort"]:
                self.agent = self.agent.replace(effort=text or None)
            case [self.key, "agent"]:
                self._have_played_by(text)

    def _have_played_by(self, name: str) -> None:
        """A command, its secrets and its model belong to the player that the form began with."""
        if name == self._first_texts["agent"]:
            player, secrets = self._first.agent, self._first.agent_env
            model = self._first_texts["model"]
        else:
            player, secrets, model = name or None, (), ""
        self.agent = self.agent.replace(agent=player, agent_env=secrets)
        self.screen.fields[self.field("model")] = model

    def build(self) -> Agent:
        fields: dict[str, Any] = {name: self.text(name) for name in TEXTS}
        for name, label in NUMBERS.items():
            number = self.screen.number(self.field(name), label)
            fields[name] = Agent.model_fields[name].default if number is None else number
        model = self.screen.menu.choice(self.text("model"))
        agent = self.agent.with_role(self._role())
        return agent.replace(**fields, model=model, memory=bool(self.text("memory")))

    def _role(self) -> str:
        return self.text("own_role") if self.text("role") == CUSTOM else self.text("role")
