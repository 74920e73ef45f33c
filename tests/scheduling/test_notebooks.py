import datetime as dt
import signal
import subprocess

import nbformat
import psutil
import pytest

import squadlab as sl
from squadlab.scheduling.execution import Execution
from squadlab.testing import ScriptedModel
from tests.scheduling.kit import HOSTILE, SQUADLAB, fixing, notebook, squadlab
from tests.squads import CHECK, squad, until

FIXERS = "import squadlab as sl\nsquad = sl.Squad.load('Fixers')"


def test_parameters_keep_their_types_and_all_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("SQUADLAB_HOME", str(tmp_path / "a {home}"))
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-that-a-cell-prints")
    given = {"code": "007", "on": False, "day": dt.date(2027, 1, 31), "text": f"{HOSTILE}\n!ls"}
    path = notebook(
        tmp_path / "{in} here" / "a.ipynb",
        "open('seen', 'w').write(repr([code, on, day, text]))",
        "import os; print('Key', os.environ['OPENAI_API_KEY'])",
        defaults="code = on = day = text = None",
    )
    before = path.read_bytes()
    execution = sl.run_notebook(path, given)

    assert execution.ok, execution.error
    assert (path.parent / "seen").read_text() == repr(list(given.values()))
    assert path.read_bytes() == before
    executed = nbformat.read(execution.notebook, 4)
    assert [cell.execution_count for cell in executed.cells] == [1, 2, 3, 4]
    for file in (execution.log, execution.notebook, execution.report):
        assert "Key [masked]" in file.read_text()


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("1 / n", "Cell 2 failed: ZeroDivisionError"),
        ("%no_such_magic", "Cell 2 failed: UsageError"),
        ("import os; os._exit(0)", "The kernel died"),
    ],
)
def test_the_exit_code_tells_of_a_failure(tmp_path, source, error):
    path = notebook(tmp_path / "a.ipynb", source, "print('Went on')", defaults="n = 1")
    done = squadlab("run", path, "-p", "n", "0", "--report", "out.html")
    assert done.returncode == 1
    assert f"Failed. {error}" in done.stdout
    assert "Went on" not in done.stdout
    page = (tmp_path / "out.html").read_text()
    assert error in page
    assert ">Cell 3<" not in page


def test_the_time_limit_ends_a_notebook(tmp_path):
    execution = sl.run_notebook(notebook(tmp_path / "a.ipynb", "while True: pass"), time_limit=0.5)
    assert (execution.status, execution.error) == (
        "failed",
        "The time limit of 0.5 seconds ended it.",
    )


def test_an_interrupt_ends_the_notebook_and_what_it_started(tmp_path, home):
    start = "import subprocess as s; p = s.Popen(['sleep', '99'], start_new_session=True)"
    path = notebook(tmp_path / "a.ipynb", start, "print(p.pid, flush=True); p.wait()")
    with subprocess.Popen([SQUADLAB, "run", path], stdout=subprocess.PIPE, text=True) as command:
        child = psutil.Process(int(command.stdout.readline()))
        command.send_signal(signal.SIGINT)
        assert command.wait() != 0
    until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    assert "stopped" in Execution(next((home / "executions").iterdir())).error


def test_runs_share_the_cap_and_one_that_fails_fails_the_notebook(tmp_path, project):
    with ScriptedModel(fixing, price=(0, 1000)) as model:
        squad(name="Fixers").with_models(model.model).save()
        runs = "for _ in range(9):\n    if squad.run('Fix.').ended_by == 'budget': break"
        execution = sl.run_notebook(notebook(tmp_path / "a.ipynb", FIXERS, runs), budget=1.1)

    assert [run.ended_by for run in execution.runs][0 :: len(execution.runs) - 1] == [
        "lead",
        "budget",
    ]
    assert 0 < execution.cost <= 1.1
    assert "ended as stopped. The budget" in execution.error


def test_runs_that_go_at_once_stay_within_the_cap(tmp_path):
    with ScriptedModel(lambda turn: "word " * 4000, price=(0, 200), latency=1) as model:
        squad(name="Fixers").with_models(model.model).save()
        runs = "runs = [squad.start('Talk.') for _ in range(4)]"
        execution = sl.run_notebook(notebook(tmp_path / "a.ipynb", FIXERS, runs), budget=1.5)

    assert len(execution.runs) == 4
    assert 1 < execution.cost <= 1.5
    assert "ended as stopped. The budget of $1.50" in execution.error


def test_a_password_with_escapes_is_masked_however_it_is_spelled(tmp_path):
    cells = ("print(password, [password])", "raise ValueError(password)")
    path = notebook(tmp_path / "a.ipynb", *cells, defaults="password = ''")
    execution = sl.run_notebook(path, {"password": "op\\en \"s\u00e9' sesame"})

    assert execution.error == "Cell 3 failed: ValueError: [masked]"
    for file in (execution.log, execution.notebook, execution.report):
        assert "sesame" not in file.read_text()


def test_a_run_that_no_cell_waits_for_is_seen_through(tmp_path, fixers):
    start = "run = squad.start('Fix.', check='false')"
    execution = sl.run_notebook(notebook(tmp_path / "a.ipynb", FIXERS, start))
    assert [run.status for run in execution.runs] == ["ready"]
    assert "The check of the squad run" in execution.error
    assert "is right now" in execution.report.read_text()


def test_the_shipped_notebook_runs_a_squad_from_any_folder(fixers, project):
    given = ("-p", "squad", "Fixers", "-p", "project", project.name, "-p", "check", CHECK)
    done = squadlab("run", "run-squad.ipynb", *given)
    assert done.returncode == 0, done.stdout
    assert sl.load_run(done.stdout.split("Runs: ")[1].split()[0]).passed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("-p", "dya", "1"), "Did you mean 'day'?"), (("--check", "true"), "not for notebooks")],
)
def test_a_wrong_option_is_refused_before_anything_runs(tmp_path, home, arguments, message):
    done = squadlab("run", notebook(tmp_path / "a.ipynb", defaults="day = 1"), *arguments)
    assert done.returncode != 0
    assert message in done.stderr
    assert not (home / "executions").exists()
