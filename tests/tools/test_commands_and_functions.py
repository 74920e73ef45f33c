import json
import re
from enum import StrEnum
from typing import Annotated, Literal

import pandas as pd
import pytest
from pydantic import Field

import squadlab as sl
from squadlab.testing import call
from tests.squads import FIXED, play, squad, task, use_tools, write


def command(text, **more):
    return call("run_command", command=text, **more)


def test_a_command_runs_on_the_worktrees_code_and_what_it_writes_is_kept(project):
    use = command("python -c 'import calc; print(calc.add(2, 3))' | tee out.txt; exit 3")
    run, results = use_tools(project, write(FIXED), use, command("sleep 20", timeout=1))

    assert results[1:] == ["5\n[Exit code 3]", "[Stopped after 1 seconds]"]
    assert run.files["out.txt"].read_text() == "5\n"


def test_a_background_server_can_be_reached_and_stopped(project):
    fetch = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8123/calc.py').status)"
    _, results = use_tools(
        project,
        command("python -u -m http.server 8123 --bind 127.0.0.1", background=True),
        command(f'for try in 1 2 3 4 5; do python -c "{fetch}" 2>&- && break; sleep 1; done'),
        call("stop_process", process=1),
        call("stop_process", process=1),
    )

    assert results[0].endswith("[Running as process 1]")
    assert results[1] == "200\n[Exit code 0]"
    assert "GET /calc.py" in results[2]
    assert "no process 1" in results[3]


def test_huge_output_is_cut_with_a_way_to_read_on(project):
    def read_on(turn):
        saved = re.search(r'read_file\("(.+)"\)', turn.results[0])[1]
        return call("read_file", path=saved, start=25_000, end=25_000)

    _, results = use_tools(project, command("seq 50000"), read_on)

    assert len(results[0]) < 20_000
    assert results[1] == "25000\n"


def test_a_typed_function_is_a_tool(project):
    def convert(amount: float, /, json: Literal["EUR", "USD"] = "EUR") -> dict:
        """Convert dollars."""
        return {json: amount * 2}

    async def fails(why: str) -> str:
        raise LookupError(why)

    team = squad(dev={"tools": [convert, fails]})
    calls = [
        call("convert", amount="2"),
        call("convert", amount=1, json="X"),
        call("fails", why="No"),
    ]
    script = {"Dev": [calls, "Done."], "Lead": ["Done."]}
    _, requests = play(script, team, project, plan=[task("a")])

    offered = {tool["function"]["name"]: tool["function"] for tool in requests[0].body["tools"]}
    assert "write_file" in offered
    assert offered["convert"]["description"] == "Convert dollars."
    assert offered["convert"]["parameters"]["properties"]["json"]["enum"] == ["EUR", "USD"]
    assert requests[1].results[0] == '{"EUR":4.0}'
    assert "'EUR' or 'USD'" in requests[1].results[1]
    assert requests[1].results[2] == "Error: LookupError: No"


def test_a_parameter_of_a_named_type_keeps_its_description_and_default(project):
    unit = StrEnum("Unit", ["km", "mi"])

    def measure(to: Annotated[unit, Field(description="Of the answer.")] = unit.km) -> str:
        return to

    script = {"Dev": ["Done."], "Lead": ["Done."]}
    _, requests = play(script, squad(dev={"tools": [measure]}), project, plan=[task("a")])

    offered = {tool["function"]["name"]: tool["function"] for tool in requests[0].body["tools"]}
    assert offered["measure"]["parameters"]["properties"]["to"] == {
        "type": "string",
        "enum": ["km", "mi"],
        "description": "Of the answer.",
        "default": "km",
    }


def test_a_functions_frames_and_arrays_arrive_whole_and_its_stop_iteration_is_an_error(project):
    def data() -> dict:
        frame = pd.DataFrame({"n": range(1200)}, index=range(2020, 3220))
        return {"frame": frame, "array": frame.n.to_numpy(), "top": frame.n.max()}

    def first() -> str:
        return next(iter(()))

    team = squad(dev={"tools": [data, first]})
    _, results = use_tools(project, call("data"), call("first"), team=team)

    assert json.loads(results[0]) == {
        "frame": ",n\n" + "".join(f"{2020 + n},{n}\n" for n in range(1200)),
        "array": list(range(1200)),
        "top": 1199,
    }
    assert "StopIteration" in results[1]


def test_a_function_that_json_cannot_call_is_refused_at_the_start(home):
    def describe(frame: pd.DataFrame) -> str:
        return str(frame)

    with pytest.raises(sl.SquadlabError, match="describe cannot be a tool"):
        play([], squad(dev={"tools": [describe]}))
    assert not list(home.iterdir())


def test_inputs_can_be_read_but_never_changed_or_committed(project):
    (project / ".gitignore").write_text("data/\n")
    (project / "data").mkdir()
    (project / "data/big.csv").write_text("x\n1\n")
    inputs = {"sales": pd.DataFrame({"n": [1, 2]}), "raw": "data/big.csv"}
    run, results = use_tools(
        project,
        call("read_file", path="inputs/sales.csv"),
        command("cat inputs/raw.csv data/big.csv > copy.txt; echo 2 >> inputs/raw.csv"),
        write("x", "inputs/raw.csv"),
        write("x", "data/big.csv"),
        inputs=inputs,
    )

    assert results[0] == "n\n1\n2\n"
    assert "read-only" in results[2]
    assert (project / "data/big.csv").read_text() == "x\n1\n"
    assert {name: path.read_text() for name, path in run.files.items()} == {
        "copy.txt": "x\n1\n" * 2
    }


def test_setup_runs_on_the_users_files_and_again_only_with_a_yes(project):
    (project / "requirements.txt").write_text("old")
    options = {"setup": "cp requirements.txt installed", "check": "cat installed"}
    change = write("new", "requirements.txt")

    refused, _ = use_tools(project, change, **options)
    allowed, _ = use_tools(project, change, allow=["setup"], **options)

    assert [run.recommended.check_output for run in (refused, allowed)] == ["old", "new"]
    assert any("Refused setup" in caution for caution in refused.cautions)
    assert allowed.recommended.changed == ["requirements.txt"]


def test_a_key_in_a_file_reaches_neither_the_model_nor_the_journal(project, monkeypatch, home):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-test-0123456789")
    (project / "notes.txt").write_text(f"Use {key}\n")
    calls = [call("read_file", path="notes.txt"), command("env; echo more >> notes.txt")]
    run, results = use_tools(project, *calls, check="cat notes.txt", objective=f"Mind {key}")

    assert results[0].startswith("Use [key hidden]\n")
    assert key not in "".join(results)
    assert key not in (run.journal.folder / "journal.jsonl").read_text()
    assert key not in run.to_html()
