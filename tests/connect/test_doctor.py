import json
import os
import shutil

import pytest
from click.testing import CliRunner

import squadlab as sl
from squadlab.cli import main
from squadlab.scheduling.ticker import tick

KEY = "sk-a-key-that-is-never-shown"


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """Only git is installed, so no coding agent of this machine is started."""
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    return tmp_path


def findings():
    return sl.connections().set_index("name")


def test_keys_are_found_but_never_shown(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("JIRA_URL", "https://jira.test")
    monkeypatch.setenv("JIRA_API_TOKEN", KEY)
    done = CliRunner().invoke(main, ["doctor"])
    assert (done.exit_code, KEY in done.output) == (0, False)
    assert "ANTHROPIC_API_KEY is set" in done.output
    assert "goes only to https://jira.test" in done.output


def test_all_that_is_not_ok_has_a_fix():
    found = findings()
    assert {"git", "sandbox", "scheduler", "openai", "claude-code", "Linear"} <= set(found.index)
    assert ((found["status"] == "ok") == (found["fix"] == "")).all()


def test_one_problem_fails_the_command_and_hides_nothing_else(programs):
    (programs / "git").unlink()
    done = CliRunner().invoke(main, ["doctor", "--json"])
    found = {one["name"]: one for one in json.loads(done.output)}
    assert (done.exit_code, found["git"]["status"]) == (1, "problem")
    assert ("Install git" in found["git"]["fix"], found["storage"]["status"]) == (True, "ok")


def test_it_knows_whether_the_scheduler_ticks():
    assert "squadlab schedule install" in findings().loc["scheduler", "fix"]
    tick()
    assert findings().loc["scheduler", "status"] == "ok"


@pytest.mark.parametrize(
    ("model", "status"),
    [("anthropic/claude-sonnet-5-6", "ok"), ("openai/gpt-5", "problem"), ("nonsense", "problem")],
)
def test_a_default_model_that_would_stop_runs_is_a_problem(monkeypatch, model, status):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("SQUADLAB_MODEL", model)
    assert findings().loc["default model", "status"] == status
