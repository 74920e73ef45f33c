import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PROVIDER_VARIABLES = ("_API_KEY", "_BASE_URL", "_AUTH_TOKEN", "OLLAMA_HOST", "SQUADLAB_MODEL")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test has its own data folder, and no way to reach a real provider."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SQUADLAB_HOME", str(folder))
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    for name in [name for name in os.environ if name.endswith(PROVIDER_VARIABLES)]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture
def project(tmp_path):
    """A git repository whose calc.add is broken."""
    from tests.squads import make_project

    return make_project(tmp_path / "project")
