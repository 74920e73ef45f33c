"""A reader's machine: a project, keys and servers, with nothing behind them but loopback."""

import os
import shutil
import sys
import uuid
from pathlib import Path

import pytest

from squadlab.connect.agents.presets import PRESETS
from squadlab.providers.endpoints import REMOTE
from squadlab.testing import ScriptedModel, call
from tests.connect.mcp import library
from tests.connect.mcp.test_servers import url as mcp_url  # noqa: F401
from tests.connect.trackers.conftest import github, origin, trackers  # noqa: F401
from tests.scheduling.kit import notebook
from tests.squads import APPROVE, FIXED, make_project, write

FILES = {
    "test_calc.py": (
        "import unittest, calc\n"
        "class Add(unittest.TestCase):\n"
        "    def test_add(self): self.assertEqual(calc.add(2, 3), 5)\n"
    ),
    "pyproject.toml": (
        '[project]\nname = "shop"\nversion = "1"\n[tool.uv]\noffline = true\n'
        '[tool.pytest.ini_options]\naddopts = "--disable-plugin-autoload"\n'
    ),
    "books.py": Path(library.__file__).read_text(),
    "cases.csv": "objective,hidden_check\n"
    + "".join(f"Fix bug {number},grep -q + calc.py\n" for number in range(4)),
}


def any_squad(turn):
    """The lead hands the work to its first member, and one that can write fixes the project."""
    tools = {tool["function"]["name"]: tool["function"] for tool in turn.body.get("tools", ())}
    if "give_verdict" in tools:
        return APPROVE
    if "write_file" in tools and not turn.step:
        return [write(FIXED), write("A change of its own.\n", f"{uuid.uuid4().hex}.txt")]
    if "hand_off" in tools and len(turn.messages) == 1:
        members = tools["hand_off"]["parameters"]["properties"]["agent"]["enum"]
        return call("hand_off", agent=members[0], text="Do it.")
    if "mark_done" in tools and "output" in tools["mark_done"]["parameters"]["properties"]:
        return call("mark_done", report="Done.", output={"safe": True, "findings": []})
    return "Done."


@pytest.fixture
def project(tmp_path):
    notebook(tmp_path / "shop/nightly.ipynb", "day.year", defaults="day = None\nlimit = 10")
    return make_project(tmp_path / "shop", FILES)


@pytest.fixture
def model_url():
    with ScriptedModel(any_squad) as scripted:
        yield scripted.model.base_url


@pytest.fixture
def dask_url(tmp_path):
    from distributed import LocalCluster

    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        host="127.0.0.1",
        protocol="tcp",
        processes=False,
        local_directory=tmp_path,
        scheduler_kwargs=quiet,
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def reader(project, origin, github, model_url, tmp_path, monkeypatch):  # noqa: F811
    """Works in ~/shop. The one key is OpenRouter's, so tiers mean its models, at their prices."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for preset in PRESETS.values():  # Real coding agents, if installed, must not start.
        (programs / preset.command[0]).symlink_to(shutil.which("false"))
    path = [str(programs), str(Path(sys.executable).parent), os.environ["PATH"]]
    variables = {provider.url_variable: model_url for provider in REMOTE.values()} | {
        "HOME": str(tmp_path),
        "PATH": os.pathsep.join(path),
        "OPENROUTER_API_KEY": "key-of-the-tests-1",
        "BOOKS_KEY": "key-of-the-tests-2",
        "ARCHIVE_TOKEN": "right-token",
        "TEAM_WEBHOOK": model_url,
        "HF_HUB_OFFLINE": "1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for number, title in {12: "Add a cart", 15: "A bug in add", 18: "Add a wish list"}.items():
        github.add(number, title)
    monkeypatch.chdir(project)
