"""`squadlab doctor`."""

import json

import click

from squadlab.cli.printing import show_findings


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def doctor(as_json: bool) -> None:
    """Show what is set up, and how to set up the rest. Exits with 1 on a problem."""
    from squadlab.checkup import findings

    found = findings()
    if as_json:
        click.echo(json.dumps([one._asdict() for one in found], indent=2))
    else:
        show_findings(found)
    raise SystemExit(1 if any(one.status == "problem" for one in found) else 0)


COMMANDS = (doctor,)
