"""The presets' real programs against a scripted model. docs/coding-agents.md has the command.

They call home by default, so they run only where there is no network but the loopback.
"""

import json
import os
import re
import shutil
import socket
from collections import namedtuple

import psutil
import pytest

import squadlab as sl
from squadlab.connect.agents.launch import Launch
from squadlab.connect.agents.presets import PRESETS
from squadlab.connect.agents.readiness import statuses_of
from tests.connect.agents.stage import uses
from tests.connect.agents.vendors import vendor
from tests.squads import APPROVE, FIXED, REVIEWER, play, squad, task, write

Ways = namedtuple("Ways", "model write shell ours")
NEW = "VALUE = 1\n"
PATCH = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: {}\n+VALUE = 1\n*** End Patch\nE"
WAYS = {
    "copilot": Ways(
        "scripted",
        lambda path: ("create", {"path": path, "file_text": NEW}),
        lambda command: ("bash", {"command": command, "description": "squadlab-mark_done"}),
        "squadlab-",
    ),
    "opencode": Ways(
        "loopback/scripted",
        lambda path: ("write", {"filePath": path, "content": NEW}),
        lambda command: ("bash", {"command": command, "description": "squadlab_mark_done"}),
        "squadlab_",
    ),
    "gemini": Ways(
        "gemini-2.5-flash",
        lambda path: ("write_file", {"file_path": path, "content": NEW}),
        lambda command: ("run_shell_command", {"command": command}),
        "mcp_squadlab_",
    ),
    "claude-code": Ways(
        "haiku",
        lambda path: ("Write", {"file_path": path, "content": NEW}),
        lambda command: ("Bash", {"command": command, "description": "mcp__squadlab__mark_done"}),
        "mcp__squadlab__",
    ),
    "codex": Ways(
        None,
        lambda path: ("exec_command", {"cmd": PATCH.format(path)}),
        lambda command: (
            "exec_command",
            {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "Why"},
        ),
        "mcp__squadlab ",
    ),
}
CODEX = """model = "scripted"
model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.loopback = {{name = "loopback", base_url = "{url}/v1", wire_api = "responses"}}
"""
KEYS = ("GEMINI_API_KEY", "ANTHROPIC_AUTH_TOKEN")
GEMINI = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}


@pytest.fixture(params=WAYS)
def preset(request):
    if not shutil.which(PRESETS[request.param].command[0]):
        pytest.skip(f"{request.param} is not installed")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("needs a network namespace with only the loopback")
    yield request.param
    assert not psutil.Process().children(recursive=True)


@pytest.fixture
def point_at(tmp_path, monkeypatch):
    def point_at(url):
        home = tmp_path / "home"
        files = {".codex/config.toml": CODEX.format(url=url)}
        for name, text in (files | {".gemini/settings.json": json.dumps(GEMINI)}).items():
            (home / name).parent.mkdir(parents=True)
            (home / name).write_text(text)
        for name in [name for name in os.environ if name.startswith("XDG_")]:
            monkeypatch.delenv(name)
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}}
        providers = {"loopback": provider | {"models": {"scripted": {}}}}
        for name, value in {
            "HOME": str(home),
            "DO_NOT_TRACK": "1",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_CONFIG_CONTENT": json.dumps(
                {"provider": providers, "enabled_providers": ["loopback"]}
            ),
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "placeholder-key",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_AUTH_TOKEN": "placeholder-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }.items():
            monkeypatch.setenv(name, value)

    return point_at


def test_as_a_member_it_edits_a_file_and_is_refused_its_own_shell(preset, point_at, project):
    ways, escaped = WAYS[preset], project.parent / "escaped"

    def script(talk, step):
        folder = re.search(r"working folder, (\S+), ", talk)[1]
        return [
            ways.write(f"{folder}/new.py"),
            (f"{ways.ours}run_command", {"command": "cp new.py copy.py"}),
            ways.shell(f"touch {escaped}"),
            "I wrote new.py.",
        ][min(step, 3)]

    with vendor(script) as url:
        point_at(url)
        team = squad(REVIEWER, dev={"agent": preset, "model": ways.model, "task_timeout": 100})
        lines = {"Reviewer": [APPROVE], "Lead": "Reported."}
        run, _ = play(lines, team, project, plan=[task("work")], check="python -c pass")

    work = run.journal.state.tasks["work"]
    assert work.status == "done", work.error
    assert work.answer.endswith("I wrote new.py.")
    assert work.verdicts["Reviewer"].approved and run.passed
    assert sorted(run.files) == ["copy.py", "new.py"]
    assert [name for name, _ in uses(run)] == ["edit", "run_command", "execute", "give_verdict"]
    assert uses(run)[2][1].startswith("Refused.") and not escaped.exists()
    (call,) = run.calls.query("agent == 'Dev'").fillna({"input_tokens": 0}).itertuples()
    assert call.input_tokens in ((0,) if preset == "opencode" else (4000, 5000))
    assert (call.cost > 0) == (preset == "claude-code")


def test_without_a_login_it_is_named_as_signed_out(preset, point_at, monkeypatch, tmp_path):
    if preset in ("opencode", "copilot"):
        pytest.skip("OpenCode needs no login, nor does Copilot CLI while it is offline")
    with vendor(None) as url:
        point_at(url)
        (tmp_path / "home/.codex/config.toml").write_text(CODEX.replace("model_provider", "#"))
        for name in KEYS:
            monkeypatch.delenv(name, raising=False)
        (status,) = statuses_of([Launch(preset)])
    assert "is signed out" in status.fix


def test_as_the_lead_it_plans_and_reports_with_our_tools(preset, point_at, project):
    ways = WAYS[preset]

    def script(talk, step):
        if step:
            return "That is all."
        if "Round 1 is over" in talk:
            return f"{ways.ours}mark_done", {"report": "It adds."}
        return f"{ways.ours}write_plan", {"tasks": [{"id": "a", "agent": "Dev", "text": "Fix it."}]}

    with vendor(script) as url:
        point_at(url)
        lead = sl.Agent(role="lead", agent=preset, model=ways.model, task_timeout=100)
        team = squad().replace(agents=[lead, *squad().members])
        run, _ = play([write(FIXED), "Done."], team, project)

    assert (run.status, run.report, list(run.files)) == ("ready", "It adds.", ["calc.py"])
    assert [name for name, _ in uses(run)] == ["write_plan", "write_file", "mark_done"]
