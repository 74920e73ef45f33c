import pytest

from squadlab.providers import calling
from tests.providers.playback import Playback


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(calling, "BACKOFF_SECONDS", 0.001)


@pytest.fixture
def server(quick_retries):
    with Playback() as playback:
        yield playback
