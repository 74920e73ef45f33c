"""`squadlab doctor`."""

import json
from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from squadlab.connect.finding import Finding

_COLOURS = {"ok": "green", "problem": "red", "unknown": "yellow"}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def doctor(as_json: bool) -> None:
    """Show what is set up, and how to set up the rest. Exits with 1 on a problem."""
    from squadlab.checkup import findings

    found = findings()
    if as_json:
        click.echo(json.dumps([one._asdict() for one in found], indent=2))
    else:
        show(found)
    raise SystemExit(1 if any(one.status == "problem" for one in found) else 0)


def show(findings: Iterable["Finding"]) -> None:
    from squadlab.run.attention import printable

    for area, found in groupby(findings, lambda one: one.area):
        click.secho(area.capitalize(), bold=True)
        for one in found:
            status = click.style(f"{one.status:8}", fg=_COLOURS.get(one.status))
            words = ". ".join(filter(None, (one.detail.rstrip("."), one.fix)))
            click.echo(f"  {status} {one.name:12}  {printable(words)}".rstrip())


COMMANDS = (doctor,)
