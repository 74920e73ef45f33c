import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

import squadlab as sl
from squadlab.testing import ScriptedModel, call, fail
from tests.squads import CHECK, FIXED, HAND_OFF, WRONG, squad, task, task_of, until, write


def sleepers():
    found = psutil.process_iter(["cmdline"])
    return [process for process in found if process.info["cmdline"] == ["sleep", "54321"]]


def test_stop_ends_commands_keeps_the_work_and_resume_finishes_it(project):
    def dev(turn):
        steps = [write(FIXED), call("run_command", command="sleep 54321"), "Done."]
        if task_of(turn) == "quick":
            steps = [write("Adds.\n", "README.md"), "Done."]
        return steps[turn.step]

    with ScriptedModel({"Dev": dev, "Lead": ["Both are in."]}) as scripted:
        plan = [task("quick"), task("slow")]
        run = squad().start("Go.", project, check=CHECK, plan=plan, model=scripted.model)
        until(lambda: sleepers() and "done" in set(run.tasks.status))
        with pytest.raises(sl.SquadlabError, match="still going"):
            run.accept()
        run.stop()

        assert (run.status, run.ended_by, sleepers()) == ("stopped", "user", [])
        assert {result.id for result in run.results} == {"quick", "slow"}
        assert run.resume().wait() is run

    assert (run.status, run.passed, sorted(run.files)) == ("ready", True, ["README.md", "calc.py"])
    assert "may or may not have taken effect" in scripted.requests[-2].results[-1]
    assert len(scripted.requests) == 6


def test_an_interrupt_stops_the_run_and_names_it(project):
    release = threading.Event()

    def interrupt(_):
        os.kill(os.getpid(), signal.SIGINT)
        return release.wait(30) and "Late."

    script = {"Lead": [HAND_OFF], "Dev": [write(FIXED), interrupt]}
    with ScriptedModel(script) as scripted, pytest.raises(KeyboardInterrupt) as raised:
        squad().run("Go.", project, model=scripted.model)
    release.set()

    run = sl.load_run(sl.runs().run[0])
    assert run.id in raised.value.__notes__[0]
    assert (run.status, run.files["calc.py"].read_text()) == ("stopped", FIXED)
    assert run.calls.error.iloc[-1] == "cancelled"


def test_a_run_can_be_stopped_the_moment_it_starts(project):
    with ScriptedModel(["Done."], latency=0.2) as scripted:
        run = squad().start("Go.", project, check=CHECK, model=scripted.model)
        run.stop()
        assert run.status == "stopped"
        assert run.resume().wait().report == "Done."


def test_the_time_limit_ends_a_run_and_a_timeout_only_the_wait():
    with ScriptedModel(["Late."], latency=60) as scripted:
        run = squad().start("Go.", model=scripted.model, time_limit=1)
        assert run.wait(timeout=0.01).status == "running"
        assert (run.wait().status, run.ended_by) == ("stopped", "time_limit")


def test_more_rounds_let_a_run_go_on_from_its_failed_work(project):
    again = call("write_plan", tasks=[{"id": "b", "agent": "Dev", "text": "b", "after": ["task"]}])
    mend = call("edit_file", path="calc.py", old="*", new="+")
    script = {
        "Lead": [HAND_OFF, "Not yet.", again, "Fixed."],
        "Dev": [write(WRONG), ".", mend, "."],
    }
    with ScriptedModel(script) as scripted:
        run = squad(max_rounds=1).run("Go.", project, check=CHECK, model=scripted.model)
        assert (run.ended_by, run.passed) == ("round_limit", False)
        with pytest.raises(sl.SquadlabError, match="higher max_rounds"):
            run.resume()
        run.resume(max_rounds=2).wait()

    assert (run.ended_by, run.passed, run.report) == ("lead", True, "Fixed.")
    with pytest.raises(sl.SquadlabError, match="revise"):
        run.resume()


def test_a_run_whose_lead_failed_can_be_resumed_with_its_functions_handed_back():
    def lookup(word: str) -> str:
        return word.upper()

    with ScriptedModel([fail(400, "Not today."), "Done."]) as scripted:
        team = squad(dev={"tools": [lookup]}).with_models(scripted.model)
        run = sl.load_run(team.run("Go.").id)
        assert (run.status, run.ended_by) == ("failed", "error")
        assert "Not today." in run.error
        with pytest.raises(sl.SquadlabError, match="squad="):
            run.resume()
        assert run.resume(squad=team).wait().report == "Done."


def test_a_killed_process_leaves_an_interrupted_run_that_resumes_with_its_files(project):
    def killed(_):
        assert sl.load_run(sl.runs().run[0]).status == "running"
        child.kill()
        return "Lost."

    edit = call("edit_file", path="calc.py", old="-", new="+")
    append = call("run_command", command="echo once >> log.txt")
    script = {"Lead": [HAND_OFF, "Fixed."], "Dev": [append, edit, killed, "Done."]}
    with ScriptedModel(script) as scripted:
        model = f"sl.Model('compatible/m', base_url={scripted.model.base_url!r})"
        program = f"squad().run('Go.', {str(project)!r}, check={CHECK!r}, model={model})"
        imports = "import squadlab as sl; from tests.squads import squad"
        child = subprocess.Popen([sys.executable, "-c", f"{imports}; {program}"])
        child.wait()
        run = sl.load_run(sl.runs().run[0])
        with (run.journal.folder / "journal.jsonl").open("ab") as journal:
            journal.write(b'{"type":"Repl')
        assert run.status == "interrupted"
        run.resume().wait()

    assert (run.status, run.passed, run.files["log.txt"].read_text()) == ("ready", True, "once\n")
    assert sl.load_run(run.id).calls.equals(run.calls)
