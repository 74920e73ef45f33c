import errno
import os
import resource
import shutil
import subprocess
import sys
from itertools import repeat
from pathlib import Path

import pytest

import squadlab as sl
from squadlab.journal.log import Journal
from squadlab.study.cases import read_cases
from squadlab.testing import ScriptedModel, call
from squadlab.workspace.repository import Repository
from tests.squads import CHECK, FIXED, HAND_OFF, play, squad, task, until, use_tools, write

FIX = {"Lead": [HAND_OFF, "Fixed."], "Dev": [write(FIXED), "Done."]}


@pytest.mark.parametrize("arguments", [("kills.py", "6"), ("crowd.py", "2", "3", "0")])
def test_no_run_is_lost_to_a_kill_or_in_a_crowd(arguments):
    folder = Path(__file__).parents[2] / "benchmarks"
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_journal_that_cannot_grow_stays_whole_and_the_run_resumes(project, home):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_up(_):
        size = next(home.glob("runs/*/journal.jsonl")).stat().st_size
        resource.setrlimit(resource.RLIMIT_FSIZE, (size + 20, limits[1]))
        return "Lost."

    with ScriptedModel(FIX | {"Dev": [write(FIXED), fill_up, "Done."]}) as scripted:
        run = squad().start("Go.", project, check=CHECK, model=scripted.model)
        try:
            with pytest.raises(sl.SquadlabError, match=r"Cannot write .*journal\.jsonl"):
                run.wait()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert sl.load_run(run.id).status == "interrupted"
        assert run.resume().wait().passed


def test_a_full_disk_fails_the_run_and_is_not_left_to_the_agent(project, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with ScriptedModel(FIX) as scripted:
        with monkeypatch.context() as patch:
            patch.setattr("squadlab.tools.desk.Desk.note_written", full)
            run = squad().run("Go.", project, check=CHECK, model=scripted.model)
        assert (run.status, "No space left" in run.error) == ("failed", True)
        assert run.resume().wait().passed


def test_a_read_only_home_can_be_read_and_refuses_the_rest_clearly(home):
    run, _ = play(["Done."])
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        if os.access(home, os.W_OK):
            pytest.skip("root can write anywhere")
        assert sl.load_run(run.id).report == "Done."
        for writing in (run.accept, lambda: play(["Done."])):
            with pytest.raises(sl.SquadlabError, match="Permission denied"):
                writing()
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
    run.accept()


@pytest.mark.parametrize("deleted", ["worktrees/0", "worktrees"])
def test_a_deleted_worktree_or_pool_fails_the_run_and_resume_has_every_edit(project, deleted):
    def delete(_):
        shutil.rmtree(Repository(project).git_dir.parent / deleted)
        return write("Adds.\n", "README.md")

    with ScriptedModel(FIX | {"Dev": [write(FIXED), delete, "Done."]}) as scripted:
        run = squad().run("Go.", project, check=CHECK, model=scripted.model)
        assert (run.status, "worktree" in run.error) == ("failed", True)
        run.resume().wait()
    assert (run.passed, sorted(run.recommended.changed)) == (True, ["README.md", "calc.py"])


def test_a_deleted_project_lets_the_run_finish_and_is_named_by_apply(project, tmp_path):
    def delete(_):
        project.rename(tmp_path / "away")
        return write(FIXED)

    run, _ = play(FIX | {"Dev": [delete, "Done."]}, project=project)
    with pytest.raises(sl.SquadlabError, match="is gone"):
        run.recommended.apply()
    (tmp_path / "away").rename(project)
    assert run.recommended.apply() == ["calc.py"]


def test_a_deleted_private_repository_is_named_and_can_be_put_back(project, tmp_path):
    ours = Repository(project).git_dir.parent
    with ScriptedModel(FIX) as scripted:
        options = {"model": scripted.model, "approve_plan": True, "attended": True}
        run = squad().start("Go.", project, check=CHECK, **options)
        until(lambda: run.questions)
        run.stop()
        shutil.move(ours, tmp_path / "away")
        assert "no longer in" in run.resume(attended=False).wait().error
        shutil.rmtree(ours, ignore_errors=True)
        shutil.move(tmp_path / "away", ours)
        assert run.resume(attended=False).wait().passed


def test_the_users_index_lock_stops_nothing_and_is_left_alone(project):
    (lock := project / ".git" / "index.lock").touch()
    run, _ = play(FIX, project=project, check=CHECK)
    assert (run.passed, bool(run.accept()), run.recommended.apply()) == (True, True, ["calc.py"])
    assert lock.exists()


def test_a_question_is_asked_again_after_a_failure_elsewhere(project):
    def delete(_):
        until(lambda: run.questions)
        shutil.rmtree(Repository(project).git_dir.parent / "worktrees")
        return "Done."

    asker = sl.Agent(name="Asker", role="developer", job="asks")
    script = {"Dev": [write(FIXED), delete], "Asker": [call("ask_user", question="Which?")]}
    with ScriptedModel(script) as scripted:
        plan = [task("a"), task("b", agent="Asker")]
        run = squad(asker).start("Go.", project, plan=plan, model=scripted.model, attended=True)
        assert run.wait(30).status == "failed"
        run.resume(attended=True)
        assert until(lambda: run.questions)[0].text == "Which?"
        run.stop()


def test_arguments_that_are_nested_too_deeply_are_refused_and_the_journal_opens(project):
    nested = []
    for _ in range(100):
        nested = [nested]
    run, results = use_tools(project, call("read_file", path=nested))
    assert "nested more than 64 levels" in results[0]
    assert Journal.open(run.id).state.status == "ready"


def test_endless_cases_are_refused():
    with pytest.raises(sl.SquadlabError, match="at most 100,000 cases"):
        read_cases(repeat({"objective": "Go."}))
