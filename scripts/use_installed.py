"""The half of scripts/check-wheel that runs in the fresh environment, in an empty home folder."""

import ast
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import squadlab as sl
from squadlab.providers.catalog import set_default_model
from squadlab.testing import Scripted, ScriptedModel, Turn, call

PACKAGE = Path(sl.__file__).parent
SAMPLE = PACKAGE / "shipped/notebooks/sample"
FROM_EXTRAS = {
    *("acp", "anyio", "httpx2", "mcp", "starlette", "uvicorn"),
    *("huggingface_hub", "mistralrs", "tqdm"),
    "apprise",
}


def every_file_is_shipped(tracked: list[str]) -> None:
    places = (
        PACKAGE.parent / name if name.startswith("squadlab/") else PACKAGE / "shipped" / name
        for name in tracked
    )
    missing = [str(place.relative_to(PACKAGE)) for place in places if not place.exists()]
    assert not missing, f"Not shipped: {missing}"


def every_import_is_declared() -> None:
    """Read from the source, since many imports are made only on first use."""
    required = [line for line in metadata.requires("squadlab") if "extra ==" not in line]
    declared = {"squadlab", *(canonical(re.match(r"[\w.-]+", line)[0]) for line in required)}
    providers = metadata.packages_distributions()
    undeclared = [
        module
        for module in sorted(set(imported()) - sys.stdlib_module_names - FROM_EXTRAS)
        if declared.isdisjoint(map(canonical, providers.get(module, ())))
    ]
    assert not undeclared, f"Imported, but not a dependency in pyproject.toml: {undeclared}"


def canonical(distribution: str) -> str:
    return re.sub(r"[_.]", "-", distribution).lower()


def imported() -> Iterator[str]:
    for file in set(PACKAGE.rglob("*.py")) - set(SAMPLE.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def fixing_the_sample(turn: Turn) -> Scripted:
    if "give_verdict" in turn.tools:
        return call("give_verdict", approve=True)
    if "hand_off" in turn.tools and len(turn.messages) == 1:
        return call("hand_off", agent="Builder", text="Fix the median.")
    if "edit_file" in turn.tools and not turn.step:
        old = "ordered[len(ordered) // 2]"
        new = f"({old} + ordered[(len(ordered) - 1) // 2]) / 2"
        return call("edit_file", path="stats.py", old=old, new=new)
    return "Fixed."


def a_squad_runs_and_its_widgets_open() -> None:
    from squadlab.ui.timeline import Timeline

    squad = sl.Squad.from_template("build-review")
    run = squad.run("Fix the median.", SAMPLE, check="python -m unittest")
    assert run.passed, run.cautions
    assert "stats.py" in run.to_html()
    for widget in (Timeline(run), sl.wizard(), squad.pick_models(), sl.workbench()):
        state = widget.get_state()
        assert "export default" in state["_esm"] and "--jp-" in state["_css"]


def the_command_runs_the_notebooks() -> None:
    Path("cases.csv").write_text(
        f"objective,project,hidden_check\nFix it,{SAMPLE},python -m unittest"
    )
    commands = [
        ["run", "compare-routings.ipynb", "-p", "cases", "cases.csv"],
        ["demo"],
        ["run", "run-squad.ipynb"],
    ]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(squadlab, commands))
    squadlab(["lab", "--version"])
    assert sl.load_run("squadlab-notebooks/example-run.squadrun").passed
    assert sl.runs()["ended_by"].eq("lead").all(), sl.runs()


def squadlab(arguments: list[str]) -> None:
    done = subprocess.run(["squadlab", *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"squadlab {' '.join(arguments)}:\n{done.stdout}{done.stderr}"


if __name__ == "__main__":
    assert PACKAGE.is_relative_to(sys.prefix), f"{PACKAGE} is not the installed package"
    every_file_is_shipped(Path(sys.argv[1]).read_text().splitlines())
    every_import_is_declared()
    with ScriptedModel(fixing_the_sample) as scripted:
        set_default_model(scripted.model)
        a_squad_runs_and_its_widgets_open()
        the_command_runs_the_notebooks()
    print(f"squadlab {metadata.version('squadlab')} works as installed.")
