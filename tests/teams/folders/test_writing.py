import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squadlab.errors import InvalidValueError
from squadlab.teams.casting.store import Casting
from squadlab.teams.folders.reading import read_team
from squadlab.teams.folders.writing import write_team
from squadlab.teams.memory import Memory
from squadlab.values.agent import Agent
from squadlab.values.model import Escalate, ModelSpec
from squadlab.values.team import Team
from tests.teams.folders.samples import FILES, HEAD, contents, make, roles


def anything(model):
    return True


def edited(team, name, **changes):
    return team.replace(agents=[a.replace(**changes) if a.name == name else a for a in team.agents])


def team_of(*members, **fields):
    return Team(agents=[Agent(role="lead", name="Chief"), *members], **fields)


def changed_files(before, folder):
    return {name for name, content in contents(folder).items() if before.get(name) != content}


@pytest.mark.parametrize("reachable", [None, anything])
def test_an_unchanged_team_changes_no_byte(tmp_path, reachable):
    before = contents(make(tmp_path, newline="\r\n"))
    write_team(read_team(tmp_path, reachable).team, tmp_path, reachable)
    assert contents(tmp_path) == before


def test_a_new_folder_reads_back_as_the_same_team(tmp_path):
    team = team_of(
        Agent(role="qa", name="Q", job="tests", model=Escalate(["fast", "premium"]), copies=2),
        Agent(role="pastry chef", name="P", job="a|b\nc", instructions="Bake.", tools=["search"]),
        Agent(role="developer", name="D", job="builds", model="openai/gpt-5", effort="high"),
        name="Team — *one*",
        description="Two\nlines",
        max_rounds=9,
    )
    folder = write_team(team, tmp_path, anything)
    assert read_team(tmp_path, anything).team == team
    assert {"agents/p/history.md", "casting/registry.json", "routing.md"} < set(contents(folder))
    assert ".squad/decisions.md merge=union" in (tmp_path / ".gitattributes").read_text()
    (folder / "squadlab.json").unlink()
    assert list(roles(read_team(tmp_path).team)) == ["Chief", "Q", "P", "D"]


ODD = [
    "../x",
    "x",
    "Da Vinci",
    "Da-Vinci",
    "李",
    "a|b",
    "**b**",
    "<!--",
    "[a](b)",
    "a_",
    "R&D",
    "🦊",
]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(ODD), min_size=1, max_size=6, unique=True))
def test_odd_names_survive_in_folders_of_their_own(tmp_path_factory, names):
    project = tmp_path_factory.mktemp("project")
    team = team_of(*(Agent(role="qa", name=n, job="tests", instructions=n) for n in names))
    folder = write_team(team, project)
    assert read_team(project).team == team
    assert len(list(folder.glob("agents/*/charter.md"))) == len(names) + 1


def test_adding_and_removing_members_edits_only_their_rows(tmp_path):
    team = read_team(make(tmp_path, newline="\r\n")).team
    team = team.replace(agents=[team.lead, team.agent("Cy"), Agent(role="writer", job="writes")])
    before = contents(tmp_path / ".squad")
    after = contents(write_team(team, tmp_path))
    old, new = (set(files.pop("team.md").decode().split("\r\n")) for files in (before, after))
    assert [line.split("|")[1] for line in old - new] == [" **Bo Li** "]
    assert [line.split("|")[2] for line in new - old] == [" Writer "]
    assert before.items() <= after.items()
    assert read_team(tmp_path).team == team


@pytest.mark.parametrize(
    ("name", "change", "files"),
    [
        ("Bo Li", {"model": "gpt-5"}, {"config.json"}),
        ("Bo Li", {"model": None}, {"squadlab.json"}),
        ("Cy", {"instructions": "# Cy\n\nBe brief."}, {"agents/cy/charter.md"}),
        ("Cy", {"role": "reviewer"}, {"team.md", "squadlab.json"}),
        ("Ada", {"max_tool_rounds": 3}, {"squadlab.json"}),
    ],
)
def test_a_change_touches_only_the_files_that_hold_it(tmp_path, name, change, files):
    team = edited(read_team(make(tmp_path), anything).team, name, **change)
    before = contents(tmp_path / ".squad")
    folder = write_team(team, tmp_path, anything)
    assert changed_files(before, folder) == files
    assert read_team(tmp_path, anything).team == team
    assert "teamRoot" in json.loads((folder / "config.json").read_text())


def test_the_leads_instructions_go_back_to_its_charter_and_the_routing_notes(tmp_path):
    team = read_team(make(tmp_path)).team
    text = team.lead.instructions.replace("small", "tiny").replace("first", "last")
    folder = write_team(edited(team, "Ada", instructions=text), tmp_path)
    assert (folder / "routing.md").read_text() == FILES["routing.md"].replace("first", "last")
    charter = FILES["agents/ada/charter.md"].replace("small", "tiny")
    assert (folder / "agents/ada/charter.md").read_text() == charter
    assert read_team(tmp_path, anything).team.agent("Bo Li").model == "claude-sonnet-4.5"


def test_a_later_edit_by_hand_outranks_our_settings_file(tmp_path):
    folder = write_team(team_of(Agent(role="qa", job="tests", instructions="Old.")), tmp_path)
    (folder / "agents/qa/charter.md").write_text("New.")
    assert read_team(tmp_path).team.agent("QA").instructions == "New."


@pytest.mark.parametrize("newcomer", ["architect", "lead"])
def test_a_team_led_by_its_coordinator_can_gain_members(tmp_path, newcomer):
    team = read_team(make(tmp_path, {"team.md": HEAD + "|Bo|Dev|\n"})).team
    kept = team.members if newcomer == "lead" else team.agents
    team = team.replace(agents=[*kept, Agent(role=newcomer, name="New", job="draws")])
    write_team(team, tmp_path)
    assert roles(read_team(tmp_path).team) == roles(team)


def test_endpoints_and_keys_are_not_written(tmp_path):
    model = ModelSpec("compatible/m", base_url="http://127.0.0.1:1/v1", api_key="sk-secret")
    write_team(team_of(Agent(role="qa", job="tests", model=model)), tmp_path)
    everything = b"".join(contents(tmp_path).values())
    assert b"sk-secret" not in everything
    assert b"127.0.0.1" not in everything


def test_a_name_that_would_not_read_back_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InvalidValueError, match="cannot list 'Copilot'"):
        write_team(team_of(Agent(role="qa", name="Copilot", job="tests")), tmp_path)
    assert contents(tmp_path) == {}


def test_a_recast_team_is_written_into_its_old_folders(tmp_path):
    opened = read_team(make(tmp_path))
    team = opened.team.replace(agents=Casting(opened.folder).recast(opened.team.agents))
    assert "the till" in Memory(write_team(team, tmp_path)).read("McManus")
    assert read_team(tmp_path).team == team


def test_a_member_who_returns_finds_its_memory(tmp_path):
    full = read_team(make(tmp_path)).team
    Memory(tmp_path / ".squad").remember("Cy", "Flaky on Mondays.")
    write_team(full.replace(agents=full.agents[:2]), tmp_path)
    assert "Mondays" in Memory(write_team(full, tmp_path)).read("Cy")
