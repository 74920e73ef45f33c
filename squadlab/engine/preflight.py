"""Everything that can be refused before anything is spent or written."""

import os
from pathlib import Path

from squadlab.engine.routes import possible_models, require_price
from squadlab.engine.servers import require_startable
from squadlab.providers import keys
from squadlab.tools.functions import function_tool
from squadlab.values.masking import secret_values
from squadlab.values.model import ModelSpec
from squadlab.values.options import RunOptions
from squadlab.values.team import Team
from squadlab.workspace.repository import check_project
from squadlab.workspace.sandbox import find_python, require_sandbox

SHORTEST_KEY = 8
"""A shorter one is a placeholder such as "ollama", which also occurs as a word."""


def runs_commands(team: Team, options: RunOptions) -> bool:
    agents_may = any("run_command" in agent.tool_names for agent in team.agents)
    return bool(agents_may or options.check or options.setup)


class Preflight:
    def __init__(self, team: Team, options: RunOptions) -> None:
        project: Path | None = check_project(options.project)
        find_python(project, options.python)
        built_in = [agent for agent in team.agents if not agent.agent]
        possible = {agent.name: possible_models(agent, options) for agent in built_in}
        every: set[ModelSpec] = {model for models in possible.values() for model in models}
        for model in every:
            require_price(options, model)
        for agent in team.agents:
            for function in agent.functions:
                function_tool(function)
            for server in agent.mcp:
                require_startable(server)
        if runs_commands(team, options):
            require_sandbox(options.allow.unconfined)
        self.models = {name: models[0].id for name, models in possible.items()}
        """What each agent starts on."""
        secrets = keys.secrets(every) | secret_values(os.environ.items())
        for agent in team.agents:
            secrets.update(os.environ[name] for server in agent.mcp for name in server.variables)
        if len(built_in) < len(team.agents):
            from squadlab.engine.coding.choosing import ready_launches

            for name, launch in ready_launches(team, options).items():
                self.models[name] = launch.label
                secrets.update(launch.secrets)
        self.secrets = {key for key in secrets if len(key) >= SHORTEST_KEY}
