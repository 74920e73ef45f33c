import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import squadlab as sl
from squadlab.home import shipped
from squadlab.testing import ScriptedModel, call
from tests.squads import APPROVE, BROKEN, CHECK, FIXED, WRONG, git, write

SQUADLAB = str(Path(sys.executable).with_name("squadlab"))
HAND_OFF = call("hand_off", agent="Builder", text="Fix it.")


def squadlab(*arguments, **options):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True} | options
    return subprocess.run([SQUADLAB, *map(str, arguments)], check=False, **options)


@pytest.fixture
def serve(monkeypatch):
    """Make a script the default model of the commands that follow."""
    from squadlab.providers import catalog

    def serving(*builder, lead=(HAND_OFF, "Fixed.\x1b[2J")):
        script = {"Lead": lead, "Builder": builder, "Reviewer": [APPROVE]}
        servers.append(ScriptedModel(script).__enter__())
        catalog.set_default_model(servers[-1].model)
        return servers[-1]

    sl.set_default_squad("cli", sl.Squad.from_template("build-review").save())
    servers = []
    yield serving
    for server in servers:
        server.__exit__()


def test_a_run_shows_its_models_and_steps_and_can_then_be_applied(project, serve, tmp_path):
    serve(write(FIXED), "Done.")
    done = squadlab("run", "Fix add.", "--project", project, "--check", CHECK)

    assert done.returncode == 0, done.stderr
    assert done.stdout.index("on compatible/scripted") < done.stdout.index("write_file calc.py")
    assert "ready, the check passes" in done.stdout
    assert "\x1b" not in done.stdout
    assert "Fix add." in Path(done.stdout.split("Report: ")[1].strip()).read_text()
    assert (project / "calc.py").read_text() == BROKEN

    run = re.search(r"Run (\S+)", done.stdout)[1]
    assert run in squadlab("runs").stdout
    assert "+    return a + b" in squadlab("diff", run).stdout
    assert squadlab("accept", run).stdout.split()[-1] in git(project, "branch")
    assert squadlab("apply", run).stdout == "Changed calc.py\n"
    assert squadlab("report", run, cwd=tmp_path).stdout == f"{run}.html\n"


def test_a_failing_check_fails_the_command_and_more_rounds_resume_it(project, serve):
    serve(write(WRONG), ".", write(FIXED), ".", lead=[HAND_OFF, "It works!", HAND_OFF, "Fixed."])
    done = squadlab("run", "Fix add.", "--check", CHECK, "--max-rounds", 1, cwd=project)

    assert done.returncode == 1
    assert done.stdout.index("! The check fails") < done.stdout.index("It works!")
    run = re.search(r"Run (\S+)", done.stdout)[1]
    assert squadlab("resume", run, "--max-rounds", 2).returncode == 0


def test_at_a_terminal_a_question_is_answered_by_its_number(project, serve):
    scripted = serve(lead=[call("ask_user", question="Which?", options=["Red", "Blue"]), "Done."])
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"2\n")
    done = squadlab("run", "Paint.", "--project", project, stdin=terminal)
    os.close(keyboard)
    os.close(terminal)

    assert "Lead asks: Which?\n  1. Red\n  2. Blue" in done.stdout
    assert scripted.requests[-1].results == ["The user answers: Blue"]


def test_an_inputs_path_may_have_an_equals_sign_and_no_input_hides_another(
    project, serve, tmp_path
):
    scripted = serve(lead=["Done."])
    old, new = (tmp_path / f"year={year}" / "sales.csv" for year in (2026, 2027))
    for file in (old, new):
        file.parent.mkdir()
        file.write_text("total\n1\n")

    clash = squadlab("run", "Sum.", "--input", old, "--input", new, cwd=project)
    assert "two are called 'sales'" in clash.stderr
    done = squadlab("run", "Sum.", "--input", old, "--input", f"latest={new}", cwd=project)
    assert done.returncode == 0, done.stderr
    assert all(name in scripted.requests[0].prompt for name in ("inputs/sales", "inputs/latest"))


def test_bad_input_is_one_line_and_no_traceback():
    done = squadlab("run", "Go.", "--project", "/no/such/folder")

    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "/no/such/folder" in done.stderr


def test_the_demo_executes_its_notebook_and_reports_by_the_runs_own_record(serve, tmp_path):
    before = shutil.copytree(shipped("notebooks"), tmp_path / "before")
    scripted = serve(write("Notes.\n", "NOTES.md"), *["Done."] * 5)
    done = squadlab("demo")

    assert done.returncode == 1, done.stderr
    assert "Builder: write_file NOTES.md" in done.stdout
    assert "the check fails" in done.stdout
    assert "$0.50" in Path(done.stdout.split("Report: ")[1].strip()).read_text()
    first_task = next(turn for turn in scripted.requests if turn.agent == "Builder")
    assert "AssertionError" in first_task.prompt
    assert subprocess.run(["diff", "-r", before, shipped("notebooks")], check=False).returncode == 0
