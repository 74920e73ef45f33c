import asyncio

import pytest

import squadlab as sl
from squadlab.testing import ScriptedModel, call
from tests.squads import BROKEN, CHECK, FIXED, HAND_OFF, WRONG, git, play, squad, write

FIX = {"Lead": [HAND_OFF, "Fixed."], "Dev": [write(FIXED), "Done."]}


def everything_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_a_run_leaves_every_byte_of_the_project_and_its_git_folder_alone(project):
    (project / "stashed.txt").write_text("stashed")
    git(project, "stash", "-u")
    (project / "staged.txt").write_text("staged")
    git(project, "add", "staged.txt")
    (project / "untracked.txt").write_text("untracked")
    before = everything_in(project)
    mess = call("run_command", command=f"cat *.txt; rm *.txt; git stash; touch {project}/new")
    script = {"Lead": [HAND_OFF, "Done."], "Dev": [mess, write(FIXED), "Done."]}

    run, requests = play(script, None, project, check=CHECK)
    run.to_html()
    run.discard(delete=True)

    assert requests[2].results[0].startswith("stageduntracked")
    assert everything_in(project) == before


def test_accept_brings_a_branch_and_merges_nothing(project):
    run, _ = play(FIX, None, project, check=CHECK)

    assert run.accept() == run.recommended.branch
    assert git(project, "show", f"{run.recommended.branch}:calc.py") == FIXED
    assert (project / "calc.py").read_text() == BROKEN
    assert sl.load_run(run.id).status == "accepted"


def test_apply_writes_the_result_or_refuses_on_a_conflict(project):
    run, _ = play(FIX, None, project)
    (project / "calc.py").write_text("mine\n")
    with pytest.raises(sl.SquadlabError, match=r"calc\.py"):
        run.recommended.apply()
    assert (project / "calc.py").read_text() == "mine\n"

    (project / "calc.py").write_text(BROKEN)
    assert sl.load_run(run.id).recommended.apply() == ["calc.py"]
    assert (project / "calc.py").read_text() == FIXED


def test_discard_keeps_the_work_unless_told_to_delete_it(project):
    run, _ = play(FIX, None, project)
    run.discard()
    assert (run.status, run.files["calc.py"].read_text()) == ("discarded", FIXED)

    run.discard(delete=True)
    with pytest.raises(sl.SquadlabError, match="was deleted"):
        run.recommended.apply()


def test_a_revision_goes_on_from_the_result_so_far(project):
    dev = [write(FIXED), "Done.", write("Adds.\n", "README.md"), "Done."]
    lead = [HAND_OFF, "Fixed.", HAND_OFF, "Documented.", "Nothing to do."]
    with ScriptedModel({"Lead": lead, "Dev": dev}) as scripted:
        first = squad().run("Fix add.", project, check=CHECK, model=scripted.model)
        second = first.revise("Also document it.").wait()
        third = second.revise("Look it over.").wait()

    assert first.recommended.changed == ["calc.py"]
    assert sorted(second.files) == sorted(third.files) == ["README.md", "calc.py"]
    assert (second.passed, third.passed) == (True, True)
    assert "Fixed." in scripted.requests[4].prompt


def test_a_stored_run_reads_as_the_live_one_did(project):
    run, _ = play(FIX, None, project, check=CHECK)
    loaded = sl.load_run(run.id)

    assert loaded is not run
    assert (loaded.report, loaded.cost, loaded.results) == (run.report, run.cost, run.results)
    assert loaded.calls.equals(run.calls)
    assert run.cost == pytest.approx(
        (run.calls.input_tokens.sum() + 2 * run.calls.output_tokens.sum()) / 1e6
    )


def test_a_run_can_be_awaited_and_waited_for_inside_a_running_loop():
    async def cell(model):
        team = squad().with_models(model)
        return (await team.start("One.")).report, team.run("Two.").report

    with ScriptedModel(["1", "2"]) as scripted:
        assert asyncio.run(cell(scripted.model)) == ("1", "2")


@pytest.mark.parametrize("undone", [False, True])
def test_a_revision_applies_whether_or_not_the_project_still_holds_the_first_result(
    project, undone
):
    first = [[write(WRONG), write("Draft.\n", "draft.md")], "Done."]
    second = [[write(FIXED), call("delete_file", path="draft.md")], "Done."]
    with ScriptedModel({"Lead": [HAND_OFF, "Done."] * 2, "Dev": first + second}) as scripted:
        run = squad().run("Fix add.", project, model=scripted.model)
        run.recommended.apply()
        revision = run.revise("That multiplies.").wait()
    if undone:
        git(project, "stash", "-u")
    revision.recommended.apply()

    assert (project / "calc.py").read_text() == FIXED
    assert not (project / "draft.md").exists()
