import pytest

from squadlab.testing import ScriptedModel
from tests.scheduling.kit import fixing
from tests.squads import squad


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))


@pytest.fixture
def scripted():
    with ScriptedModel(fixing) as model:
        yield model


@pytest.fixture
def fixers(scripted):
    return squad(name="Fixers").with_models(scripted.model).save()
