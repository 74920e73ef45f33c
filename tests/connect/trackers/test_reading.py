import time

import pytest

from squadlab.background import block_on
from squadlab.connect.trackers import read_ticket
from squadlab.connect.trackers.links import parse_link
from squadlab.errors import InvalidValueError, TrackerError
from tests.connect.trackers.servers import TOKEN

KEYS = {"GitHub": 7, "GitLab": 7, "Linear": "ENG-7", "Jira": "ENG-7"}
VARIABLES = ("GITHUB_TOKEN", "GITLAB_TOKEN", "LINEAR_API_KEY", "JIRA_API_TOKEN")


@pytest.fixture(params=KEYS)
def tracker(request, trackers):
    server = trackers[request.param]
    server.key = KEYS[request.param]
    server.variable = dict(zip(KEYS, VARIABLES, strict=True))[request.param]
    server.add(server.key)
    return server


def read(server, key=None):
    return block_on(read_ticket(parse_link(server.link(key or server.key))))


def test_every_page_of_public_comments_is_read_in_order(tracker):
    said = [f"Comment {number}: café" for number in range(230)]
    tracker.add(tracker.key, comments=said)
    ticket = read(tracker)
    assert (ticket.title, ticket.body, ticket.open) == ("Fix add", "It subtracts.", True)
    assert [comment.text for comment in ticket.comments] == said


def test_null_bodies_read_as_empty(tracker):
    tracker.add(tracker.key, body=None, comments=[None])
    ticket = read(tracker)
    assert (ticket.body, ticket.comments[0].text) == ("", "")


def test_a_refused_token_is_named_by_its_variable(tracker, monkeypatch):
    monkeypatch.setenv(tracker.variable, "an-expired-token")
    with pytest.raises(TrackerError, match=f"401.*token in {tracker.variable}: replace it"):
        read(tracker)


def test_a_403_blames_the_permissions_and_never_shows_the_token(tracker):
    tracker.fail(403, {"message": f"{TOKEN} may not"})
    with pytest.raises(TrackerError, match=r"\*\*\* may not.*lacks the permission"):
        read(tracker)
    assert len(tracker.requests) == 1


def test_a_missing_ticket_is_a_404_with_its_address(tracker):
    with pytest.raises(TrackerError, match=r"404 about \S+71 .*can see it"):
        read(tracker, f"{tracker.key}1")


def test_a_short_rate_limit_and_a_server_error_are_waited_out(tracker):
    tracker.fail(429, {}, {"retry-after": "0"})
    tracker.fail(502, b"<html>")
    assert read(tracker).title == "Fix add"


def test_a_sign_in_page_is_not_taken_for_a_ticket(tracker):
    tracker.fail(200, b"<html>Sign in")
    with pytest.raises(TrackerError, match="sign-in page"):
        read(tracker)


@pytest.mark.parametrize(
    ("name", "status", "body", "reset", "when"),
    [
        ("GitHub", 403, {"message": "API rate limit exceeded"}, "x-ratelimit-reset", "in 30 min"),
        ("GitLab", 429, b"Retry later", "ratelimit-reset", "in 30 min"),
        ("Linear", 400, {"errors": [{"extensions": {"code": "RATELIMITED"}}]}, "other", "later"),
    ],
)
def test_a_long_rate_limit_says_when_to_come_back(trackers, name, status, body, reset, when):
    headers = {reset: int(time.time()) + 1800, "x-ratelimit-remaining": int(name != "GitHub")}
    trackers[name].fail(status, body, headers, times=4)
    with pytest.raises(TrackerError, match=f"rate limit: try again {when}"):
        read(trackers[name], KEYS[name])


def test_a_public_issue_needs_no_token_and_a_private_one_says_which(github, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    github.add(7)
    with pytest.raises(TrackerError, match="If it is private, set GITHUB_TOKEN"):
        read(github, 7)
    github.public = True
    assert read(github, 7).title == "Fix add"


def test_a_redirect_is_followed_on_the_same_server_only(github, trackers):
    github.add(8, title="Moved")
    github.fail(301, {}, {"location": f"{github.url}/api/v3/repos/acme/shop/issues/8"})
    assert read(github, 7).title == "Moved"
    github.fail(301, {}, {"location": f"{trackers['Jira'].url}/elsewhere"})
    with pytest.raises(TrackerError, match="It has moved"):
        read(github, 7)
    assert not trackers["Jira"].requests


def test_the_next_page_is_never_asked_of_another_server(github, trackers):
    github.add(7, comments=["one"])
    github.fail(200, [], {"link": f'<{trackers["Jira"].url}/x>; rel="next"'}, on="comments")
    read(github, 7)
    assert github.requests[-1].query["page"] == "2"
    assert not trackers["Jira"].requests


def test_a_linear_ticket_of_another_workspace_is_not_mistaken_for_ours(trackers):
    trackers["Linear"].add("ENG-7")
    with pytest.raises(TrackerError, match="workspace other, but LINEAR_API_KEY is for acme"):
        block_on(read_ticket(parse_link("https://linear.app/other/issue/ENG-7")))


def test_jira_data_center_gets_a_bearer_token(trackers, monkeypatch):
    monkeypatch.delenv("JIRA_EMAIL")
    jira = trackers["Jira"]
    jira.authorization = f"Bearer {TOKEN}"
    jira.add("ENG-7")
    assert read(jira, "ENG-7").title == "Fix add"


def test_a_token_with_a_line_break_is_refused_unsent(github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "two\nlines")
    with pytest.raises(InvalidValueError, match="GITHUB_TOKEN has a line break"):
        read(github, 7)
    assert not github.requests
