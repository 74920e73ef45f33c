import os

from click.testing import CliRunner

from squadlab.cli import main
from squadlab.testing import ScriptedModel, call
from squadlab.workspace.repository import Repository
from tests.squads import FIXED, WRONG, git, squad, task, until, use_tools, write


def clean(home):
    for path in home.glob("projects/*/git/objects/*/*"):
        os.utime(path, (0, 0))
    done = CliRunner().invoke(main, ["runs", "clean"], catch_exceptions=False)
    return done.output


def objects(project):
    return git(Repository(project).git_dir, "cat-file", "--batch-all-objects", "--batch-check")


def test_clean_frees_what_can_be_made_again_and_what_was_deleted(project, home):
    kept, _ = use_tools(project, write(FIXED))
    gone, _ = use_tools(project, write(WRONG))
    checkout, deleted = kept.recommended.path, gone.recommended.commit
    gone.discard(delete=True)

    assert clean(home).startswith("Freed")
    assert not checkout.exists()
    assert not list(home.glob("projects/*/worktrees/*/calc.py"))
    assert deleted not in objects(project)
    assert kept.files["calc.py"].read_text() == FIXED
    assert use_tools(project, write(WRONG))[0].files["calc.py"].read_text() == WRONG


def test_clean_keeps_a_checkout_that_the_user_has_worked_in(project, home):
    edited, _ = use_tools(project, write(FIXED))
    added, _ = use_tools(project, write(WRONG))
    mine = [edited.files["calc.py"], added.recommended.path / ".env"]
    for path in mine:
        path.write_text("mine")
    assert clean(home).count("changes of its own") == 2
    assert [path.read_text() for path in mine] == ["mine", "mine"]


def test_clean_prunes_nothing_while_a_journal_is_unreadable(project, home):
    run, _ = use_tools(project, write(FIXED))
    commit = run.recommended.commit
    run.discard(delete=True)
    (run.journal.folder / "journal.jsonl").write_text("damaged\n")
    assert "Every git object" in clean(home)
    assert commit in objects(project)


def test_clean_leaves_a_live_run_alone(project, home):
    script = {"Dev": [write(FIXED), call("ask_user", question="More?"), "Done."], "Lead": ["In."]}
    with ScriptedModel(script) as scripted:
        run = squad().start("Go.", project, plan=[task("a")], model=scripted.model, attended=True)
        until(lambda: run.questions)
        assert "still going" in clean(home)
        run.answer("q1", "No")
        assert run.wait().files["calc.py"].read_text() == FIXED
