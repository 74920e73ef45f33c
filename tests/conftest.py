import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PROVIDER_VARIABLES = ("_API_KEY", "_BASE_URL", "_AUTH_TOKEN", "OLLAMA_HOST", "SQUADLAB_MODEL")
TRACKER_URLS = ("GITHUB_SERVER_URL", "GITHUB_API_URL", "GITLAB_URL", "LINEAR_API_URL", "JIRA_URL")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test has its own data folder, and no way to reach a real provider or tracker."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SQUADLAB_HOME", str(folder))
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    for name in [name for name in os.environ if name.endswith(PROVIDER_VARIABLES)]:
        monkeypatch.delenv(name)
    for name in TRACKER_URLS:  # Refused before any connection. Unset, it would be the vendor's.
        monkeypatch.setenv(name, "off")
    return folder


@pytest.fixture
def project(tmp_path):
    """A git repository whose calc.add is broken."""
    from tests.squads import make_project

    return make_project(tmp_path / "project")
