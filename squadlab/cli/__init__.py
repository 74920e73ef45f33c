"""The squadlab command. Each subcommand imports what it needs, so that `--help` is instant."""

import warnings
from typing import Any

import click

from squadlab.cli import (
    casting,
    copilot,
    doctor,
    notebooks,
    running,
    scheduling,
    squads,
    steering,
    stored,
    studies,
)
from squadlab.cli.printing import printable
from squadlab.errors import SquadlabError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
        try:
            return super().invoke(ctx)
        except SquadlabError as error:
            raise click.ClickException(printable(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="squadlab")
def main() -> None:
    """A workbench for squads of AI agents. Begin with: squadlab demo"""


for _command in (
    *notebooks.COMMANDS,
    *running.COMMANDS,
    *steering.COMMANDS,
    *stored.COMMANDS,
    *studies.COMMANDS,
    *scheduling.COMMANDS,
    *casting.COMMANDS,
    *copilot.COMMANDS,
    *doctor.COMMANDS,
    *squads.COMMANDS,
):
    main.add_command(_command)
