import subprocess
import sys

import pytest

import squadlab as sl
from squadlab.connect.agents import readiness, statuses, turn_off, turn_on
from squadlab.connect.agents.launch import Launch
from squadlab.errors import AgentUnavailableError
from squadlab.study.mishaps import mishap
from squadlab.testing import ScriptedModel
from tests.squads import FIXED, play, squad, task, until, write

OTHER = sl.Agent(name="Other", role="developer", job="builds too")


@pytest.mark.parametrize(
    ("step", "told"),
    [
        (["crash"], "exit code 3. It last printed:\nA banner, which is no message.\nout of cheese"),
        (["babble"], "prints text that is not the Agent Client Protocol"),
        (["end", "refusal"], "refused to go on"),
        (["no_such_step"], "failed: Internal error"),
    ],
)
def test_a_broken_agent_fails_its_own_task_and_leaves_no_process(stage, project, step, told):
    dev = {"agent": stage.actor([["daemon"], ["write", "half.txt", "x"], step])}
    script = {"Other": [write(FIXED), "Done."], "Lead": "Reported."}
    plan = [task("broken"), task("sound", agent="Other")]
    run, _ = play(script, squad(OTHER, dev=dev), project, plan=plan)

    tasks = run.journal.state.tasks
    assert (run.status, tasks["broken"].status, tasks["sound"].status) == (
        "ready",
        "failed",
        "done",
    )
    assert told in tasks["broken"].error
    assert (mishap(run.journal.state) is None) == (step == ["end", "refusal"])
    assert tasks["broken"].commit
    assert not stage.survivors()


def test_an_agent_that_never_answers_is_ended_at_its_time_limit(stage, project, monkeypatch):
    monkeypatch.setattr(readiness, "GREETING_SECONDS", 0.5)
    mute = ["sh", "-c", f'echo "{{\\"pid\\": $$}}" >> {stage.folder}/log; exec sleep 600']
    run = stage.work(project, dev={"agent": mute, "task_timeout": 2})
    assert run.journal.state.tasks["work"].error == "Dev passed task_timeout=2 seconds."
    assert not stage.survivors()


def test_stop_ends_all_its_processes_and_resume_goes_on_from_its_files(stage, project):
    first = [["write", "calc.py", FIXED], ["daemon"], ["hang"]]
    second = [["unasked", "grep -q 'a + b' calc.py"], ["say", "Finished."]]
    team = squad(dev={"agent": stage.actor(first, second)})
    with ScriptedModel(["Reported."]) as scripted:
        run = team.start("Fix add.", project, model=scripted.model, plan=[task("work")])
        until(lambda: stage.logged("hanging"))
        run.stop()
        run.wait()
        assert (run.status, stage.survivors()) == ("stopped", [])
        run.resume()
        run.wait()
    assert run.journal.state.tasks["work"].answer == "Finished."
    assert "You were interrupted" in stage.logged("prompt")[1]


def test_killing_python_leaves_no_agent_behind(stage, pytestconfig):
    command = stage.actor([["daemon"], ["hang"]])
    program = (
        "import sys, tests.squads as s\n"
        "s.play([], s.squad(dev={'agent': sys.argv[1:]}), plan=[s.task('a')])"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, *command], cwd=pytestconfig.rootpath
    ) as p:
        try:
            until(lambda: stage.logged("hanging"), 90)
        finally:
            p.kill()
    assert until(lambda: not stage.survivors())


def test_a_reported_cost_over_the_budget_stops_it(stage, project):
    run = stage.work(project, ["spend", 0.4], ["spend", 1.5], ["hang"], budget=1)
    assert (run.status, run.ended_by, run.cost) == ("stopped", "budget", 1.5)
    assert not stage.survivors()


def test_one_that_needs_setting_up_is_named_before_the_run_starts(stage):
    def refusal(**dev):
        with pytest.raises(AgentUnavailableError) as caught:
            play([], squad(dev=dev))
        return str(caught.value)

    assert "Dev cannot work. nowhere-agent is not installed" in refusal(agent=["nowhere-agent"])
    assert "is signed out. Sign in" in refusal(agent=stage.actor(traits=["signed-out"], greet=True))
    assert "no model 'huge'. It offers: small, large" in refusal(agent=stage.actor(), model="huge")
    turn_off("codex")
    assert "turn_on('codex')" in refusal(agent="codex")
    assert sl.runs().empty


def test_statuses_say_which_presets_can_be_used(stage, monkeypatch):
    for program, traits in (("copilot", []), ("gemini", ["signed-out"]), ("opencode", [])):
        (stage.folder / program).write_text(
            f"#!/bin/sh\nexec {' '.join(stage.actor(traits=traits))}"
        )
        (stage.folder / program).chmod(0o700)
    monkeypatch.setenv("PATH", str(stage.folder))
    turn_off("opencode")
    turn_off("copilot")
    turn_on("copilot")

    found = {status.name: status for status in statuses()}
    assert [status.state for status in found.values()] == [
        "missing",
        "missing",
        "refusing",
        "ready",
        "off",
    ]
    assert "npm install -g @agentclientprotocol/codex-acp" in found["codex"].fix
    assert "GEMINI_API_KEY" in found["gemini"].fix


def test_passwords_are_withheld_however_their_variables_are_named(monkeypatch):
    login = "scheme://me:hunter2@db.test/x"
    secrets = dict.fromkeys(["PGPASSWORD", "MYSQL_PWD", "SMTP_PASS", "API_KEYS"], "hunter2")
    secrets |= {"DATABASE_URL": login}
    needed = {"https_proxy": login, "PWD": "/", "SSH_ASKPASS": "ask", "MAX_TOKENS": "9"}
    for name, value in (secrets | needed).items():
        monkeypatch.setenv(name, value)
    assert Launch(("agent",)).environment.keys() & (secrets | needed).keys() == needed.keys()


def test_a_model_name_cannot_become_another_flag():
    launch = Launch("copilot", model="--yolo", effort="low")
    assert launch.arguments == ["--acp", "--model=--yolo", "--reasoning-effort=low"]


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"agent": "claude"}, "Did you mean 'claude-code'"),
        ({"agent": "my-agent --acp"}, "as a list"),
        ({"agent": []}, "at least 1"),
        ({"agent": "codex", "agent_env": ["KEY=sk-123"]}, "not its value"),
        ({"agent_env": ["KEY"]}, "goes with agent="),
    ],
)
def test_a_mistake_in_the_agent_is_explained(fields, told):
    with pytest.raises(sl.SquadlabError, match=told):
        sl.Agent(role="developer", **fields)
