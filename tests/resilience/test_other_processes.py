import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

import squadlab as sl
from squadlab.cli import main
from squadlab.journal.log import Journal, run_ids
from squadlab.run.run import Run
from squadlab.testing import ScriptedModel, call
from tests.squads import squad, until


def command(*words):
    return CliRunner().invoke(main, words).output


def script(turn):
    if not turn.tools or "set_model" in turn.tools:
        return "No directions."
    told = [m["content"] for m in turn.messages[1:] if m["role"] in ("tool", "user")]
    return " ".join(told) or call("ask_user", question="Which colour?")


@pytest.fixture
def asking():
    """A process whose run waits for an answer, and that run as seen from here."""
    with ScriptedModel(script) as scripted:
        model = f"sl.Model('compatible/m', base_url={scripted.model.base_url!r})"
        imports = "import squadlab as sl; from tests.squads import squad"
        program = f"{imports}; squad().start('Go.', model={model}, attended=True).wait(60)"
        with subprocess.Popen([sys.executable, "-c", program]) as child:
            try:
                until(lambda: scripted.requests)
                run = sl.load_run(run_ids()[0])
                until(lambda: run.questions)
                yield child, run
            finally:
                child.kill()


def test_another_process_can_direct_tell_and_answer_a_run(asking):
    _, run = asking
    assert (run.drives, command("answer", run.id)) == (False, "q1, from Lead: Which colour?\n")
    with pytest.raises(sl.SquadlabError, match="No question 'q7' is open"):
        run.answer("q7", "Red")
    run.direct(max_parallel=2)
    command("say", run.id, "Be brief.")
    assert command("answer", run.id, "Teal") == "Answered.\n"

    assert "Teal" in run.wait().report
    assert "Be brief." in run.report
    assert run.journal.state.max_parallel == 2


def test_another_process_can_stop_a_run_and_take_it_over(asking):
    _, run = asking
    with pytest.raises(sl.SquadlabError, match="still going"):
        run.resume()
    assert command("stop", run.id) == f"Run {run.id} is stopped.\n"
    assert run.resume(attended=False).wait().status == "ready"


def test_a_question_outlives_its_process_and_a_watcher_follows_the_resumed_run(asking):
    child, watcher = asking
    child.kill()
    child.wait()
    with ThreadPoolExecutor(4) as pool:  # No reader takes another for the writer.
        assert set(pool.map(lambda _: sl.load_run(watcher.id).status, range(60))) == {"interrupted"}
    assert [(q.id, q.text) for q in watcher.questions] == [("q1", "Which colour?")]
    with pytest.raises(sl.SquadlabError, match="Resume it first"):
        watcher.answer("q1", "Teal")

    resumed = sl.load_run(watcher.id).resume(attended=True)
    until(lambda: watcher.status == "waiting")
    watcher.answer("q1", "Teal")
    assert "Teal" in watcher.wait().report
    assert watcher.calls.equals(resumed.wait().calls)
    assert len(watcher.calls) == 2


def test_a_run_that_was_driven_here_can_be_stopped_after_another_has_resumed_it():
    with ScriptedModel(script) as scripted:
        run = squad().start("Go.", model=scripted.model, attended=True)
        until(lambda: run.questions)
        run.stop()
        other = Run(Journal.open(run.id)).resume(attended=True)
        run.stop()
        assert (run.status, other.status) == ("stopped", "stopped")
