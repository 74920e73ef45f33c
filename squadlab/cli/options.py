"""The arguments and options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from squadlab.run.run import Run

FILE = click.Path(dir_okay=False, path_type=Path)


def _load_run(_: click.Context, __: click.Parameter, run_id: str) -> "Run":
    from squadlab.run.run import load_run

    return load_run(run_id)


run = click.argument("run", callback=_load_run)
allow = click.option("--allow", multiple=True, help="A host, path or tool that needs no approval.")
check = click.option("--check", help="A command that exits with 0 when the work is right.")
model = click.option("--model", help="One model for every agent: a tier, or provider/id.")
parameters = click.option(
    "-p",
    "--parameter",
    "texts",
    nargs=2,
    multiple=True,
    metavar="NAME VALUE",
    help="For a notebook.",
)
python = click.option("--python", help="The interpreter or environment for commands.")
report = click.option("--report", type=FILE, help="Write the HTML report here.")
setup = click.option(
    "--setup", help="A command that installs dependencies. It may use the network."
)
universe = click.option("--universe", help="usual-suspects or oceans-eleven.")


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Without those that were left out, so that the Python defaults hold."""
    return {name: value for name, value in values.items() if value not in (None, ())}
