import pytest

import squadlab as sl
from tests.squads import REVIEWER, make_project, squad


def test_a_renamed_agent_keeps_its_memory_and_a_replacement_does_not_get_it(tmp_path):
    team = squad(REVIEWER).save(tmp_path / "w")
    for name in ("Dev", "Reviewer"):
        team.memory.remember(name, f"A note of {name}")
    writer = sl.Agent(name="Writer", role="writer", job="writes")

    team = team.edit("Dev", name="Ada").remove("Reviewer").add(writer).save()

    assert "A note of Dev" in team.memory.read("Ada")
    assert "A note" not in team.memory.read("Writer")


def test_an_agent_renamed_in_a_folder_keeps_its_memory(tmp_path):
    squad().to_folder(tmp_path)
    team = sl.Squad.from_folder(tmp_path)
    team.memory.remember("Dev", "A note")

    team.edit("Dev", name="Ada").to_folder(tmp_path)

    again = sl.Squad.from_folder(tmp_path)
    assert [agent.name for agent in again.members] == ["Ada"]
    assert "A note" in again.memory.read("Ada")


def test_another_team_in_a_folder_is_replaced_only_when_asked(tmp_path):
    squad().to_folder(tmp_path)
    other = sl.Squad.from_template("content")
    with pytest.raises(sl.SquadlabError, match="overwrite=True"):
        other.to_folder(tmp_path)
    assert sl.Squad.from_folder(tmp_path).agent("Dev")

    other.to_folder(tmp_path, overwrite=True)
    assert sl.Squad.from_folder(tmp_path).name == other.name


def test_a_moved_workspace_is_still_its_squads(tmp_path):
    first = squad().save(tmp_path / "old").id
    (tmp_path / "old").rename(tmp_path / "new")

    team = sl.Squad.from_workspace(tmp_path / "new")

    assert (team.id, team.workspace, len(sl.squads())) == (first, tmp_path / "new", 1)


def test_a_repository_in_a_workspace_that_squadlab_made_is_never_deleted(tmp_path):
    team = squad().save(tmp_path / "w")
    project = make_project(tmp_path / "w" / "clone")

    team.delete(keep_workspace=False)

    assert list((tmp_path / "w").iterdir()) == [project]
    assert (project / "calc.py").exists()
