import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

import squadlab as sl
from squadlab.scheduling import store, ticker
from squadlab.teams import saved
from squadlab.testing import ScriptedModel, call
from tests.scheduling.kit import (
    SQUADLAB,
    at,
    backdate,
    fixing,
    hollow,
    notebook,
    squadlab,
    tick_and_finish,
    tick_and_wait,
)
from tests.squads import CHECK, squad, until

START, ONE, TWO = "2020-01-01T00:30Z", "2020-01-01T01:00Z", "2020-01-01T02:00Z"
DIES_AFTER_CLAIMING = f"""
import datetime, os
from squadlab.scheduling import execution, ticker
execution.Execution.launch = lambda *_: os.kill(os.getpid(), 9)
ticker.tick(datetime.datetime.fromisoformat({ONE!r}))
"""


def hourly(team, project, **options):
    job = sl.schedule(team, "hourly", timezone="UTC", objective="Fix.", project=project, **options)
    return backdate(job, START)


def test_after_a_week_asleep_one_run_stands_for_all(fixers, project):
    job = hourly(fixers, project, check=CHECK)
    [execution] = tick_and_wait("2020-01-08T00:10Z")

    assert tick_and_wait("2020-01-08T00:11Z") == []
    [row] = job.history.itertuples()
    assert (row.due, row.missed, row.status) == (at("2020-01-08T00:00Z"), 167, "succeeded")
    assert (row.models, row.cost) == ("compatible/scripted", execution.runs[0].cost)
    assert (
        "167 missed firings, from Wednesday 1 January 2020, 01:00" in Path(row.report).read_text()
    )
    [run] = sl.runs().itertuples()
    assert (run.run, run.status, run.rounds, run.tasks_done) == (row.runs, "ready", 1, 1)


def test_tickers_at_once_fire_each_time_once(tmp_path):
    job = hollow(tmp_path, "hourly", START, timezone="UTC")
    together = threading.Barrier(4)

    def tick(now):
        together.wait()
        return tick_and_finish(now)

    hours = [at(ONE) + timedelta(hours=n) for n in range(10)]
    with ThreadPoolExecutor(4) as tickers:
        launches = [sum(map(len, tickers.map(tick, [now] * 4))) for now in hours]
    assert launches == [1] * 10
    assert list(job.history.due) == hours


def test_a_kill_between_claiming_and_running_loses_and_doubles_nothing(fixers, project):
    job = hourly(fixers, project)
    assert subprocess.run([sys.executable, "-c", DIES_AFTER_CLAIMING], check=False).returncode == -9
    assert list(job.history.status) == ["starting"]

    [first] = ticker.tick(at(ONE)).launched
    second = job.executions[0]
    second.launch(0)  # As a ticker would that took the first runner for dead.

    assert (first.process.wait(), second.process.wait()) == (0, 0)
    assert (list(job.history.status), len(sl.runs())) == (["succeeded"], 1)


def test_a_slow_run_neither_overlaps_nor_delays_and_a_killed_one_is_not_repeated(tmp_path, project):
    release = threading.Event()
    with ScriptedModel(lambda _: release.wait(60) and "Done.") as model:
        slow = hourly(squad().with_models(model.model), project)
        [execution] = ticker.tick(at(ONE)).launched
        until(lambda: model.requests)
        hollow(tmp_path, "hourly", START, timezone="UTC", name="other")

        assert [firing.name for firing in tick_and_finish(at(TWO))] == ["other"]
        with pytest.raises(sl.SquadlabError, match="is running now"):
            slow.run_now()
        execution.process.kill()
        execution.process.wait()
        release.set()

    assert "was killed" in ticker.tick(at(TWO)).problems[0]
    assert "Interrupted" in execution.report.read_text()
    backdate(slow, START, python=Path("/bin/sh"))
    assert [firing.due for firing in tick_and_finish(at(TWO))] == [at(TWO).timestamp()]
    assert slow.history.status[0] == "interrupted"


def test_a_clock_that_is_set_back_repeats_nothing(tmp_path):
    hollow(tmp_path, "hourly", START, timezone="UTC")
    assert [len(tick_and_finish(at(now))) for now in (TWO, ONE, TWO)] == [1, 0, 0]


def test_times_that_pass_during_a_pause_are_not_caught_up(tmp_path):
    job = hollow(tmp_path, "hourly", START, timezone="UTC").pause()
    assert tick_and_finish(at(TWO)) == []
    [first] = job.resume().next_times(1)
    assert [firing.missed for firing in tick_and_finish(first)] == [0]


def test_an_interpreter_that_cannot_start_fails_the_firing(tmp_path):
    mute = hollow(tmp_path, "daily", START, timezone="UTC", name="mute")
    gone = backdate(hollow(tmp_path, "daily", START, name="gone"), START, python=Path("/no/python"))
    for minute in range(4):
        for execution in ticker.tick(at(f"2020-01-02T12:0{minute}Z")).launched:
            execution.process.wait()
    assert "could not start squadlab" in mute.history.error.item()
    assert "Cannot start /no/python" in gone.history.error.item()


def test_a_schedule_from_a_newer_squadlab_stops_no_other(tmp_path):
    newer = hollow(tmp_path, "hourly", START, name="newer")
    hollow(tmp_path, "hourly", START, name="fine")
    (store.folder(newer.id) / store.FILE).write_text('{"format": 2}')
    done = ticker.tick(at(TWO))
    assert [execution.process.wait() for execution in done.launched] == [0]
    assert "upgrade squadlab" in done.problems[0]


def test_a_schedule_follows_its_squad_until_that_is_deleted(fixers, project):
    job = hourly(fixers, project)
    fixers.replace(name="Menders", max_rounds=2).save(replacing="Fixers")
    [execution] = tick_and_wait(ONE)
    team = execution.runs[0].journal.state.team
    assert (team.name, team.max_rounds) == ("Menders", 2)

    saved.delete("Menders")
    assert tick_and_wait(TWO) == []
    assert sl.schedules().paused.item() == "its squad was deleted"
    with pytest.raises(sl.SquadlabError, match="was deleted"):
        job.resume()


def test_a_firing_never_waits_for_an_answer_and_its_report_says_what_was_asked(project):
    ask = call("ask_user", question="Tabs or spaces?")
    with ScriptedModel([ask, "I assumed spaces."]) as model:
        execution = hourly(squad().with_models(model.model), project).run_now()
    page = execution.report.read_text()
    assert execution.ok
    assert page.index("I assumed spaces.") < page.index("Nobody was there to answer.")


def test_keys_reach_cron_through_the_users_file_alone(project, home, monkeypatch, capsys):
    key = "a-key-that-is-in-no-schedule"
    monkeypatch.setenv("TEAM_LOGIN", key)
    with ScriptedModel(fixing) as model:
        job = hourly(squad().with_models(model.model.replace(api_key_env="TEAM_LOGIN")), project)
        assert "It needs TEAM_LOGIN" in capsys.readouterr().err
        with monkeypatch.context() as cron:
            cron.delenv("TEAM_LOGIN")
            assert "no other model was tried" in job.run_now().error
        assert not model.requests

        subprocess.run([SQUADLAB, "schedule", "keys"], check=True, capture_output=True)
        monkeypatch.delenv("TEAM_LOGIN")
        assert job.run_now().ok

    [holder] = [
        path for path in home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()
    ]
    assert (holder.name, holder.stat().st_mode & 0o777) == ("secrets.json", 0o600)


def test_the_tickers_own_providers_never_change_the_model(tmp_path, monkeypatch):
    monkeypatch.setenv("SQUADLAB_MODEL", "fast")
    job = sl.schedule(notebook(tmp_path / "a.ipynb"), "daily")
    monkeypatch.setenv("SQUADLAB_MODEL", "premium")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another-providers-key")
    restored = job.schedule.order.environment.restored()
    assert (restored["SQUADLAB_MODEL"], "ANTHROPIC_API_KEY" in restored) == ("fast", False)


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_serve_fires_an_every_minute_schedule_twice(fixers, project):
    given = {"squad": "Fixers", "project": project, "check": CHECK}
    job = sl.schedule("run-squad.ipynb", "* * * * *", parameters=given)
    with subprocess.Popen([SQUADLAB, "schedule", "serve"]) as serving:
        try:
            until(lambda: sum(bool(one.record.started) for one in job.executions) == 2, seconds=200)
        finally:
            serving.terminate()
    first, second = (execution.wait() for execution in job.executions)

    assert list(job.history.status) == ["succeeded"] * 2
    assert second.record.firing.due - first.record.firing.due == 60
    assert set(sl.runs().run) == set(job.history.runs)
    assert all("is right now" in one.report.read_text() for one in (first, second))


def test_the_tick_command_waits_and_exits_by_the_outcome(fixers, project):
    hourly(fixers, project, check="false")
    done = squadlab("schedule", "tick")
    assert (done.returncode, "Started Fixers" in done.stdout) == (1, True)
    assert "fails: false" in done.stdout
