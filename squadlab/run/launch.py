"""Turns the arguments of `start()` into a run."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from squadlab.engine import output, plans
from squadlab.journal.log import new_run_id, run_folder
from squadlab.run.inputs import Inputs
from squadlab.run.run import Run
from squadlab.teams import nodes, saved, workspaces
from squadlab.values.grants import parse_grants
from squadlab.values.options import RunOptions
from squadlab.values.team import Team
from squadlab.workspace.repository import check_project
from squadlab.workspace.sandbox import find_python


def launch(
    team: Team,
    objective: str,
    project: str | os.PathLike[str] | None,
    python: str | os.PathLike[str] | None,
    data: Mapping[str, object],
    allow: Iterable[str | Path],
    attended: bool | None,
    fields: Mapping[str, Any],
) -> Run:
    """Paths are made absolute here, so that a resumed run finds them from any folder."""
    record = saved.record_of(team)
    if project is None and record and record.workspace:
        project = workspaces.existing(record.workspace)
    run_id, folder = new_run_id(), check_project(project)
    inputs = Inputs(data, folder, run_folder(run_id) / "inputs")
    options = RunOptions(
        objective=objective,
        project=folder and str(folder),
        python=python and str(find_python(folder, python)),
        inputs=inputs.listed,
        allow=parse_grants(allow),
        **_with_squads_own(fields, team, record),
    )
    if options.plan:
        options = options.model_copy(update={"plan": plans.checked(options.plan, team)})
    return Run.begin(team, options, attended, run_id, inputs)


def _with_squads_own(
    fields: Mapping[str, Any], team: Team, record: saved.Saved | None
) -> dict[str, Any]:
    memory = team.folder or (record and record.checked_folder())
    return {
        **fields,
        "models": {**fields.get("models", {}), **nodes.pinned_models(team)},
        "output": output.describe(fields["output"]) if "output" in fields else None,
        "workspace": record and record.workspace and str(record.workspace),
        "memory": str(memory) if memory and any(agent.memory for agent in team.agents) else None,
    }
