"""Commands on a team's names, and on its state across worktrees."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from squadlab.cli import options
from squadlab.cli.printing import say

if TYPE_CHECKING:
    from squadlab.teams.ensemble import Renaming

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_project = click.option("--project", type=_FOLDER, default=".", help="The folder with .squad/.")
_overflow = click.option("--overflow", type=click.Choice(["generic", "rotate", "reject"]))


def _pairs(_: click.Context, __: click.Parameter, given: Sequence[str]) -> dict[str, str] | None:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write it as ROLE=NAME, such as lead=Picard.")
    return dict(pair.split("=", 1) for pair in given) or None


_names = click.option(
    "--name", "names", multiple=True, callback=_pairs, metavar="ROLE=NAME", help="A custom name."
)


@click.group()
def cast() -> None:
    """Name agents after characters, and redo or restore a team's cast."""


@cast.command()
@click.argument("roles", nargs=-1)
@options.universe
@click.option("--size", type=int, help="Fill spare seats up to this many.")
@_names
@_overflow
def preview(**terms: Any) -> None:
    """Print the cast for some roles. Nothing is stored."""
    from squadlab.teams import casting

    members = casting.cast(**options.given(terms))
    say(*(f"{member.display_name}: {member.personality}" for member in members))


@cast.command()
@_project
@click.option("--agent", help="Only the casts with this name.")
@options.universe
def history(project: Path, agent: str | None, universe: str | None) -> None:
    """List a team's casts, oldest first."""
    from squadlab.teams.casting.store import Casting
    from squadlab.teams.folders.reading import locate

    folder, workspace = locate(project), project / ".squadlab"
    casts = Casting(folder if folder.exists() else workspace).history(agent, universe)
    lines = [
        f"{found.id}  {found.time}  {found.universe}: {', '.join(m.name for m in found.members)}"
        for found in casts
    ]
    say("\n".join(lines) or "There are no such casts.")


def _rename(project: Path, change: "Renaming") -> None:
    from squadlab.teams.folders.renaming import recast_folder

    names = recast_folder(project, change)
    say("\n".join(f"{old} is now {new}" for old, new in names.items()) or "No name has changed.")


@cast.command()
@_project
@options.universe
@_names
@_overflow
def redo(project: Path, **policy: Any) -> None:
    """Give a .squad/ team new names. Its members keep their memory."""
    policy = options.given(policy)
    _rename(project, lambda casting, agents, keep: casting.recast(agents, keep, **policy))


@cast.command()
@click.argument("cast_id", metavar="ID")
@_project
def restore(cast_id: str, project: Path) -> None:
    """Give a .squad/ team the names of an earlier cast."""
    _rename(project, lambda casting, agents, _: casting.restore(agents, cast_id))


@click.group()
def worktree() -> None:
    """Choose whether a git worktree shares the main checkout's .squad/."""


@worktree.command()
@click.argument("folder", type=_FOLDER, default=".")
def share(folder: Path) -> None:
    """Link this worktree's .squad to the main checkout's."""
    from squadlab.teams.folders import worktrees

    aside = worktrees.share(folder)
    say("This worktree now uses the main checkout's team.")
    if aside:
        say(f"Its own state is kept in {aside}")


@worktree.command()
@click.argument("folder", type=_FOLDER, default=".")
def separate(folder: Path) -> None:
    """Give this worktree its own copy of the main checkout's .squad/."""
    from squadlab.teams.folders import worktrees

    say(f"This worktree has its own team in {worktrees.separate(folder)}")


COMMANDS = (cast, worktree)
