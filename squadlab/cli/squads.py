"""Commands on saved squads, templates and the agent library. An `Ensemble` needs no engine."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from squadlab.cli import options
from squadlab.cli.printing import say, show_rows

if TYPE_CHECKING:
    from squadlab.teams.ensemble import Ensemble

_APPS = click.Choice(["magic", "cli", "schedule"])
_trust = click.option(
    "--trust", is_flag=True, help="Keep the servers, key variables and prices that it names."
)
_workspace = click.option("--workspace", type=click.Path(resolve_path=True), help="Its own folder.")


def _load(_: click.Context, __: click.Parameter, name: str) -> "Ensemble":
    from squadlab.teams import saved
    from squadlab.teams.ensemble import Ensemble

    if not saved.means_a_folder(name):
        return Ensemble.load(name)
    from squadlab.squad import Squad

    return Squad.from_folder(name)


_squad = click.argument("squad", callback=_load)


def _listing(name: str) -> Callable[[Callable[[], None]], click.Group]:
    """A group whose own function lists its things when no subcommand is given."""

    def group(show: Callable[[], None]) -> click.Group:
        @click.pass_context
        def callback(context: click.Context) -> None:
            if not context.invoked_subcommand:
                show()

        return click.Group(name, callback=callback, help=show.__doc__, invoke_without_command=True)

    return group


@_listing("squads")
def squads() -> None:
    """List saved squads, or manage them."""
    from squadlab.teams.saved import listing

    rows = ((one.name, f"{len(one.squad.agents)} agents", one.workspace) for one in listing())
    show_rows(rows, "No squad is saved yet. Make one: squadlab squads new NAME")


@squads.command("new")
@click.argument("name")
@click.option("--template", default="blank", show_default=True, help="See: squadlab templates")
@_workspace
def new(name: str, template: str, workspace: str | None) -> None:
    """Save a new squad."""
    from squadlab.teams.ensemble import Ensemble

    _describe(Ensemble.from_template(template).replace(name=name).save(workspace, overwrite=False))


@squads.command("show")
@_squad
def show(squad: "Ensemble") -> None:
    """Print a squad's agents."""
    _describe(squad)


def _describe(squad: "Ensemble") -> None:
    say(f"{squad.name}: {squad.summary}\nWorkspace: {squad.workspace or 'none'}\n")
    show_rows(squad.lineup)


@squads.command("rename")
@_squad
@click.argument("name")
def rename(squad: "Ensemble", name: str) -> None:
    """Rename a squad. It keeps its workspace, memory and schedules."""
    say(f"Renamed to {squad.rename(name).name}.")


@squads.command("duplicate")
@_squad
@click.argument("name", required=False)
@_workspace
def duplicate(squad: "Ensemble", name: str | None, workspace: str | None) -> None:
    """Save a copy of a squad."""
    say(f"Saved {squad.duplicate(name, workspace).name}.")


@squads.command("move")
@_squad
@click.argument("workspace", type=click.Path(resolve_path=True))
def move(squad: "Ensemble", workspace: str) -> None:
    """Give a squad another workspace. Its memory goes with it."""
    say(f"The workspace is now {squad.save(workspace).workspace}")


@squads.command("delete")
@_squad
@click.option("--everything", is_flag=True, help="Remove its workspace too, if squadlab made it.")
def delete(squad: "Ensemble", everything: bool) -> None:
    """Delete a squad. Its runs are kept."""
    workspace = squad.workspace
    if everything and workspace and sys.stdin.isatty():
        click.confirm(f"If squadlab made {workspace}, all that is in it goes. Delete?", abort=True)
    squad.delete(keep_workspace=not everything)
    kept = f" {workspace} is kept." if workspace and workspace.exists() else ""
    say(f"Deleted {squad.name}.{kept}")


@squads.command("import")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@_trust
def import_workspace(folder: str, trust: bool) -> None:
    """Open or restore a workspace's squad, or start one around the folder."""
    from squadlab.teams.ensemble import Ensemble

    _describe(Ensemble.from_workspace(folder, trust))


@squads.command("default")
@click.argument("app", type=_APPS)
@click.argument("squad", required=False)
def default(app: Any, squad: str | None) -> None:
    """Print the squad that an app uses, or set it."""
    from squadlab.teams import defaults

    if squad:
        defaults.set_default_squad(app, squad)
    say(defaults.default_team(app).name)


@squads.command("restore-starter")
def restore_starter() -> None:
    """Undo every change to the Starter team."""
    from squadlab.teams import defaults

    defaults.restore_starter()
    say("The Starter team is as it came.")


@squads.command("recast")
@_squad
@options.universe
@click.option("--restore", "cast_id", metavar="CAST", help="Give back an earlier cast's names.")
def recast(squad: "Ensemble", universe: str | None, cast_id: str | None) -> None:
    """Name a squad's agents anew."""
    squad = squad if squad.folder else squad.save()
    renamed = squad.restore_cast(cast_id) if cast_id else squad.recast(universe)
    history = renamed.casting.history()
    show_rows((cast.id, cast.time, ", ".join(one.name for one in cast.members)) for cast in history)


@squads.command("write")
@_squad
@click.argument("project", default=".")
def write(squad: "Ensemble", project: str) -> None:
    """Write a squad as a project's .squad/ folder."""
    from squadlab.squad import Squad

    say(Squad.of(squad).to_folder(project))


@_listing("templates")
def templates() -> None:
    """List templates, or manage your own."""
    from squadlab.teams.templates import gallery

    show_rows((one.name, one.category, one.squad.description) for one in gallery())


@templates.command("save")
@_squad
@click.argument("name", required=False)
@click.option("--category", default="custom", help="development, content, research or review.")
def save_template(squad: "Ensemble", name: str | None, category: Any) -> None:
    """Make a template of a saved squad."""
    say(f"Saved the template {squad.save_as_template(name, category)}.")


@templates.command("export")
@click.argument("name")
@click.argument("file")
@click.option("--backend-ai", is_flag=True, help="In Backend.AI GO's format.")
def export_template(name: str, file: str, backend_ai: bool) -> None:
    """Write a template as JSON."""
    from squadlab.teams.templates import export_template

    say(export_template(name, file, backend_ai))


@templates.command("import")
@click.argument("file")
@_trust
def import_template(file: str, trust: bool) -> None:
    """Add a template from squadlab's JSON, or Backend.AI GO's."""
    from squadlab.teams.templates import import_template

    say(f"Added the template {import_template(file, trust)}.")


@templates.command("delete")
@click.argument("name")
def delete_template(name: str) -> None:
    """Delete one of your templates."""
    from squadlab.teams.templates import delete_template

    delete_template(name)


@_listing("agents")
def agents() -> None:
    """List the agent library, or share its agents."""
    from squadlab.teams.library import library

    owners = {True: "built in", False: "yours"}
    show_rows(
        (one.name, one.role, owners[library.is_built_in(one.name)], one.job) for one in library
    )


@agents.command("export")
@click.argument("name")
@click.argument("file")
def export_agent(name: str, file: str) -> None:
    """Write an agent as a profile file."""
    from squadlab.teams.library import library

    say(library.export_profile(name, file))


@agents.command("import")
@click.argument("file")
@_trust
def import_agent(file: str, trust: bool) -> None:
    """Add the agent in a profile file."""
    from squadlab.teams.library import library

    say(f"Added {library.import_profile(file, trust).name}.")


@agents.command("delete")
@click.argument("name")
def delete_agent(name: str) -> None:
    """Delete one of your agents."""
    from squadlab.teams.library import library

    library.delete(name)


COMMANDS = (squads, templates, agents)
