"""Commands for a run that another process drives."""

from typing import TYPE_CHECKING

import click

from squadlab.cli import options
from squadlab.cli.printing import say

if TYPE_CHECKING:
    from squadlab.run.run import Run


@click.command()
@options.run
@click.argument("text", metavar="[ANSWER]", required=False)
@click.option("--question", help="Its id. Needed if several are open.")
def answer(run: "Run", text: str | None, question: str | None) -> None:
    """Answer a run's question. With no ANSWER, show those that are open."""
    if not (waiting := run.questions):
        raise click.ClickException(f"Run {run.id} has no open question. It is {run.status}.")
    if text is None:
        for one in waiting:
            choices = f" [{' / '.join(one.options)}]" if one.options else ""
            say(f"{one.id}, from {one.agent}: {one.text}{choices}")
        return
    if not question and len(waiting) > 1:
        names = ", ".join(one.id for one in waiting)
        raise click.ClickException(f"Several questions are open. Give --question: {names}")
    run.answer(question or waiting[0].id, text)
    say("Answered.")


@click.command("say")
@options.run
@click.argument("text")
def tell(run: "Run", text: str) -> None:
    """Tell the lead of a live run something."""
    run.say(text)
    say("The lead will be told.")


@click.command()
@options.run
def stop(run: "Run") -> None:
    """Stop a live run. Its work is kept, and squadlab resume goes on from it."""
    run.stop()
    say(f"Run {run.id} is {run.status}.")


COMMANDS = (answer, tell, stop)
