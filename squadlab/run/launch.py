"""Turns the arguments of `start()` into a run."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from squadlab.connect.trackers.links import Links
from squadlab.engine import output, plans
from squadlab.journal.log import new_run_id, run_folder
from squadlab.run.inputs import Inputs
from squadlab.run.linking import objective_and_links
from squadlab.run.reuse import finished_run
from squadlab.run.run import Run
from squadlab.teams import nodes, saved, workspaces
from squadlab.values.grants import parse_grants
from squadlab.values.options import RunOptions
from squadlab.values.team import Team
from squadlab.workspace.repository import check_project
from squadlab.workspace.sandbox import find_python


@dataclass(frozen=True)
class TrialCopy:
    """The project of a study's trial."""

    folder: Path
    original: Path | None

    def __fspath__(self) -> str:
        return str(self.folder)


class Order:
    """Checked when made. Paths become absolute, so that a resumed run finds them from anywhere."""

    def __init__(
        self,
        team: Team,
        objective: str | None,
        link: Links | None,
        project: str | os.PathLike[str] | None,
        python: str | os.PathLike[str] | None,
        data: Mapping[str, object],
        allow: Iterable[str | Path],
        fields: Mapping[str, Any],
    ) -> None:
        record = saved.record_of(team)
        if isinstance(project, TrialCopy):
            fields = {
                **fields,
                "trial": True,
                "original": project.original and str(project.original),
            }
        if project is None and record and record.workspace:
            project = workspaces.existing(record.workspace)
        self._team, self._run_id, folder = team, new_run_id(), check_project(project)
        self._inputs = Inputs(data, folder, run_folder(self._run_id) / "inputs")
        options = RunOptions(
            **objective_and_links(team, objective, link, folder),
            project=folder and str(folder),
            python=python and str(find_python(folder, python)),
            inputs=self._inputs.listed,
            allow=parse_grants(allow),
            **_with_squads_own(fields, team, record),
        )
        plan = options.plan and plans.checked(options.plan, team)
        self._options = options.model_copy(update={"plan": plan})

    def begin(self, attended: bool | None) -> Run:
        return Run.begin(self._team, self._options, attended, self._run_id, self._inputs)

    def finished_before(self) -> Run | None:
        journal = finished_run(self._team, self._options)
        if journal:  # The live objects, which a revision or a fork needs, were never stored.
            options = self._options.model_copy(update={"inputs": journal.state.options.inputs})
            journal.state.team, journal.state.options = self._team, options
        return Run(journal) if journal else None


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
