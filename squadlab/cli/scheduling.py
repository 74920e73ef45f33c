"""Commands for schedules."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from squadlab.cli import options
from squadlab.cli.notebooks import report_on
from squadlab.cli.printing import say, show_frame, show_rows
from squadlab.errors import SquadlabError

if TYPE_CHECKING:
    from squadlab.scheduling.jobs import Job
    from squadlab.scheduling.ticker import Tick


def _load(_: click.Context, __: click.Parameter, name: str) -> "Job":
    from squadlab.scheduling.jobs import load_schedule

    return load_schedule(name)


_job = click.argument("job", metavar="NAME", callback=_load)


@click.group()
def schedule() -> None:
    """Run notebooks and squads at set times, with JupyterLab closed."""


@schedule.command()
@click.argument("what")
@click.argument("when")
@click.option("--timezone", help="Such as Europe/Berlin.  [default: this machine's]")
@click.option("--name", help="A schedule that has this name is replaced.")
@options.parameters
@click.option("--cwd", help="Where a notebook runs.  [default: its own folder]")
@click.option("--objective", help="What a squad should do.")
@click.option("--project", help="The folder that a squad works on.")
@options.check
@options.setup
@options.model
@options.allow
@click.option("--time-limit", type=float, help="Seconds for each firing.  [default: 3600]")
@click.option("--budget", type=float, help="US dollars for each firing.  [default: 5]")
@click.option("--env", multiple=True, help="The name of a variable that it needs.")
@click.option("--save-keys", is_flag=True, help="Keep its keys where cron finds them.")
@click.option("--notify", multiple=True, help="A mailtos:// or webhook address.")
@click.option("--try-notice", is_flag=True, help="Send a test message now.")
@click.option("--transcripts/--no-transcripts", default=False, help="In the report that is sent.")
@click.option("--code/--no-code", default=True, help="In the report that is sent.")
def add(what: str, when: str, texts: list[tuple[str, str]], **terms: Any) -> None:
    """Schedule WHAT, a notebook or a saved squad.

    WHEN is "hourly", "daily 02:30", "weekdays 07:00", "weekly mon 09:00" or a cron expression.
    """
    from squadlab.scheduling import making
    from squadlab.scheduling.notebooks import Notebook

    given = options.given(terms)
    if texts:
        given["parameters"] = Notebook(what).from_text(dict(texts))
    job = making.schedule(what, when, **given)
    say(f"{job.name}: {job.schedule.timing.words}. Next:")
    say(*(f"  {line}" for line in job.next_in_words()))


@schedule.command("list")
def list_() -> None:
    """List the schedules."""
    from squadlab.scheduling import making, store, tables, ticker

    if not (known := store.listing()):
        say("There are no schedules yet. Make one: squadlab schedule add")
        return
    columns = ("name", "when", "timezone", "next", "last_status", "paused")
    lines = [list(columns)]
    for one in known:
        row = tables.row_of(one)
        row["next"] = row["next"] and one.timing.spoken(row["next"])
        lines.append([row[column] or "-" for column in columns])
    show_rows(lines)
    if not ticker.is_ticking():
        say(making.NOT_TICKING, err=True)


@schedule.command()
@_job
@click.option("--csv", "file", type=options.FILE, help="Export it.")
def history(job: "Job", file: Path | None) -> None:
    """Show a schedule's last 20 firings, or export them all."""
    from squadlab.files import reporting
    from squadlab.scheduling.tables import spreadsheet

    if file:
        with reporting(f"write {file}"):
            file.write_bytes(spreadsheet(job.history).encode("utf-8-sig"))
        say(file)
    elif (table := job.history).empty:
        say(f"{job.name} has not fired yet.")
    else:
        show_frame(table.tail(20)[["due", "status", "cost", "missed", "models", "error"]])
        say(f"Last report: {job.executions[-1].report}")


@schedule.command()
@_job
def pause(job: "Job") -> None:
    """Stop a schedule from firing."""
    say(job.pause())


@schedule.command()
@_job
def resume(job: "Job") -> None:
    """Let a paused schedule fire again."""
    say(job.resume())


@schedule.command()
@_job
def run(job: "Job") -> None:
    """Fire a schedule now, and wait for it."""
    report_on(job.run_now(progress=True))


@schedule.command()
@_job
@click.option("--history", is_flag=True, help="Delete its reports and notebooks too.")
def delete(job: "Job", history: bool) -> None:
    """Delete a schedule. Its runs stay."""
    job.delete(history)
    say("Deleted.")


@schedule.command()
@click.option("--detach", is_flag=True, help="Leave what is due running, and exit at once.")
def tick(detach: bool) -> None:
    """Do what is due. Exits with 1 if any of it failed."""
    from squadlab.scheduling import ticker

    done = ticker.tick()
    _tell(done)
    failed = bool(done.problems)
    for execution in [] if detach else done.launched:
        say(execution.wait())
        failed |= not execution.ok
    raise SystemExit(int(failed))


@schedule.command()
def serve() -> None:
    """Tick every minute until interrupted. Firings that have begun go on after that."""
    from squadlab.scheduling import ticker

    say("Ticking every minute. Ctrl-C stops.")
    with suppress(KeyboardInterrupt):
        for done in ticker.serve():
            _tell(done)
    ticker.mark_stopped()


def _tell(done: "Tick") -> None:
    for execution in done.launched:
        with suppress(SquadlabError):
            name = (firing := execution.record.firing) and firing.name
            say(f"{time.strftime('%F %T')} Started {name}: {execution.folder}")
    say(*done.problems, err=True)


@schedule.command()
@click.option("--forget", is_flag=True, help="Remove the saved keys.")
def keys(forget: bool) -> None:
    """Save the keys that schedules need, from this shell, where only you can read them."""
    from squadlab.scheduling import environment, jobs

    if forget:
        environment.forget_keys()
        say("The saved keys are removed.")
        return
    saved = jobs.save_keys()
    say(f"Saved {', '.join(saved) or 'no key yet'} in {environment.vault_path()}")
    if missing := sorted(jobs.needed_keys() - (environment.vault().keys or {}).keys()):
        say(f"Still missing: {', '.join(missing)}. Set it, then: {environment.SAVE_KEYS}", err=True)


@schedule.command()
@click.option("--no-keys", is_flag=True, help="Do not save keys.")
@click.pass_context
def install(context: click.Context, no_keys: bool) -> None:
    """Have a systemd user timer or cron tick every minute, and save the keys that they lack."""
    from squadlab.scheduling import install as installing

    say(installing.install())
    if not no_keys:
        context.invoke(keys)


@schedule.command()
def uninstall() -> None:
    """Remove the timer or the crontab line."""
    from squadlab.scheduling import install as installing

    say(installing.uninstall())


COMMANDS = (schedule,)
