"""Everything that can be refused before anything is spent or written."""

from pathlib import Path

from squadlab.engine.routes import possible_models, require_price
from squadlab.providers import keys
from squadlab.tools.functions import function_tool
from squadlab.values.model import ModelSpec
from squadlab.values.options import RunOptions
from squadlab.values.team import Team
from squadlab.workspace.repository import check_project
from squadlab.workspace.sandbox import find_python, require_sandbox

SHORTEST_KEY = 8
"""A shorter one is a placeholder such as "ollama", which also occurs as a word."""


class Preflight:
    def __init__(self, team: Team, options: RunOptions) -> None:
        project: Path | None = check_project(options.project)
        find_python(project, options.python)
        possible = {agent.name: possible_models(agent, options) for agent in team.agents}
        every: set[ModelSpec] = {model for models in possible.values() for model in models}
        for model in every:
            require_price(options, model)
        for agent in team.agents:
            for function in agent.functions:
                function_tool(function)
        commands = any("run_command" in agent.tool_names for agent in team.agents)
        if commands or options.check or options.setup:
            require_sandbox(options.allow.unconfined)
        self.models = {name: models[0].id for name, models in possible.items()}
        """What each agent starts on."""
        self.secrets = {key for key in keys.secrets(every) if len(key) >= SHORTEST_KEY}
