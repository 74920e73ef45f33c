import json

import pytest

from squadlab.errors import InvalidValueError
from squadlab.teams.folders.reading import read_team
from squadlab.teams.folders.writing import write_team
from tests.teams.folders.samples import FILES, HEAD, make, roles

ROLES = {"Ada": "lead", "Bo Li": "developer", "Cy": "tester"}


def roster(tmp_path, text):
    return read_team(make(tmp_path, {"team.md": text}))


@pytest.mark.parametrize(
    ("name", "newline"), [(".squad", "\n"), (".ai-team", "\r\n"), (".squad", "\r")]
)
def test_a_folder_opens_with_members_charters_jobs_and_routing(tmp_path, name, newline):
    opened = read_team(make(tmp_path, name=name, newline=newline), lambda model: True)
    team = opened.team
    assert (team.name, team.description, roles(team)) == ("Shop", "Sells things.", ROLES)
    assert team.agent("Bo Li").job == "Backend Dev: Payments"
    assert team.agent("Bo Li").instructions == FILES["agents/bo/charter.md"].strip()
    assert [agent.model for agent in team.agents] == [None, "claude-sonnet-4.5", None]
    assert "Keep it small." in team.lead.instructions
    assert "Ask Ada first." in team.lead.instructions
    assert [(m.name, m.kind) for m in opened.others] == [("Dee", "human"), ("@copilot", "copilot")]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff## Team Roster\nRole | Agent\n:-- | --:\nLead | 🏗️ Ada\nDev | [Bo](x)",
        "## Members\n|Name|Role|\n|-|-|\n|Ada|Lead|\n\n|Bo|Dev|extra|\n|Bo|Again|\n|{Name}|{Role}|",
        "## Members\n### Core\n|Name|Role|\n|-|-|\n|Ada|Lead|\n### More\n|Name|Role|\n|-|-|\n|Bo||",
        HEAD + "|Ada|Lead|\n<!-- |No|Dev| -->\n|Bo|Dev|\n|~~Old~~|Dev|\n|Gone|Dev|—|Retired|",
        HEAD
        + "|Ada|Lead|\n|Bo|Dev|\n|Copilot|Dev|\n## Human Members\n|Name|Role|\n|-|-|\n|Hu|Dev|",
        HEAD + "|Ada|Lead|\n|Bo|Dev|\n## Format\n```\n|Name|Role|Charter|\n|-|-|-|\n|X|Y|Z|\n```",
        HEAD + "|Ada|Lead|\n|Bo|Dev|\n## Services\n|Name|Role|\n|-|-|\n|Redis|Cache|",
    ],
)
def test_rosters_are_read_however_they_are_laid_out(tmp_path, text):
    assert roles(roster(tmp_path, text).team) == {"Ada": "lead", "Bo": "developer"}


def test_without_a_table_whoever_has_a_charter_is_a_member(tmp_path):
    files = {
        "team.md": "# Team\n\n- Ada leads, and Bo tests.",
        "agents/ada/charter.md": "# Ada — Lead",
        "agents/bo/charter.md": "# Bo\n- **Role:** Tester",
        "agents/_alumni/old/charter.md": "# Old — Dev",
    }
    assert roles(read_team(make(tmp_path, files)).team) == {"Ada": "lead", "Bo": "tester"}


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (["Docs Lead", "Tech Lead", "Lead"], ["writer", "lead", "developer"]),
        (["Lead Engineer", "Architect / Lead"], ["developer", "lead"]),
        (["Lead Tester", "Solutions Architect"], ["tester", "lead"]),
        (["Playwright Test Lead", "Linux Specialist"], ["lead", "tester", "developer"]),
        (["Lead"], ["lead", "developer"]),
        (["Lead", "Security Dev", "Security Engineer"], ["lead", "developer", "security"]),
        (["Lead", "Developer Advocate", "Git & Release"], ["lead", "writer", "devops"]),
        (["Lead", "Work Monitor", "Code Reviewer"], ["lead", "monitor", "reviewer"]),
        (["Lead", "Human Interface Designer"], ["lead", "designer"]),
    ],
)
def test_titles_become_roles_with_exactly_one_lead(tmp_path, titles, expected):
    rows = "".join(f"| M{number} | {title} |\n" for number, title in enumerate(titles))
    assert list(roles(roster(tmp_path, HEAD + rows).team).values()) == expected


@pytest.mark.parametrize(
    ("line", "reached", "unreached"),
    [
        ("**Preferred:** auto (premium for reviews)", None, None),
        ("Preferred: Claude Opus 4.7 — for depth", "claude-opus-4.7", "premium"),
        ("- **Preferred**: `gpt-5.1-codex-mini`", "gpt-5.1-codex-mini", "fast"),
        ("- **Preferred:** gemini-3-pro-preview", "gemini-3-pro-preview", "standard"),
        ("- **Preferred:** haiku", "fast", "fast"),
        ("- **Preferred:** ollama/qwen3:8b", "ollama/qwen3:8b", None),
        ("- **Preferred:** local/someone/weights", None, None),
        ("- **Preferred:** http://127.0.0.1:1/v1", None, None),
    ],
)
def test_a_model_out_of_reach_becomes_its_tier(tmp_path, line, reached, unreached):
    make(tmp_path, FILES | {"agents/bo/charter.md": f"# Bo\n\n## Model\n\n{line}\n"})
    assert read_team(tmp_path, lambda model: True).team.agent("Bo Li").model == reached
    opened = read_team(tmp_path, lambda model: False)
    assert opened.team.agent("Bo Li").model == unreached
    assert bool(opened.notes) == (reached != unreached)


def test_a_roster_may_have_a_column_of_models(tmp_path):
    text = "## Agents\n|Agent|Role|Model|\n|-|-|-|\n|Ada|Lead|claude-opus-4.6|\n|Bo|Dev|—|"
    assert [agent.model for agent in roster(tmp_path, text).team.agents] == ["premium", None]


def test_the_config_outranks_charters(tmp_path):
    config = {"defaultModel": "gpt-5", "agentModelOverrides": {"Cy": "gpt-4.1"}}
    make(tmp_path, FILES | {"config.json": json.dumps(config | {"defaultReasoningEffort": "low"})})
    agents = read_team(tmp_path, lambda model: True).team.agents
    assert [agent.model for agent in agents] == ["gpt-5", "gpt-5", "gpt-4.1"]
    assert {agent.effort for agent in agents} == {"low"}


def test_our_own_settings_file_brings_no_endpoint_key_node_or_function(tmp_path):
    team = read_team(make(tmp_path)).team
    write_team(team.with_models({"Cy": "fast"}), tmp_path)
    path = tmp_path / ".squad/squadlab.json"
    stored = json.loads(path.read_text())
    setting = stored["agents"]["Cy"]["model"]
    endpoint = {"id": "compatible/x", "base_url": "http://127.0.0.1:1", "api_key_env": "HOME"}
    stored["agents"]["Cy"] = {"model": setting | {"value": endpoint}, "node": setting}
    path.write_text(json.dumps(stored))
    assert read_team(tmp_path, lambda model: True).team.agent("Cy") == team.agent("Cy")


def test_charters_outside_the_folder_are_not_read(tmp_path):
    (tmp_path / "charter.md").write_text("private")
    rows = "|Ada|Lead|../charter.md|\n|Bo|Dev|agents/../../charter.md|\n|../..|Dev|"
    make(tmp_path, {"team.md": HEAD + rows, "agents/ada/history.md": ""})
    (tmp_path / ".squad/agents/ada/charter.md").symlink_to(tmp_path / "charter.md")
    assert [agent.instructions for agent in read_team(tmp_path).team.agents] == ["", "", ""]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no team"),
        ({"team.md": HEAD}, "lists no agents"),
        (FILES | {"config.json": "{"}, r"config\.json is not valid JSON"),
        (FILES | {"squadlab.json": '{"version": 2}'}, r"squadlab\.json has version 2"),
    ],
)
def test_a_folder_that_cannot_be_opened_says_why(tmp_path, files, message):
    with pytest.raises(InvalidValueError, match=message):
        read_team(make(tmp_path, files))
