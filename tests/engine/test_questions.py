import http.server
import threading
import time

import pytest

import squadlab as sl
from squadlab.engine import silence
from squadlab.testing import ScriptedModel, call
from tests.squads import HAND_OFF, play, squad, task, task_of, until, use_tools

ASK = call("ask_user", question="Which colour?", options=["Red", "Blue"])
CYCLE = [task("a", "b"), task("b", "a")]


def attend(script, answers, team=None, project=None, **options):
    """Run to the end, giving these answers in turn. Returns the questions too."""
    asked = []
    with ScriptedModel(script) as scripted:
        run = (team or squad()).start(
            "Go.", project, model=scripted.model, attended=True, **options
        )
        for answer in answers:
            asked.append(until(lambda: run.questions)[0])
            assert run.status == "waiting"
            run.answer(asked[-1].id, answer)
        assert run.wait(30).status == "ready"
    return run, scripted.requests, asked


def test_a_question_waits_for_an_answer_in_the_users_own_words():
    with ScriptedModel([HAND_OFF, ASK, lambda turn: turn.results[0], "Done."]) as scripted:
        team = squad(dev={"task_timeout": 1})
        run = team.start("Paint it.", model=scripted.model, attended=True)
        [question] = until(lambda: run.questions)
        assert (question.agent, question.text) == ("Dev", "Which colour?")
        assert question.options == ("Red", "Blue")
        assert run.members["Dev"] == "Needs you"
        with pytest.raises(sl.SquadlabError, match="No question 'q9' is open"):
            run.answer("q9", "Red")
        time.sleep(1.1)  # The user's time is not the agent's.
        run.answer(question.id, "Green")
        run.wait()

    assert "The user answers: Green" in scripted.requests[-1].prompt


def test_an_unattended_run_never_waits():
    script = [ASK, HAND_OFF, "Done.", "Reported."]
    run, requests = play(script, approve_plan=True)

    assert "Nobody is here to answer" in requests[1].results[0]
    assert (run.report, list(run.tasks.status)) == ("Reported.", ["done"])


def test_a_rejected_plan_goes_back_with_the_feedback_and_can_be_edited():
    tasks = [{"id": name, "agent": "Dev", "text": name} for name in ("keep", "drop")]
    lead = [call("write_plan", tasks=tasks), call("edit_plan", remove=["drop"]), "Done."]
    script = {"Lead": lead, "Dev": ["Done."]}
    run, requests, asked = attend(script, ["Only one, please.", "Approve"], approve_plan=True)

    assert "- drop (Dev): drop" in asked[0].text
    assert "Only one, please." in requests[1].prompt
    assert list(run.tasks.task) == ["keep"]


@pytest.mark.parametrize("first", ["a", "b"])
def test_a_cycle_asks_which_task_goes_first(first):
    script = {"Lead": ["Done."], "Dev": lambda _: "Done."}
    _, requests, asked = attend(script, [f"{first} first"], plan=CYCLE)

    assert asked[0].options == ("a first", "b first", "Redesign")
    assert task_of(requests[0]) == first


def test_an_unattended_cycle_goes_back_to_the_lead():
    run, requests = play([HAND_OFF, "Done.", "Reported."], plan=CYCLE)

    assert "wait for each other" in requests[0].prompt
    assert list(run.tasks.task) == ["task"]


def test_a_lead_that_only_plans_cycles_does_not_go_on_for_ever():
    cycle = call("write_plan", tasks=[one.model_dump() for one in CYCLE])
    run, _ = play(lambda _: cycle)

    assert (run.status, run.ended_by) == ("failed", "error")


def test_under_ask_a_command_shows_itself_and_can_be_allowed_for_the_run(project):
    calls = [
        call("delete_file", path="calc.py"),
        *(call("run_command", command=c) for c in ("ls", "pwd")),
    ]
    script = {"Lead": [HAND_OFF, "Done."], "Dev": [*calls, "Done."]}
    answers = ["Deny", "Allow for this run"]
    run, requests, asked = attend(script, answers, None, project, approvals="ask")

    denied, listed, _ = requests[-2].results
    assert asked[1].text.endswith("\nls")
    assert "did not allow" in denied
    assert listed.startswith("calc.py")
    assert run.results == []


def test_unattended_what_needs_approval_is_refused_and_reported_unless_granted(project):
    calls = [call("run_command", command="echo hi"), call("delete_file", path="calc.py")]
    run, results = use_tools(project, *calls, approvals="ask", allow=["run_command"])

    assert results[0] == "hi\n[Exit code 0]"
    assert "needs the user's approval" in results[1]
    assert any("allow=['delete_file']" in caution for caution in run.cautions)


@pytest.mark.parametrize("allow", [[], ["127.0.0.1"]])
def test_a_command_reaches_a_host_only_if_it_is_allowed(project, allow):
    seen = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.path)
            self.send_response_only(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/page"
        fetch = f"no_proxy= NO_PROXY= python -c \"import urllib.request as r; r.urlopen('{url}')\""
        use_tools(project, call("run_command", command=fetch), allow=allow)
        server.shutdown()

    assert seen == ["/page"] * len(allow)


def test_an_agent_that_is_silent_for_long_shows_as_stuck_until_it_answers(monkeypatch):
    monkeypatch.setattr(silence, "SILENT_SECONDS", 0.1)
    go_on = threading.Event()
    script = {"Lead": [HAND_OFF, "Done."], "Dev": [lambda _: go_on.wait(30) and "Done."]}
    with ScriptedModel(script) as scripted:
        run = squad().start("Go.", model=scripted.model)
        until(lambda: run.members["Dev"] == "Stuck")
        go_on.set()
        assert run.wait().members["Dev"] == "Done"
