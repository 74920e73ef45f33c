"""squadlab: a Jupyter workbench for squads of AI agents. Each name loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from squadlab.checkup import connections
    from squadlab.errors import SquadlabError
    from squadlab.frames import calls, runs, tasks
    from squadlab.frames.catalog import models
    from squadlab.providers.model import Model
    from squadlab.providers.routing import prefer
    from squadlab.run.result import Result
    from squadlab.run.run import Run, load_run
    from squadlab.scheduling.jobs import load_schedule, schedules
    from squadlab.scheduling.making import schedule
    from squadlab.scheduling.now import run_notebook
    from squadlab.squad import Squad, default_squad
    from squadlab.study.cases import Case
    from squadlab.study.comparing import compare
    from squadlab.study.optimizing import optimize
    from squadlab.study.repricing import reprice
    from squadlab.study.study import Study
    from squadlab.teams.casting import cast
    from squadlab.teams.defaults import set_default_squad
    from squadlab.teams.library import library
    from squadlab.teams.nodes import register_node
    from squadlab.teams.saved import check_workspace, squads
    from squadlab.teams.templates import export_template, import_template, templates
    from squadlab.ui.opening import wizard, workbench
    from squadlab.values.agent import Agent
    from squadlab.values.copilot import Copilot
    from squadlab.values.mcp import McpServer
    from squadlab.values.model import Escalate
    from squadlab.values.task import Task

__all__ = [
    "Agent",
    "Case",
    "Copilot",
    "Escalate",
    "McpServer",
    "Model",
    "Result",
    "Run",
    "Squad",
    "SquadlabError",
    "Study",
    "Task",
    "calls",
    "cast",
    "check_workspace",
    "compare",
    "connections",
    "default_squad",
    "export_template",
    "import_template",
    "library",
    "load_run",
    "load_schedule",
    "models",
    "optimize",
    "prefer",
    "register_node",
    "reprice",
    "run_notebook",
    "runs",
    "schedule",
    "schedules",
    "set_default_squad",
    "squads",
    "tasks",
    "templates",
    "wizard",
    "workbench",
]

_MODULES = {
    "checkup": ("connections",),
    "errors": ("SquadlabError",),
    "frames": ("calls", "runs", "tasks"),
    "frames.catalog": ("models",),
    "providers.model": ("Model",),
    "providers.routing": ("prefer",),
    "run.result": ("Result",),
    "run.run": ("Run", "load_run"),
    "scheduling.jobs": ("load_schedule", "schedules"),
    "scheduling.making": ("schedule",),
    "scheduling.now": ("run_notebook",),
    "squad": ("Squad", "default_squad"),
    "study.study": ("Study",),
    "study.cases": ("Case",),
    "study.comparing": ("compare",),
    "study.optimizing": ("optimize",),
    "study.repricing": ("reprice",),
    "teams.defaults": ("set_default_squad",),
    "teams.casting": ("cast",),
    "teams.library": ("library",),
    "teams.nodes": ("register_node",),
    "teams.saved": ("check_workspace", "squads"),
    "teams.templates": ("export_template", "import_template", "templates"),
    "ui.opening": ("wizard", "workbench"),
    "values.agent": ("Agent",),
    "values.copilot": ("Copilot",),
    "values.mcp": ("McpServer",),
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


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext squadlab` adds the `%%squad` cell magic."""
    import_module("squadlab.magic").load_ipython_extension(shell)
