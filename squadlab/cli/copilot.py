"""`squadlab copilot`."""

from pathlib import Path

import click

from squadlab.cli.printing import say, show_findings


@click.command()
@click.option("--auto-assign/--no-auto-assign", default=None, help="Give it the issues that fit.")
@click.option("--off", is_flag=True, help="Take it off the roster.")
@click.option("--project", default=".", show_default=True, help="The repository.")
@click.option("--squad", help="A saved squad.  [default: the project's .squad/ team, else cli's]")
def copilot(auto_assign: bool | None, off: bool, project: str, squad: str | None) -> None:
    """Add @copilot to the roster, and check what it needs. Nothing is changed on GitHub."""
    from squadlab.connect.copilot import prerequisites
    from squadlab.connect.copilot.enlisting import Roster
    from squadlab.values.copilot import Copilot
    from squadlab.workspace.project import check_project, repository_root

    if off and auto_assign:
        raise click.UsageError("Give --off or --auto-assign, not both.")
    folder = check_project(project)
    if not (folder and (root := repository_root(folder))):
        raise click.ClickException(f"{folder} is not in a git repository. Give one with --project.")
    roster = Roster(folder, squad)
    member = roster.read() or Copilot()
    member = member if auto_assign is None else member.replace(auto_assign=auto_assign)
    roster.write(None if off else member)
    if off:
        say(f"@copilot is off the roster of {roster}.")
    else:
        switch = "on" if member.auto_assign else "off"
        say(f"@copilot is on the roster of {roster}, with auto-assign {switch}.")
    _see_to_workflow(root, member.auto_assign and not off)
    if not off:
        show_findings(prerequisites.findings(root, member.auto_assign))


def _see_to_workflow(root: Path, wanted: bool) -> None:
    from squadlab.connect.copilot.prerequisites import WORKFLOW, write_workflow

    if not wanted:
        if (root / WORKFLOW).exists():
            say(f"The label still assigns it, until you delete {WORKFLOW}.")
    elif write_workflow(root):
        say(f"{WORKFLOW} is written. Commit and push it, then label an issue squad:copilot.")
    else:
        say(f"{WORKFLOW} has other content, and is kept. Delete it to get squadlab's.")


COMMANDS = (copilot,)
