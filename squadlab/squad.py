"""A squad: a team, plus its verbs."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from squadlab.engine import driver, preflight  # noqa: F401 (so that start() returns at once)
from squadlab.errors import InvalidValueError, SquadlabError
from squadlab.providers import catalog
from squadlab.run.attention import shell
from squadlab.run.launch import Order
from squadlab.run.run import Run
from squadlab.teams import defaults, saved
from squadlab.teams.ensemble import Ensemble
from squadlab.teams.workspaces import Location
from squadlab.values.task import Task
from squadlab.values.team import Approvals, Routing

if TYPE_CHECKING:
    from pydantic import BaseModel

    from squadlab.ui.panel import Panel


class Squad(Ensemble):
    """One lead and its members. It is frozen: every change gives a new squad."""

    @classmethod
    def from_folder(cls, path: Location) -> Self:
        """The team in a project's `.squad/` or `.ai-team/` folder, which also holds its memory.

        Nothing in the folder is run, and it cannot name a server, a command or a key.
        """
        from squadlab.teams.folders.reading import read_team

        opened = read_team(path, _is_reachable)
        for note in opened.notes:
            warnings.warn(note, stacklevel=2)
        return cls(**dict(opened.team) | {"folder": str(opened.folder)})

    def to_folder(self, path: Location, overwrite: bool = False) -> Path:
        """Write the squad as a project's `.squad/` folder. Only what differs is touched.

        Another team that is there loses its members only with `overwrite`.
        """
        from squadlab.teams.folders.renaming import make_way
        from squadlab.teams.folders.writing import write_team

        make_way(self, path, overwrite)
        return write_team(self, path, _is_reachable)

    def _repr_html_(self) -> str:
        from squadlab.report.markup import section

        return section("lineup.squad", squad=self).html()

    def pick_models(self) -> "Panel":
        """A model picker for each agent. After Apply, its `.value` is the new squad."""
        from squadlab.ui.opening import pick_models

        return pick_models(self)

    def start(
        self,
        objective: str | None = None,
        project: str | os.PathLike[str] | None = None,
        *,
        link: str | int | Iterable[str | int] | None = None,
        check: str | None = None,
        budget: float | None = None,
        model: Routing | None = None,
        plan: Sequence[Task] | None = None,
        inputs: Mapping[str, object] | None = None,
        setup: str | None = None,
        python: str | os.PathLike[str] | None = None,
        allow: Iterable[str | Path] = (),
        approve_plan: bool | None = None,
        approvals: Approvals | None = None,
        max_rounds: int | None = None,
        max_parallel: int | None = None,
        time_limit: float | None = None,
        check_timeout: float | None = None,
        token_budget: int | None = None,
        output: "type[BaseModel] | None" = None,
        remember: bool = True,
        reuse: bool = False,
        attended: bool | None = None,
    ) -> Run:
        """Start a run, and return at once. The project is not touched until you apply a result.

        Args:
            objective: What the squad should do, in plain words.
            project: The folder to work on. By default, the squad's workspace, else an empty one.
            link: Tickets to work on: URLs, "#12" or "ENG-7". With one, the objective is optional.
            check: A shell command that exits with 0 when the work is right.
            budget: The most to spend, in US dollars. By default, 5.
            model: One model for everyone, or models by agent name or role, for this run only.
            plan: The first round's tasks, in place of the lead's planning.
            inputs: Read-only data by name: paths, DataFrames, bytes, or data that JSON can hold.
            setup: A command that installs dependencies. It may use the network.
            python: The interpreter or environment for commands. By default, the project's `.venv`.
            allow: Hosts, paths and tools that need no approval.
            time_limit: Seconds for the whole run.
            output: A pydantic model. The lead must fill it in, and `run.output` is the instance.
            remember: Whether the run may write to the squad's memory and workspace.
            reuse: Return the finished run of the same work, if there is one.
            attended: Whether the run waits for answers. By default, if there is a way to ask.
        """
        own = _given(
            approve_plan=approve_plan,
            approvals=approvals,
            max_rounds=max_rounds,
            max_parallel=max_parallel,
        )
        options = _given(
            check=check,
            budget=budget,
            plan=plan,
            setup=setup,
            time_limit=time_limit,
            check_timeout=check_timeout,
            token_budget=token_budget,
            output=output,
            remember=remember,
            models=None if model is None else self.models_by_agent(model),
        )
        team = self.replace(**own) if own else self
        order = Order(team, objective, link, project, python, inputs or {}, allow, options)
        return (order.finished_before() if reuse else None) or order.begin(attended)

    def run(
        self,
        objective: str | None = None,
        project: str | os.PathLike[str] | None = None,
        *,
        show: bool = True,
        **options: Any,
    ) -> Run:
        """`start()`, then `wait()`. In a notebook it shows the timeline, unless `show` is off."""
        run = self.start(objective, project, **options)
        if show and shell():
            run.blocking = True
            run.show()
        return run.wait()


def default_squad(app: defaults.App) -> Squad:
    """The squad that "magic", "cli" or "schedule" uses. Until one is set, the Starter team."""
    return Squad.of(defaults.default_team(app))


def chosen_squad(name: str | None, template: str | None, app: defaults.App) -> Squad:
    """What an app's `--squad` and `--template` mean."""
    if name and template:
        raise InvalidValueError("Give --squad or --template, not both.")
    if template:
        return Squad.from_template(template)
    return squad_called(name) if name else default_squad(app)


def squad_called(name: str) -> Squad:
    """A saved squad, or else the `.squad/` team at a path such as `.`."""
    return Squad.from_folder(name) if saved.means_a_folder(name) else Squad.load(name)


def _is_reachable(model: str) -> bool:
    try:
        catalog.validate(catalog.named(model))
    except SquadlabError:
        return False
    return True


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
