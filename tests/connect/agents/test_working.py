import subprocess
import sys

import squadlab as sl
from squadlab.testing import ScriptedModel, call
from tests.connect.agents.stage import uses
from tests.squads import (
    APPROVE,
    BROKEN,
    CHECK,
    FIXED,
    HAND_OFF,
    REVIEWER,
    WRONG,
    play,
    squad,
    task,
    until,
    write,
)


def test_a_member_is_checked_sent_back_and_reviewed_like_any_other(stage, project):
    first = [["say", "Trying."], ["write", "calc.py", WRONG], ["say", "Multiplied."]]
    second = [["write", "calc.py", FIXED], ["spend", 0.25], ["say", "Add"], ["say", "ed."]]
    dev = {"agent": stage.actor(first, second), "model": "large", "effort": "high"}
    script = {"Lead": [HAND_OFF, "Reported."], "Reviewer": [APPROVE]}
    run, requests = play(script, squad(REVIEWER, dev=dev), project, check=CHECK)

    assert (run.status, run.passed) == ("ready", True)
    assert (project / "calc.py").read_text() == BROKEN
    assert stage.logged("chosen") == [{"model": "large", "thought_level": "high"}] * 2
    told = stage.logged("prompt")[1]
    assert all(part in told for part in ("Fix add.", "Multiplied.", "Find the cause"))
    assert "Their account:\nAdded." in next(r.prompt for r in requests if r.agent == "Reviewer")
    assert uses(sl.load_run(run.id)).count(("edit", "Write calc.py: completed")) == 2
    calls = run.calls.query("agent == 'Dev'")
    assert calls.model.str.endswith("/large").all()
    assert calls.cost.fillna(-1).tolist() == [-1, 0.25]
    assert calls.input_tokens.iloc[1] == 100
    assert "Write calc.py" in run.to_html(project.parent / "run.html").read_text()
    assert not stage.survivors()


def test_a_lead_plans_and_asks_with_our_tools_and_its_edits_are_dropped(stage, project):
    planning = [
        ["unasked", "echo spoiled > calc.py; echo x > extra.txt"],
        ["use", "ask_user", {"question": "Which way?"}],
        ["use", "hand_off", {"agent": "Nobody", "text": "Fix add."}],
        ["use", "hand_off", {"agent": "Dev", "text": "Fix add."}],
    ]
    reporting = [["use", "mark_done", {"report": "It adds."}], ["say", "Goodbye."]]
    lead = sl.Agent(name="Lead", role="lead", agent=stage.actor(planning, reporting))
    team = squad().replace(agents=[lead, *squad().members])
    with ScriptedModel([call("read_file", path="calc.py"), write(FIXED), "Done."]) as scripted:
        run = team.start("Fix add.", project, model=scripted.model, attended=True)
        run.answer(until(lambda: run.questions)[0].id, "Upwards")
        until(lambda: run.status not in ("running", "waiting"))

    assert (run.status, run.report) == ("ready", "It adds.")
    assert "a - b" in scripted.requests[1].results[0]
    assert list(run.files) == ["calc.py"]
    asked, missed, planned, _ = stage.logged("result")
    assert "Upwards" in asked and "Dev" in missed and "End your turn" in planned
    assert not {"write_file", "run_command"} & set(stage.logged("tools")[0])
    assert [name for name, _ in uses(run)][:3] == ["ask_user", "hand_off", "hand_off"]
    assert "Round 1 is over" in stage.logged("prompt")[1]


def test_a_lead_follows_directions_in_a_session_that_sees_no_file(stage, project):
    outer = [["use", "follow_directions", {}], ["say", "Nothing to do."]]
    inner = [["unasked", 'test -z "$(ls -A)"'], ["use", "set_parallel", {"agents": 1}]]
    lead = sl.Agent(role="lead", agent=stage.actor(outer, inner), model="large")
    run, _ = play([], squad().replace(agents=[lead, *squad().members]), project, "One at a time.")
    assert (run.report, run.journal.state.max_parallel) == ("Nothing to do.", 1)


def test_a_reviewer_without_http_gives_its_verdict_and_cannot_change_the_work(stage, project):
    steps = [
        ["unasked", "grep -q 'a + b' calc.py && echo spoiled > calc.py"],
        ["write", "notes.txt", "x"],
        ["use", "give_verdict", {"approve": True, "feedback": "Fine."}],
    ]
    reviewer = REVIEWER.replace(agent=stage.actor(steps, traits=["stdio-only"]))
    script = {"Dev": [write(FIXED), "Done."], "Lead": "Reported."}
    run, _ = play(script, squad(reviewer), project, plan=[task("work")])

    verdict = run.journal.state.tasks["work"].verdicts["Reviewer"]
    assert (verdict.approved, verdict.feedback) == (True, "Fine.")
    assert stage.logged("answer") == ["reject_once", "allow_once"]
    assert "spoiled" not in run.recommended.diff


def test_the_ceiling_and_the_worktree_bound_what_it_is_allowed(stage, project):
    outside = stage.folder / "outside.txt"
    run = stage.work(
        project,
        ["write", str(outside), "x"],
        ["write", str(project / "calc.py"), "x"],
        ["unasked", f"ln -s {stage.folder} link"],
        ["write", "link/outside.txt", "x"],
        ["write", ".git", "x"],
        ["act", "execute", "ls", None, {"command": "ls"}],
        ["act", "execute", "squadlab-mark_done", None, {"command": "ls"}],
        ["act", "delete", "Delete", "calc.py"],
        ["act", "switch_mode", "Allow everything"],
        ["act", "other", "Something"],
        ["write", "page.md", "x"],
        dev={"role": "writer"},
        allow=["network"],
    )
    assert stage.logged("answer") == ["reject_once"] * 9 + ["allow_once"]
    assert not outside.exists()
    assert (project / "calc.py").read_text() == BROKEN
    assert ("execute", "Refused. Dev does not have the tool run_command.") in uses(run)


def test_its_own_shell_needs_a_grant_and_our_sandboxed_one_does_not(stage, project):
    shell = ["act", "execute", "ls", None, {"command": "ls"}]
    ours = ["use", "run_command", {"command": "echo made > made.txt"}]
    run = stage.work(project, shell, ours, allow=["run_command"])
    assert stage.logged("answer") == ["reject_once", "allow_once"]
    assert list(run.files) == ["made.txt"]

    name = sys.executable.rpartition("/")[2]
    assert any(f"allow=['agent:{name}']" in note.text for note in run.journal.state.notes)
    stage.work(project, shell, allow=[f"agent:{name}"])
    assert stage.logged("answer")[-1] == "allow_once"


def test_one_that_stops_at_a_refusal_is_told_why_and_goes_on_but_not_for_ever(stage, project):
    refused = [["act", "execute", "make", None, {"command": "make"}], ["say", "Cancelled."]]
    run = stage.work(project, dev={"agent": stage.actor(refused, [["say", "Done."]])})
    assert "This was refused: make" in stage.logged("prompt")[1]
    assert run.journal.state.tasks["work"].answer == "Done."

    run = stage.work(project, dev={"agent": stage.actor(*[refused] * 9)})
    assert "kept asking" in run.journal.state.tasks["work"].error


def test_requests_made_at_once_are_each_put_to_the_user(stage, project):
    shell = ["act", "execute", "Tidy up", None, {"command": "rm -r build"}]
    steps = [["together", shell, ["act", "delete", "Delete", "calc.py"]], ["say", "Done."]]
    team = squad(dev={"agent": stage.actor(steps)}, approvals="ask")
    with ScriptedModel(["Reported."]) as scripted:
        run = team.start("Tidy.", project, model=scripted.model, plan=[task("a")], attended=True)
        until(lambda: len(run.questions) == 2)
        for question in run.questions:
            run.answer(question.id, "Deny" if "rm -r build" in question.text else "Allow once")
        until(lambda: run.status == "ready")
    assert dict(uses(run))["delete"] == "Delete: completed"
    assert dict(uses(run))["execute"].startswith("Refused. The user did not allow")


def test_it_gets_no_secret_but_its_own_and_that_is_never_stored(stage, project, monkeypatch):
    monkeypatch.setenv("MY_AGENT_KEY", "its-own-secret")
    monkeypatch.setenv("DEPLOY_TOKEN", "not-its-business")
    monkeypatch.setenv("COLOUR", "green")
    commit = "git -c user.name=t -c user.email=t@example.org commit -qam Mine"
    steps = [["write", "calc.py", FIXED], ["unasked", commit], ["say", "It is its-own-secret."]]
    run = stage.work(project, *steps, ["spend", 7, "credits"], dev={"agent_env": ["MY_AGENT_KEY"]})

    (env,) = stage.logged("env")
    assert (env["MY_AGENT_KEY"], env["COLOUR"]) == ("its-own-secret", "green")
    assert "DEPLOY_TOKEN" not in env
    assert run.journal.state.tasks["work"].answer == "It is [key hidden]."
    assert "+    return a + b" in run.recommended.diff
    assert run.calls.query("agent == 'Dev'").cost.isna().all()


def test_an_ordinary_run_loads_none_of_this(pytestconfig):
    program = "import sys, tests.squads as s; print(s.play(['Hi.'])[0].status, *sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=pytestconfig.rootpath)
    assert b"ready" in loaded.split()
    assert not {b"acp", b"mcp", b"squadlab.engine.coding"} & set(loaded.split())
