import json
import shutil
import subprocess
import sys

import pytest

from squadlab.errors import InvalidValueError
from squadlab.teams.casting.store import Casting
from squadlab.teams.memory import Memory
from squadlab.values.agent import Agent
from tests.squads import until

WRITER = """
import sys
from squadlab.teams.casting.store import Casting
from squadlab.teams.memory import Memory
from squadlab.values.agent import Agent
for n in range(int(sys.argv[3])):
    Casting(sys.argv[1]).name([Agent(role="lead", name=f"{sys.argv[2]}{n}")])
"""


def team(*roles):
    return [Agent(role=role) for role in roles]


def names(agents):
    return [agent.name for agent in agents]


def store(folder, **files):
    (folder / "casting").mkdir()
    for name, content in files.items():
        (folder / f"casting/{name}.json").write_text(json.dumps(content))
    return Casting(folder)


def test_names_persist_on_another_machine_wherever_a_member_is_added(tmp_path):
    first = Casting(tmp_path / "a").name(team("lead", "analyst"))
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    later = Casting(tmp_path / "b").name(team("developer", "analyst", "lead"))
    assert names(first) == ["Keyser", "McManus"]
    assert names(later) == ["Fenster", "McManus", "Keyser"]


def test_a_retired_name_is_not_given_to_a_newcomer(tmp_path):
    casting = Casting(tmp_path)
    casting.name(team("lead", "developer"))
    casting.name(team("lead", "qa"))
    assert names(casting.name(team("lead", "qa", "developer"))) == ["Keyser", "Fenster", "Verbal"]


def test_a_cast_is_redone_found_in_the_history_and_restored(tmp_path):
    casting = Casting(tmp_path)
    first = casting.name(team("lead", "developer"))
    casting.name(first)
    second = casting.recast(first, universe="oceans-eleven")
    assert names(second) == ["Danny", "Rusty"]
    assert [cast.id for cast in casting.history()] == ["cast-1", "cast-2"]
    assert [cast.id for cast in casting.history(agent="keyser")] == ["cast-1"]
    assert [cast.id for cast in casting.history(universe="oceans-eleven")] == ["cast-2"]
    grown = casting.name([*second, Agent(role="qa")])
    assert names(casting.restore(grown, "cast-1")) == ["Keyser", "McManus", "Livingston"]
    assert names(casting.members) == ["Keyser", "McManus", "Livingston"]
    with pytest.raises(InvalidValueError, match=r"no cast 'x'.*cast-1"):
        casting.restore(grown, "x")


def test_memory_follows_an_agent_through_a_recast_and_back(tmp_path):
    casting, memory = Casting(tmp_path), Memory(tmp_path)
    first = casting.name(team("lead", "developer"))
    memory.remember("McManus", "Use tabs.")
    second = casting.recast(first, universe="oceans-eleven")
    assert [hit.author for hit in memory.search("tabs")] == ["Rusty"]
    assert ("tabs" in memory.read("Rusty"), memory.read("McManus")) == (True, "")
    casting.restore(second, "cast-1")
    assert ("tabs" in memory.read("McManus"), memory.read("Rusty")) == (True, "")


def test_rotated_names_stay_unique_as_the_team_grows(tmp_path):
    casting = Casting(tmp_path)
    casting.set_policy(overflow="rotate")
    nine = casting.name(team(*["qa"] * 9))
    assert names(casting.name([*nine, *team("qa")]))[8:] == ["Keyser 2", "McManus 2"]


@pytest.mark.parametrize("key", ["allowlistUniverses", "allowlist_universes", "universe_allowlist"])
def test_each_spelling_of_the_allowlist_is_enforced_and_kept(tmp_path, key):
    casting = store(tmp_path, policy={key: ["Ocean's Eleven"], "theirs": 1})
    assert names(casting.name(team("lead"))) == ["Danny"]
    with pytest.raises(InvalidValueError, match="not on the allowlist"):
        casting.recast(team("lead"), universe="usual-suspects")
    casting.set_policy(allowlist=["*"])
    assert json.loads((tmp_path / "casting/policy.json").read_text()) == {key: ["*"], "theirs": 1}


@pytest.mark.parametrize(
    "history",
    [
        {"version": 1, "records": [{"timestamp": "t", "members": [{"name": "Mal", "role": "x"}]}]},
        {"assignment_cast_snapshots": {"a": {"created_at": "t", "agent_map": {"mal": "Mal"}}}},
        {"assignment_cast_snapshots": {"a": {"used_at": "t", "cast": ["Mal"]}, "b": None}},
        {
            "version": 1,
            "assignment_cast_snapshots": {
                "cast-2": {"created_at": "t", "members": [{"name": "Mal", "role": "lead"}]}
            },
        },
    ],
)
def test_each_shape_of_history_is_read_and_survives_a_new_cast(tmp_path, history):
    casting = store(tmp_path, history=history)
    casting.name(team("lead"))
    assert [(cast.time, names(cast.members)) for cast in casting.history("Mal")] == [("t", ["Mal"])]
    assert names(casting.history()[-1].members) == ["Keyser"]


def test_a_newer_file_is_refused_by_name(tmp_path):
    with pytest.raises(InvalidValueError, match=r"registry\.json has version 2"):
        store(tmp_path, registry={"version": 2}).name(team("lead"))


def test_two_writers_lose_no_cast(tmp_path):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, who, "15"]) for who in "ab"
    ]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert len({cast.members for cast in Casting(tmp_path).history()}) == 30


def test_a_killed_writer_leaves_the_files_whole_and_unlocked(tmp_path):
    casting = Casting(tmp_path)
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, "a", "99999"]) as writer:
        try:
            until(lambda: len(casting.history()) > 5)
        finally:
            writer.kill()
    assert len(casting.members) == 1
    assert names(casting.name(team("qa"))) == ["Fenster"]
