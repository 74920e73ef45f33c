import pytest

import squadlab as sl
from squadlab.engine import delegation
from squadlab.errors import InvalidValueError, TrackerError
from squadlab.testing import ScriptedModel
from squadlab.values.ticket import Ticket
from tests.squads import FIXED, HAND_OFF, play, squad, until, write

SCRIPT = {"Lead": [HAND_OFF, "Fixed."], "Dev": [write(FIXED), "Done."]}
ISSUES = "POST /api/v3/repos/acme/shop/issues"


@pytest.fixture
def team(origin, github):
    github.add(12, title="Fix a bug in add")
    github.add(15, title="A bug in authentication")
    return squad(copilot=sl.Copilot(auto_assign=True))


@pytest.mark.parametrize(
    ("title", "labels", "fit"),
    [
        ("Two bugs in the parser", (), "good fit"),
        ("The parser crashes", ("bug",), "good fit"),
        ("Refactoring, for a bug", (), "needs review"),
        ("A bug in authorization", (), "not suitable"),
        ("More information when debugging", (), "not suitable"),
        ("Security", ("squad:copilot",), "good fit"),
    ],
)
def test_the_most_cautious_level_decides(title, labels, fit):
    assert sl.Copilot().fit(Ticket(url="", name="", title=title, labels=labels)) == fit


def test_a_fitting_issue_is_assigned_and_followed_without_a_model_call(team, project, github):
    run, requests = play({}, team, project, "Work on #12", check="false")
    assert github.writes == [f"{ISSUES}/12/assignees", f"{ISSUES}/12/comments"]
    assert (run.status, run.cautions, run.passed, requests) == ("ready", [], None, [])
    assert run.pull_requests == [f"{github.url}/acme/shop/pull/112"]
    assert run.pull_requests[0] in run.report


def test_the_squad_takes_the_issues_that_do_not_fit(team, project, github):
    github.add(12, title="A migration")
    run, requests = play(SCRIPT, team, project, None, link=[12, 15])
    opening = requests[0].messages[0]["content"]
    assert "authentication" in opening
    assert "Copilot is working on #12" in opening
    assert run.report.startswith("Fixed.\n\n@copilot has")
    assert run.cautions == [f"Copilot's work needs a review: {github.link(12)}"]
    assert "should review" in github.issues["12"].comments[0]


@pytest.mark.parametrize(
    ("auto_assign", "issue"),
    [(False, {}), (True, {"state": "closed"}), (True, {"pull_request": {}})],
)
def test_only_auto_assign_and_only_an_open_issue(team, project, github, auto_assign, issue):
    github.add(12, title="A bug", **issue)
    run, _ = play(SCRIPT, squad(copilot=sl.Copilot(auto_assign=auto_assign)), project, link=12)
    assert (run.report, github.writes) == ("Fixed.", [])


def test_a_run_that_leaves_no_trace_assigns_nothing(team, project, github):
    run, _ = play(SCRIPT, team, project, link=12, remember=False)
    assert (run.report, github.writes) == ("Fixed.", [])


def test_an_issue_that_it_has_already_is_only_followed(team, project, github):
    github.add(12, title="A bug", assignees=[{"login": "Copilot"}])
    run, _ = play({}, team, project, None, link=12)
    assert (len(run.pull_requests), github.writes) == (1, [])


def test_a_403_explains_the_classic_token_and_announces_nothing(team, project, github):
    github.fail(403, {"message": "Forbidden"}, on="assignees")
    with pytest.raises(TrackerError, match="COPILOT_ASSIGN_TOKEN to a classic"):
        play({}, team, project, None, link=12)
    assert github.issues["12"].comments == []


def test_an_assignment_that_github_ignores_is_an_error(team, project, github):
    github.has_copilot = False
    with pytest.raises(TrackerError, match="did not assign Copilot"):
        play({}, team, project, None, link=12)


def test_its_own_token_is_needed_and_used(team, project, github, monkeypatch):
    github.public = True
    monkeypatch.delenv("GITHUB_TOKEN")
    with pytest.raises(InvalidValueError, match="set COPILOT_ASSIGN_TOKEN"):
        play({}, team, project, None, link=12)
    monkeypatch.setenv("COPILOT_ASSIGN_TOKEN", github.authorization.split()[1])
    play({}, team, project, None, link=12)
    assert all(r.headers["authorization"] for r in github.requests if r.method == "POST")


def test_a_pull_request_that_never_comes_is_a_caution(team, project, github, monkeypatch):
    monkeypatch.setattr(delegation, "PATIENCE", 0)
    github.copilot_starts = False
    run, _ = play({}, team, project, None, link=12)
    assert (run.status, run.pull_requests) == ("ready", [])
    assert "no pull request" in run.cautions[0]


def test_a_resumed_run_does_not_assign_twice(team, project, github):
    github.copilot_starts = False
    with ScriptedModel({}) as scripted:
        run = team.start(project=project, link=12, model=scripted.model)
        until(lambda: "timeline" in "".join(r.line for r in github.requests))
        run.stop()
        github.copilot_starts = True
        assert len(run.resume().wait().pull_requests) == 1
    assert len(github.writes) == 2
