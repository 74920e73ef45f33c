"""What an execution does: a notebook with its parameters, or a squad with its objective."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from squadlab.errors import InvalidValueError
from squadlab.scheduling.notebooks import Notebook
from squadlab.scheduling.parameters import Parameter, encoded
from squadlab.teams import saved
from squadlab.values.agent import Seconds
from squadlab.values.model import Escalate, ModelChoice, ModelSpec, public_url
from squadlab.values.options import RunOptions
from squadlab.values.task import Task
from squadlab.values.team import Approvals, Team
from squadlab.values.value import Record, Value

Location = str | os.PathLike[str]


class NotebookWork(Record):
    notebook: Path
    parameters: dict[str, Parameter] = Field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.notebook.stem

    @property
    def key_variables(self) -> list[str]:
        return []


class SquadWork(Value):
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
        return [model.api_key_env for model in self.own_models if model.api_key_env]

    @property
    def own_models(self) -> Iterator[ModelSpec]:
        """Those given as `sl.Model`, which may have a server or a key of their own."""
        team = self.team if self.model is None else self.team.with_models(self.model)
        for choice in (agent.model for agent in team.agents):
            steps = choice.steps if isinstance(choice, Escalate) else [choice]
            yield from (step for step in steps if isinstance(step, ModelSpec))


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
    kept = saved.named(team.name)
    return copy.replace(squad=kept.id) if kept and kept.squad == copy.squad else copy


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
        if model.api_key or (model.base_url and public_url(model.base_url) != model.base_url):
            raise InvalidValueError(
                f"The key of {model.id} lives only in this Python, and a schedule never holds "
                "one. Put it in a variable, and name that: sl.Model(..., api_key_env=...)."
            )


def _refuse_what_cannot_run(work: SquadWork, budget: float | None) -> None:
    from squadlab.engine import plans
    from squadlab.engine.preflight import Preflight
    from squadlab.run.inputs import Inputs
    from squadlab.values.grants import parse_grants

    given = work.arguments
    team = work.team.replace(**{k: v for k, v in given.items() if k in Team.model_fields})
    inputs = Inputs(work.inputs, Path(work.project) if work.project else None, Path())
    fields = {name: value for name, value in given.items() if name in RunOptions.model_fields}
    models = {} if work.model is None else team.models_by_agent(work.model)
    read = {"inputs": inputs.listed, "allow": parse_grants(work.allow), "models": models}
    options = RunOptions(**fields | read, budget=budget)
    if options.plan:
        plans.checked(options.plan, team)
    Preflight(team, options)
    if refused := _never_approved(team, options):
        raise InvalidValueError(
            f"Nobody will be there to approve {', '.join(refused)}. "
            f'Pass allow={refused!r}, or approvals="sandboxed", or take the tools away.'
        )


def _never_approved(team: Team, options: RunOptions) -> list[str]:
    from squadlab.tools.kit import BUILT_IN

    if team.approvals != "ask":
        return []
    had = {name for agent in team.agents for name in agent.tool_names}
    asking = (name for name, tool in BUILT_IN.items() if tool.needs_approval and name in had)
    return sorted(name for name in asking if not options.allow.covers(name))
