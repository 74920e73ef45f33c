"""Parsing alone: nothing here makes a request."""

import pytest

from squadlab.connect.trackers.links import parse_link, parse_links
from squadlab.connect.trackers.mentions import asks_for_more, links_in
from squadlab.connect.trackers.sites import assigning_site, site
from squadlab.errors import InvalidValueError
from tests.squads import git

HUB, LAB, JIRA = "https://hub.test", "https://lab.test", "https://jira.test"


@pytest.fixture(autouse=True)
def named_hosts(trackers, monkeypatch):
    for name, url in {"GITHUB_SERVER_URL": HUB, "GITLAB_URL": LAB, "JIRA_URL": JIRA}.items():
        monkeypatch.setenv(name, url)


@pytest.fixture
def cloned(project):
    git(project, "remote", "add", "origin", "git@hub.test:acme/shop.git")
    return project


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (f"{HUB}/a/b.js/issues/7?x=1#issuecomment-2", f"{HUB}/a/b.js/issues/7"),
        ("www.HUB.test/a/b/pull/7/files", f"{HUB}/a/b/issues/7"),
        ("http://hub.test/a/b/issues/7/", f"{HUB}/a/b/issues/7"),
        (f"{LAB}/a/b/c/-/work_items/7#note_1", f"{LAB}/a/b/c/-/issues/7"),
        ("https://linear.app/acme/issue/eng-7/slug", "https://linear.app/acme/issue/ENG-7"),
        (f"{JIRA}/jira/software/boards/1?selectedIssue=ENG-7", f"{JIRA}/browse/ENG-7"),
    ],
)
def test_a_url_as_copied_from_a_browser_names_its_ticket(typed, meant):
    assert parse_link(typed).url == parse_link(meant).url == meant


@pytest.mark.parametrize(
    "typed",
    [
        "https://hub.test.example/a/b/issues/7",
        "https://hub.test@other.test/a/b/issues/7",
        "https://hub.test:8443/a/b/issues/7",
        "https://other.test/browse/ENG-7",
        f"{HUB}/a/b/-/issues/7",
    ],
)
def test_a_link_to_a_host_that_is_not_set_up_is_refused(typed):
    with pytest.raises(InvalidValueError, match=r"is not on the \w+ host that is set up"):
        parse_link(typed)


@pytest.mark.parametrize(
    "typed", ["", " ", "soon", "#0", f"{HUB}/a/b", f"{HUB}/../b/issues/7", "http://[", True, 1.5]
)
def test_what_is_no_ticket_is_refused_with_examples(typed):
    with pytest.raises(InvalidValueError, match="owner/repo#12"):
        parse_links(typed, None)


@pytest.mark.parametrize(
    ("remote", "meant"),
    [
        ("git@hub.test:acme/shop.git", f"{HUB}/acme/shop/issues/12"),
        ("https://me:secret@hub.test/acme/shop/", f"{HUB}/acme/shop/issues/12"),
        ("ssh://git@lab.test:2222/acme/web/shop.git", f"{LAB}/acme/web/shop/-/issues/12"),
    ],
)
def test_a_bare_number_resolves_through_origin(project, remote, meant):
    git(project, "remote", "add", "origin", remote)
    assert [link.url for link in parse_links([12, "12", "#12"], project)] == [meant]


def test_a_bare_number_without_a_known_origin_says_why_and_shows_no_password(project):
    with pytest.raises(InvalidValueError, match="has no git remote called origin"):
        parse_link("#12", project)
    git(project, "remote", "add", "origin", "https://me:secret@other.test/a/b.git")
    with pytest.raises(InvalidValueError, match=r"origin is https://other\.test/a/b"):
        parse_link("#12", project)


def test_a_bare_key_goes_to_the_one_tracker_that_is_set_up(monkeypatch):
    with pytest.raises(InvalidValueError, match="Linear or in Jira"):
        parse_link("ENG-7")
    monkeypatch.delenv("JIRA_URL")
    assert parse_link(parse_link("eng-7").url).site.tracker == "Linear"


@pytest.mark.parametrize(
    ("objective", "numbers", "more"),
    [
        ("Work on issues #12, #15, and #18 at the same time", ["12", "15", "18"], False),
        ("work on #12, #15 and #18", ["12", "15", "18"], False),
        (f"{HUB}/acme/shop/issues/3", ["3"], False),
        ("Fix other/repo#4. Then add logging.", ["4"], True),
        ("Make the border #123456, as in #12", [], True),
        ("Fix https://other.test/page", [], False),
    ],
)
def test_an_objective_names_tickets_only_by_asking_for_them(cloned, objective, numbers, more):
    assert [link.key for link in links_in(objective, cloned)] == numbers
    assert asks_for_more(objective) == more


def test_the_token_for_github_com_does_not_go_to_the_server_in_gh_host(monkeypatch):
    monkeypatch.delenv("GITHUB_SERVER_URL")
    monkeypatch.setenv("GH_HOST", "hub.test")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "its-own")
    assert (site("GitHub").api, site("GitHub").token) == (f"{HUB}/api/v3", "its-own")
    monkeypatch.setenv("COPILOT_ASSIGN_TOKEN", "classic")
    assert assigning_site(site("GitHub")).token == "its-own"
    monkeypatch.setenv("GITHUB_SERVER_URL", HUB)
    assert site("GitHub").token == "its-own"
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://other.test")
    assert site("GitHub").token != "its-own"


@pytest.mark.parametrize("variable", ["GITLAB_HOST", "GL_HOST", "CI_SERVER_URL"])
def test_the_token_for_a_gitlab_of_your_own_stays_with_it(monkeypatch, variable):
    monkeypatch.delenv("GITLAB_URL")
    monkeypatch.setenv(variable, LAB)
    assert site("GitLab").api == f"{LAB}/api/v4"


def test_a_mirror_that_origin_also_pushes_to_is_not_where_its_issues_are(cloned):
    git(cloned, "remote", "set-url", "--add", "origin", "git@lab.test:backup/shop.git")
    assert parse_link("#12", cloned).url == f"{HUB}/acme/shop/issues/12"
