from click.testing import CliRunner

import squadlab as sl
from squadlab.cli import main
from squadlab.providers import catalog
from squadlab.testing import ScriptedModel
from tests.squads import git


def squadlab(*arguments, exits=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result.output


def test_a_squad_is_made_used_deleted_and_restored(project):
    assert "No squad" in squadlab("squads")
    assert "Editor" in squadlab(
        "squads", "new", "A", "--template", "content", "--workspace", project
    )
    squadlab("squads", "default", "cli", "A")
    squadlab("squads", "rename", "A", "Blog")
    squadlab("squads", "duplicate", "Blog")
    assert "Danny" in squadlab("squads", "recast", "Blog copy", "--universe", "oceans-eleven")
    with ScriptedModel(["Nothing to do."]) as scripted:
        catalog.set_default_model(scripted.model)
        squadlab("run", "Look.")
    assert (scripted.requests[0].agent, "calc.py" in scripted.requests[0].prompt) == (
        "Planner",
        True,
    )
    assert "is kept" in squadlab("squads", "delete", "Blog")
    assert squadlab("squads", "default", "cli") == "Starter team\n"
    assert "Saved squads: Blog copy" in squadlab("squads", "show", "Blog", exits=1)
    assert "Blog: Planner plans" in squadlab("squads", "import", project)


def test_templates_and_agents_are_shared_as_files(tmp_path):
    squadlab("templates", "save", "Starter team", "Mine")
    squadlab("templates", "export", "Mine", tmp_path / "t.json", "--backend-ai")
    squadlab("templates", "delete", "Mine")
    squadlab("templates", "import", tmp_path / "t.json")
    assert "Starter team" in squadlab("templates")
    squadlab("agents", "export", "Coder", tmp_path / "a.json")
    squadlab("agents", "import", tmp_path / "a.json")
    assert "yours" in squadlab("agents")
    squadlab("agents", "delete", "Coder 2")
    assert "yours" not in squadlab("agents")


def test_a_worktree_shares_the_main_checkouts_team_or_has_its_own(project, tmp_path):
    squadlab("squads", "write", "Starter team", project)
    git(project, "worktree", "add", "-q", tmp_path / "feature")
    squadlab("worktree", "share", tmp_path / "feature")
    assert "CEO plans" in squadlab("squads", "show", tmp_path / "feature")
    squadlab("worktree", "separate", tmp_path / "feature")
    sl.Squad.from_folder(tmp_path / "feature").remove("Marcus").to_folder(tmp_path / "feature")
    assert "Marcus" in squadlab("squads", "show", project)
