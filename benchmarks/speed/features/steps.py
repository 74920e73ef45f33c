"""What is timed. The order matters: a step may use what an earlier one left."""

import shlex

import squadlab as sl
from benchmarks.speed.features.world import Step, World
from squadlab.scheduling.ticker import tick
from squadlab.ui.timeline import Timeline

_MODELS = ["anthropic/claude-sonnet-4-5", "openai/gpt-4o", "google/gemini-2.5-pro"]


def _with_data(world: World) -> sl.Run:
    return world.small_run(inputs={"data": world.folder / "data.bin"}, reuse=True)


def _compare(world: World) -> None:
    cases = [sl.Case(objective=f"Say {n}.", expected="Done.") for n in range(world.n // 5)]
    routings = {"once": world.squad.replace(max_rounds=1), "usual": world.squad}
    assert sl.compare(None, cases, routings, show=False).trials["solved"].all()


def _tab(name: str) -> Step:
    return lambda _: sl.workbench().act("tab", name)


def _typing(_: World) -> None:
    panel = sl.workbench()
    for length in range(10):
        panel.put("objective", "x" * length)


def _command(line: str) -> Step:
    return lambda world: world.program(*shlex.split(line.replace("RUN", world.run.id)))


def _notebook(name: str) -> Step:
    def execute(world: World) -> None:
        assert sl.run_notebook(world.folder / name).ok

    return execute


IN_PROCESS: dict[str, dict[str, Step]] = {
    "Python": {
        "save a squad, among n": lambda w: w.squad.save(),
        "load a squad, among n": lambda w: sl.Squad.load("Bench"),
        "squads(), of n": lambda w: sl.squads(),
        "save a template of n agents": lambda w: w.crowd.save_as_template(),
        "templates()": lambda w: sl.templates(),
        "from_template, of n agents": lambda w: sl.Squad.from_template("Crowd"),
        "cast n roles": lambda w: sl.cast(["developer"] * w.n),
        "to_folder, n agents": lambda w: w.crowd.to_folder(w.folder),
        "from_folder, n agents": lambda w: sl.Squad.from_folder(w.folder),
        "models()": lambda w: sl.models(),
        "a small run, on 10n files": lambda w: w.small_run(),
        "reuse=True, among n runs": lambda w: w.small_run(reuse=True),
        "reuse=True with 0.4n MB of input, first": _with_data,
        "reuse=True with 0.4n MB of input, again": _with_data,
        "load_run, n tasks and files": lambda w: sl.load_run(w.run.id),
        "to_html, n tasks and files": lambda w: w.run.to_html(),
        "export, n tasks and files": lambda w: w.run.export(w.folder / "run"),
        "load_run of that export": lambda w: sl.load_run(w.folder / "run.squadrun"),
        "fork, to redo n files": lambda w: w.run.fork("write").wait(),
        "accept, n files": lambda w: w.run.accept(),
        "apply, n files": lambda w: w.run.recommended.apply(),
        "compare, 0.4n trials": _compare,
        "compare again, with nothing to run": _compare,
        "verdict, 60n trials": lambda w: sl.Study.from_frame(w.trials).verdict(),
        "plot, 60n trials": lambda w: sl.Study.from_frame(w.trials).plot(),
        "a study's to_html, 60n trials": lambda w: sl.Study.from_frame(w.trials).to_html(),
        "reprice, 1000n calls": lambda w: sl.reprice(w.calls, _MODELS),
        "schedule, among n": lambda w: sl.schedule(w.folder / "cells.ipynb", "0 0 1 1 *"),
        "schedules(), of n": lambda w: sl.schedules(),
        "tick, n schedules and none due": lambda w: tick(),
    },
    "Widget": {
        "wizard()": lambda w: sl.wizard(),
        "wizard(squad), n agents": lambda w: sl.wizard(w.crowd),
        "pick_models(), n runs": lambda w: w.squad.pick_models(),
        "pick_models(), n agents": lambda w: w.crowd.pick_models(),
        "workbench(), n of everything": lambda w: sl.workbench(),
        "the same, then ten keystrokes": _typing,
        **{
            f"the same, then its {name} tab": _tab(name)
            for name in ("history", "squads", "schedules", "agents", "settings")
        },
        "a run's view, n tasks and files": lambda w: Timeline(w.run)._repr_mimebundle_(),
    },
}

_COMMANDS = (
    "python -c pass",
    "python -c 'import squadlab as sl; sl.workbench()'",
    "squadlab --help",
    "squadlab templates",
    "squadlab squads",
    "squadlab squads show Bench",
    "squadlab cast preview",
    "squadlab runs",
    "squadlab diff RUN",
    "squadlab report RUN",
    "squadlab run 'Hand off.' --squad Bench --project project",
    "squadlab compare cases.csv --squad Bench",
    "squadlab schedule list",
    "squadlab schedule tick",
    "squadlab doctor",
)

IN_SUBPROCESS: dict[str, dict[str, Step]] = {
    "Command": {line: _command(line) for line in _COMMANDS},
    "papermill": {
        "n/2 cells, bare": _command("papermill cells.ipynb out.ipynb"),
        "n/2 cells, run_notebook": _notebook("cells.ipynb"),
        "a small run, bare": _command("papermill squad.ipynb out.ipynb"),
        "a small run, run_notebook": _notebook("squad.ipynb"),
    },
}
