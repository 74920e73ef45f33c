"""What an execution does: a notebook with its parameters, or a squad with its objective."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from squadlab.errors import InvalidValueError
from squadlab.scheduling.notebooks import Notebook
from squadlab.scheduling.parameters import Parameter, encoded
from squadlab.teams import nodes, saved
from squadlab.values.agent import Seconds
from squadlab.values.grants import Grants, parse_grants
from squadlab.values.model import ModelChoice, ModelSpec
from squadlab.values.options import RunOptions
from squadlab.values.task import Task
from squadlab.values.team import Approvals, Team
from squadlab.values.value import Arguments, Record


class NotebookWork(Record):
    notebook: Path
    parameters: dict[str, Parameter] = Field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.notebook.stem

    @property
    def key_variables(self) -> list[str]:
        return []


class SquadWork(Arguments):
    """Apart from `squad`, these are arguments of `Squad.start`."""

    squad: str | Team
    """A saved squad's id, so that its edits and renames count; or else a copy."""
    objective: str
    project: str | None = None
    check: str | None = None
    setup: str | None = None
    python: str | None = None
    inputs: dict[str, str] = Field(default_factory=dict)
    allow: tuple[str, ...] = ()
    model: ModelChoice | dict[str, ModelChoice] | None = None
    plan: tuple[Task, ...] | None = None
    approvals: Approvals | None = None
    max_rounds: int | None = None
    max_parallel: int | None = None
    check_timeout: Seconds | None = None
    token_budget: int | None = None
    remember: bool | None = None

    @property
    def team(self) -> Team:
        return saved.by_id(self.squad).squad if isinstance(self.squad, str) else self.squad

    @property
    def name(self) -> str:
        return self.team.name

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self if name != "squad" and value is not None}

    @property
    def key_variables(self) -> list[str]:
        servers = (server for agent in self.team.agents for server in agent.mcp)
        named = [model.api_key_env for model in self.own_models if model.api_key_env]
        return named + [name for server in servers for name in server.variables]

    @property
    def own_models(self) -> Iterator[ModelSpec]:
        team = self.team if self.model is None else self.team.with_models(self.model)
        yield from (model for agent in team.agents for model in agent.own_models)
        yield from nodes.pinned_models(team).values()


Work = NotebookWork | SquadWork


def notebook_work(notebook: Notebook, parameters: Mapping[str, object] | None) -> NotebookWork:
    return NotebookWork(
        notebook=notebook.path, parameters=encoded(parameters or {}, notebook.types)
    )


def squad_work(team: Team, given: Mapping[str, Any], budget: float | None) -> SquadWork:
    """Refuses now whatever would be refused when nobody is there."""
    if unknown := given.keys() - (SquadWork.model_fields.keys() - {"squad"}):
        raise InvalidValueError(f"A schedule has no option {min(unknown)}=.")
    copy = SquadWork(**{"objective": "", **given, **_anchored(given)}, squad=Team(**dict(team)))
    _refuse_what_only_lives_here(copy)
    _refuse_what_cannot_run(copy, budget)
    kept = saved.record_of(team)
    is_the_saved_one = kept and kept.squad.model_dump() == team.model_dump()
    return copy.replace(squad=kept.id) if kept and is_the_saved_one else copy


def _anchored(given: Mapping[str, Any]) -> dict[str, Any]:
    """Paths as text. Relative ones are read from the schedule's working folder."""
    from squadlab.workspace.repository import check_project

    inputs, allow = given.get("inputs") or {}, given.get("allow") or ()
    for name, value in inputs.items():
        if not isinstance(value, str | os.PathLike):
            raise InvalidValueError(
                f"The input {name!r} is a {type(value).__name__}, which lives only in this "
                "Python. Write it to a file, and give the path."
            )
    project, python = check_project(given.get("project")), given.get("python")
    grants = [allow] if isinstance(allow, str | Path) else allow
    return {
        "project": project and str(project),
        "python": python and str(python),
        "inputs": {name: os.fspath(path) for name, path in inputs.items()},
        "allow": [str(one.absolute()) if isinstance(one, Path) else one for one in grants],
    }


def _refuse_what_only_lives_here(work: SquadWork) -> None:
    for agent in work.team.agents:
        for function in agent.functions:
            raise InvalidValueError(
                f"{agent.name}'s tool {function.name} is a function that lives only in this "
                "Python. Define it in a notebook that runs the squad, and schedule that."
            )
    for model in work.own_models:
        if model.holds_a_key:
            raise InvalidValueError(
                f"The key of {model.id} lives only in this Python, and a schedule never holds "
                "one. Put it in a variable, and name that: sl.Model(..., api_key_env=...)."
            )


def _refuse_what_cannot_run(work: SquadWork, budget: float | None) -> None:
    from squadlab.engine import plans
    from squadlab.engine.preflight import Preflight
    from squadlab.run.inputs import Inputs

    given = work.arguments
    team = work.team.replace(**{k: v for k, v in given.items() if k in Team.model_fields})
    inputs = Inputs(work.inputs, Path(work.project) if work.project else None, Path())
    fields = {name: value for name, value in given.items() if name in RunOptions.model_fields}
    models = {} if work.model is None else team.models_by_agent(work.model)
    models |= nodes.pinned_models(team)
    read = {"inputs": inputs.listed, "allow": parse_grants(work.allow), "models": models}
    options = RunOptions(**fields | read, budget=budget)
    if options.plan:
        plans.checked(options.plan, team)
    Preflight(team, options)
    if refused := sorted(set(_never_approved(team, options.allow))):
        hosts = " For fetch_url, the hosts that it may read will do." * ("fetch_url" in refused)
        raise InvalidValueError(
            f"Nobody will be there to approve {', '.join(refused)}. "
            f"Add {refused!r} to allow=, or take the tools away.{hosts}"
        )


def _never_approved(team: Team, grants: Grants) -> Iterator[str]:
    from squadlab.tools.kit import BUILT_IN

    had = {name for agent in team.agents for name in agent.tool_names}
    asking = {name for name in had & BUILT_IN.keys() if BUILT_IN[name].needs_approval}
    subjects = list(asking) if team.approvals == "ask" else []
    if "fetch_url" in had and not (grants.hosts or grants.private_hosts):
        subjects.append("fetch_url")
    for server in (server for agent in team.agents for server in agent.mcp):
        whole = f"mcp:{server.name}"
        if server.tools is not None:
            subjects += [f"{whole}/{tool}" for tool in server.tools]
        elif not any(granted.startswith(f"{whole}/") for granted in grants.tools):
            subjects.append(whole)
    return (subject for subject in subjects if not grants.covers(subject))
