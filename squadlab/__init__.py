"""squadlab: a Jupyter workbench for squads of AI agents. Each name loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from squadlab.errors import SquadlabError
    from squadlab.frames import calls, runs
    from squadlab.frames.catalog import models
    from squadlab.providers.model import Model
    from squadlab.providers.routing import prefer
    from squadlab.run.result import Result
    from squadlab.run.run import Run, load_run
    from squadlab.squad import Squad, default_squad
    from squadlab.teams.defaults import set_default_squad
    from squadlab.teams.saved import squads
    from squadlab.teams.templates import templates
    from squadlab.values.agent import Agent
    from squadlab.values.model import Escalate
    from squadlab.values.task import Task

__all__ = [
    "Agent",
    "Escalate",
    "Model",
    "Result",
    "Run",
    "Squad",
    "SquadlabError",
    "Task",
    "calls",
    "default_squad",
    "load_run",
    "models",
    "prefer",
    "runs",
    "set_default_squad",
    "squads",
    "templates",
]

_MODULES = {
    "errors": ("SquadlabError",),
    "frames": ("calls", "runs"),
    "frames.catalog": ("models",),
    "providers.model": ("Model",),
    "providers.routing": ("prefer",),
    "run.result": ("Result",),
    "run.run": ("Run", "load_run"),
    "squad": ("Squad", "default_squad"),
    "teams.defaults": ("set_default_squad",),
    "teams.saved": ("squads",),
    "teams.templates": ("templates",),
    "values.agent": ("Agent",),
    "values.model": ("Escalate",),
    "values.task": ("Task",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"squadlab.{module}"), name)
    raise AttributeError(f"module 'squadlab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
