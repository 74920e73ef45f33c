"""The `%%squad` cell magic, which `%load_ext squadlab` adds. The cell is the objective."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from squadlab.errors import InvalidValueError
from squadlab.squad import Squad, chosen_squad

if TYPE_CHECKING:
    from squadlab.run.run import Run


@click.command("%%squad", add_help_option=False)
@click.option("--squad", help="A variable that holds a squad, or a saved squad's name.")
@click.option("--template", help="One of sl.templates().")
@click.option("--project", help="The folder to work on.")
@click.option("--check", help="A command that exits with 0 when the work is right.")
@click.option("--model", help="One model for everyone: a variable, a tier, or provider/id.")
@click.option("--budget", type=float, help="The most to spend, in US dollars.")
@click.option("--allow", multiple=True, help="A host, path or tool that needs no approval.")
@click.option("--input", "inputs", multiple=True, help="A variable that agents get as a file.")
@click.option("--output", help="A variable that holds a pydantic model, for run.output.")
@click.option("--as", "keep_as", default="run", show_default=True, help="The run's variable.")
@click.option("--no-wait", is_flag=True, help="Let the cell end while the run goes on.")
def _line() -> None:
    """Have a squad work on the objective in this cell. By default, sl.default_squad("magic")."""


def load_ipython_extension(shell: Any) -> None:
    from IPython.core.magic import no_var_expand

    def squad(line: str, cell: str) -> "Run":
        return _run(_parsed(line), cell, shell.user_ns)

    squad.__doc__ = _line.get_help(click.Context(_line, info_name=_line.name))
    shell.register_magic_function(no_var_expand(squad), "cell")


def _parsed(line: str) -> dict[str, Any]:
    try:
        options = _line.make_context(_line.name, shlex.split(line)).params
    except (click.ClickException, ValueError) as error:
        reason = error.format_message() if isinstance(error, click.ClickException) else error
        raise InvalidValueError(f"%%squad: {reason} (%%squad? lists the options)") from None
    if not options["keep_as"].isidentifier():
        raise InvalidValueError(
            f"%%squad: --as takes a variable's name, not {options['keep_as']!r}"
        )
    return options


def _run(options: dict[str, Any], objective: str, variables: dict[str, Any]) -> "Run":
    from squadlab.run.attention import shell

    def variable(name: str) -> Any:
        if name not in variables:
            raise InvalidValueError(f"%%squad: the notebook has no variable called {name!r}.")
        return variables[name]

    name, template = options.pop("squad"), options.pop("template")
    held = variables.get(name)
    squad = held if isinstance(held, Squad) else chosen_squad(name, template, "magic")
    keep_as, waits = options.pop("keep_as"), not options.pop("no_wait")
    options["inputs"] = {name: variable(name) for name in options["inputs"]}
    options["output"] = options["output"] and variable(options["output"])
    options["model"] = variables.get(options["model"], options["model"])
    run = variables[keep_as] = squad.start(objective, **options)
    if waits and shell():
        run.blocking = True
        run.show()
    return run.wait() if waits else run
