"""Commands for a run that another process drives."""

import click

_run = click.argument("run_id", metavar="RUN")


@click.command()
@_run
@click.argument("text", metavar="[ANSWER]", required=False)
@click.option("--question", help="Its id. Needed if several are open.")
def answer(run_id: str, text: str | None, question: str | None) -> None:
    """Answer a run's question. With no ANSWER, show those that are open."""
    from squadlab.run.attention import printable
    from squadlab.run.run import load_run

    run = load_run(run_id)
    if not (waiting := run.questions):
        raise click.ClickException(f"Run {run.id} has no open question. It is {run.status}.")
    if text is None:
        for one in waiting:
            options = f" [{' / '.join(one.options)}]" if one.options else ""
            click.echo(printable(f"{one.id}, from {one.agent}: {one.text}{options}"))
        return
    if not question and len(waiting) > 1:
        names = ", ".join(one.id for one in waiting)
        raise click.ClickException(f"Several questions are open. Give --question: {names}")
    run.answer(question or waiting[0].id, text)
    click.echo("Answered.")


@click.command()
@_run
@click.argument("text")
def say(run_id: str, text: str) -> None:
    """Tell the lead of a live run something."""
    from squadlab.run.run import load_run

    load_run(run_id).say(text)
    click.echo("The lead will be told.")


@click.command()
@_run
def stop(run_id: str) -> None:
    """Stop a live run. Its work is kept, and squadlab resume goes on from it."""
    from squadlab.run.run import load_run

    run = load_run(run_id)
    run.stop()
    click.echo(f"Run {run.id} is {run.status}.")


COMMANDS = (answer, say, stop)
