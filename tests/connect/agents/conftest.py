import pytest

from tests.connect.agents.stage import Stage


@pytest.fixture
def stage(tmp_path_factory):
    return Stage(tmp_path_factory.mktemp("stage"))
