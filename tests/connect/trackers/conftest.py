import pytest

from squadlab.connect.trackers import api
from squadlab.engine import delegation
from tests.connect.trackers.servers import TOKEN, GitHub, GitLab, Jira, Linear
from tests.squads import git


@pytest.fixture(autouse=True)
def trackers(home, monkeypatch):
    """All four are on loopback and have a token, and git reaches nothing but files."""
    for name in ("GH_HOST", "GH_TOKEN", "GITHUB_API_URL", "COPILOT_ASSIGN_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name in ("GITHUB_TOKEN", "GITLAB_TOKEN", "LINEAR_API_KEY", "JIRA_API_TOKEN"):
        monkeypatch.setenv(name, TOKEN)
    monkeypatch.setenv("JIRA_EMAIL", "me@example.org")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setattr(api, "PAUSES", (0, 0, 0))
    monkeypatch.setattr(delegation, "POLL_SECONDS", 0.01)
    with GitHub() as github, GitLab() as gitlab, Linear() as linear, Jira() as jira:
        monkeypatch.setenv("GITHUB_SERVER_URL", github.url)
        monkeypatch.setenv("GITLAB_URL", gitlab.url)
        monkeypatch.setenv("LINEAR_API_URL", linear.url)
        monkeypatch.setenv("JIRA_URL", f"{jira.url}/jira/")
        yield {"GitHub": github, "GitLab": gitlab, "Linear": linear, "Jira": jira}


@pytest.fixture
def github(trackers):
    return trackers["GitHub"]


@pytest.fixture
def origin(project, github, tmp_path):
    """A bare repository that stands for the project's origin on GitHub."""
    bare, address = tmp_path / "origin.git", f"{github.url}/acme/shop.git"
    git(project, "branch", "-M", "main")
    git(tmp_path, "clone", "-q", "--bare", project, bare)
    git(project, "remote", "add", "origin", address)
    git(project, "config", f"url.{bare}.insteadOf", address)
    return bare
