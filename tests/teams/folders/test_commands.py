import pytest
from click.testing import CliRunner

from squadlab.cli import main
from squadlab.teams.folders.reading import read_team
from squadlab.teams.memory import Memory
from tests.squads import git
from tests.teams.folders.samples import HEAD, make, roles


def squadlab(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == code, result.output
    return result.output


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")


@pytest.fixture
def worktree(project, tmp_path):
    commit(make(project))
    git(project, "worktree", "add", "-qb", "feature", tmp_path / "feature")
    return tmp_path / "feature"


def test_a_cast_is_previewed():
    assert squadlab("cast", "preview", "lead", "--size", 2).startswith("Keyser — Lead: ")
    assert "ROLE=NAME" in squadlab("cast", "preview", "--name", "Kirk", code=2)


def test_a_team_is_recast_and_restored_with_its_memory(tmp_path):
    before = read_team(make(tmp_path)).team
    where = ("--project", tmp_path)
    assert "Bo Li is now Rusty" in squadlab("cast", "redo", "--universe", "oceans-eleven", *where)
    team = read_team(tmp_path).team
    assert roles(team) == {"Danny": "lead", "Rusty": "developer", "Livingston": "tester"}
    assert "Ask Danny first." in team.lead.instructions
    assert "the till" in Memory(tmp_path / ".squad").read("Rusty")
    assert squadlab("cast", "history", "--agent", "Ada", *where).startswith("cast-1 ")
    squadlab("cast", "restore", "cast-1", *where)
    assert read_team(tmp_path).team == before


def test_a_recast_spares_the_scribe_and_the_coordinator(tmp_path):
    make(tmp_path, {"team.md": HEAD + "|Bo|Dev|\n|Scribe|Session Logger|\n"})
    output = squadlab("cast", "redo", "--name", "developer=Data", "--project", tmp_path)
    assert output == "Bo is now Data\n"
    assert list(roles(read_team(tmp_path).team)) == ["Squad", "Data", "Scribe"]


def test_a_shared_worktree_has_the_main_checkouts_memory_and_keeps_its_old_state(project, worktree):
    Memory(worktree / ".squad").remember("Cy", "Before sharing.")
    assert ".squad.before-sharing-1" in squadlab("worktree", "share", worktree)
    assert "kept" not in squadlab("worktree", "share", worktree)
    Memory(read_team(worktree).folder).remember("Cy", "Shared.")
    assert str((worktree / ".squad").readlink()) == "../project/.squad"
    assert "Shared." in Memory(project / ".squad").read("Cy")
    assert "Before sharing." in Memory(worktree / ".squad.before-sharing-1").read("Cy")


def test_separate_worktrees_are_independent_and_their_memory_merges(project, worktree):
    squadlab("worktree", "share", worktree)
    squadlab("worktree", "separate", worktree)
    squadlab("worktree", "separate", worktree)
    assert (worktree / ".gitattributes").read_text().count("decisions.md") == 1
    for place in (project, worktree):
        Memory(place / ".squad").remember("Bo Li", f"Seen in {place.name}.")
        Memory(place / ".squad").decide("Ada", place.name, f"Ruled in {place.name}.")
        commit(place)
    assert "feature" not in Memory(project / ".squad").excerpt("Bo Li")
    git(worktree, "merge", "--no-edit", git(project, "rev-parse", "HEAD").strip())
    memory = Memory(worktree / ".squad")
    assert [hit.author for hit in memory.search("ruled")] == ["Ada", "Ada"]
    assert len(memory.search("seen")) == 2


def test_the_main_checkout_cannot_be_linked_to_itself(project):
    assert "not a linked git worktree" in squadlab("worktree", "share", make(project), code=1)
