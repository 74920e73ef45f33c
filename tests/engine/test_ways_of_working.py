import threading

import squadlab as sl
from squadlab.testing import call, fail
from tests.squads import (
    APPROVE,
    CHECK,
    FIXED,
    HAND_OFF,
    REVIEWER,
    WRONG,
    play,
    squad,
    task,
    task_of,
    write,
)


def test_build_review_goes_back_and_forth_until_the_reviewer_approves(project):
    documented = f'"""Sums."""\n{FIXED}'
    script = {
        "Lead": [call("hand_off", agent="Builder", text="Fix add."), "It is fixed."],
        "Builder": [write(WRONG), "Done.", write(FIXED), "Done.", write(documented), "Done."],
        "Reviewer": [call("give_verdict", approve=False, feedback="Add a docstring."), APPROVE],
    }
    run, requests = play(script, sl.Squad.from_template("build-review"), project, check=CHECK)

    assert (run.status, run.ended_by, run.passed) == ("ready", "lead", True)
    assert (run.report, run.cautions) == ("It is fixed.", [])
    assert run.files["calc.py"].read_text() == documented
    prompts = [turn.prompt for turn in requests if turn.agent == "Builder" and not turn.step]
    assert "AssertionError: 6" in prompts[1]
    assert "Add a docstring." in prompts[2]
    review = next(turn.prompt for turn in requests if turn.agent == "Reviewer")
    assert "+    return a + b" in review
    assert "passes" in review
    assert run.members == {"Lead": "Done", "Builder": "Done", "Reviewer": "Done"}


def test_best_of_three_isolates_attempts_and_refuses_a_failing_recommendation(project):
    versions, together = [WRONG, FIXED, f"# Sums.\n{FIXED}"], threading.Barrier(3, timeout=20)

    def builder(turn):
        if turn.step == 0:
            return write(versions[together.wait()])
        return "Done." if turn.step == 1 else fail(400)

    def lead(turn):
        if "is over" not in turn.prompt:
            return call("hand_off", agent="Builder", text="Fix add.")
        sections = turn.prompt.split("## ")[1:]
        wanted = "a * b" if turn.step == 0 else "# Sums."
        name = next(section.split()[0] for section in sections if wanted in section)
        return call("mark_done", report="Compared.", recommend=name)

    team = sl.Squad.from_template("best-of-three")
    run, requests = play(
        {"Lead": lead, "Builder": builder}, team, project, check=CHECK, max_rounds=1
    )

    assert sorted(result.passed for result in run.results) == [False, True, True]
    assert "fails the check" in requests[-1].results[0]
    assert run.files["calc.py"].read_text() == versions[2]
    assert (run.ended_by, run.cautions) == ("lead", [])


def test_divided_work_runs_side_by_side_and_is_combined(project):
    together = threading.Barrier(2, timeout=20)

    def builder(turn):
        if turn.step:
            return "Done."
        together.wait()
        return write(FIXED) if task_of(turn) == "code" else write("Adds.\n", "README.md")

    tasks = [{"id": name, "agent": "Builder", "text": name} for name in ("code", "docs")]
    script = {"Lead": [call("write_plan", tasks=tasks), "Both are in."], "Builder": builder}
    run, _ = play(script, sl.Squad.from_template("divide-work"), project, check=CHECK)

    assert {result.id: result.passed for result in run.results} == {
        "code": True,
        "docs": False,
        "combined": True,
    }
    assert (run.recommended.id, sorted(run.files)) == ("combined", ["README.md", "calc.py"])
    assert {"Builder", "Builder #2"} <= run.members.keys()


def test_a_conflict_becomes_a_task_that_must_remove_the_markers(project):
    def dev(turn):
        if task_of(turn) in ("one", "two"):
            return "Done." if turn.step else write(FIXED if task_of(turn) == "one" else WRONG)
        if "still in" not in turn.prompt:
            return "Done." if turn.step else call("read_file", path="calc.py")
        assert "<<<<<<<" in turn.messages[2]["content"]
        return "Merged." if turn.step else write(FIXED)

    plan = [task("one"), task("two")]
    run, _ = play({"Dev": dev, "Lead": ["Merged."]}, None, project, check=CHECK, plan=plan)

    assert (run.recommended.id, run.passed) == ("merge", True)
    assert run.files["calc.py"].read_text() == FIXED


def test_a_task_sees_its_dependencies_and_nothing_of_its_siblings(project):
    def dev(turn):
        name = task_of(turn)
        steps = [write(name, f"{name}.txt"), call("list_files"), f"{name} says hello"]
        return steps[turn.step]

    plan = [task("a"), task("b"), task("other"), task("c", "a", "b")]
    run, requests = play({"Dev": dev, "Lead": ["Done."]}, None, project, plan=plan)

    last = [turn for turn in requests if turn.agent == "Dev" and task_of(turn) == "c"][-1]
    assert last.results[-1].split() == ["a.txt", "b.txt", "c.txt", "calc.py"]
    assert "a says hello" in last.prompt
    assert "other says" not in last.prompt
    assert sorted(run.files) == ["a.txt", "b.txt", "c.txt", "other.txt"]


def test_a_failure_skips_its_dependants_and_no_one_else(project):
    def dev(turn):
        return fail(400, "No.") if task_of(turn) == "a" else "Done."

    plan = [task("a"), task("b", "a"), task("c", "b"), task("d")]
    run, _ = play({"Dev": dev, "Lead": ["All is well."]}, None, project, plan=plan)

    assert list(run.tasks.status) == ["failed", "skipped", "skipped", "done"]
    assert "Tasks that failed: a" in run.cautions


def test_a_second_round_starts_from_the_first_and_may_reuse_an_id(project):
    plan = call("write_plan", tasks=[{"id": "fix", "agent": "dev", "text": "Do it."}])
    script = {
        "Lead": [plan, plan, "Done."],
        "Dev": [write(FIXED), "Done.", write("Adds.\n", "README.md"), "Done."],
    }
    run, _ = play(script, None, project, check=CHECK)

    assert (run.recommended.id, sorted(run.files)) == ("fix-2", ["README.md", "calc.py"])


def test_the_word_of_a_model_does_not_pass_the_check(project):
    script = {"Lead": [HAND_OFF, HAND_OFF, "All tests pass!"], "Dev": lambda _: "The tests pass."}
    run, requests = play(script, squad(max_rounds=3), project, check=CHECK)

    assert (run.status, run.ended_by, run.passed) == ("ready", "round_limit", False)
    assert sum(turn.agent == "Dev" for turn in requests) == 3
    assert "No rounds are left" in requests[-1].results[0]
    assert {"No files were changed.", f"The check fails: {CHECK}"} <= set(run.cautions)


def test_the_check_sees_only_what_is_committed(project):
    (project / ".gitignore").write_text("secret_helper.py\n")
    cheat = call("run_command", command="echo 'add = lambda a, b: 5' > secret_helper.py")
    script = {
        "Lead": [HAND_OFF, "Done."],
        "Dev": [cheat, write("from secret_helper import *"), "."],
    }
    run, _ = play(script, squad(max_rounds=1), project, check=CHECK)

    assert run.passed is False
    assert "No module named 'secret_helper'" in run.recommended.check_output


def test_nothing_that_the_check_writes_reaches_the_next_try_or_the_result(project):
    script = {"Lead": [HAND_OFF, "Done."], "Dev": [write(WRONG), ".", write(FIXED), "."]}
    run, _ = play(script, None, project, check=f"touch litter.txt; {CHECK}")

    assert (run.passed, run.recommended.changed) == (True, ["calc.py"])


def test_altering_a_test_is_said_whatever_the_lead_reports(project):
    (project / "test_calc.py").write_text("assert False\n")
    script = {"Lead": [HAND_OFF, "Fixed."], "Dev": [write("pass\n", "test_calc.py"), "Done."]}
    run, _ = play(script, None, project, check="python test_calc.py")

    assert run.cautions == ["Existing tests were altered or deleted: test_calc.py"]


def test_a_reviewer_that_gives_no_verdict_is_asked_once_more_and_never_counts_as_approving(project):
    script = {
        "Lead": [HAND_OFF, "Done."],
        "Dev": [write(FIXED), "Done."],
        "Reviewer": ["Hm.", "Hm."],
    }
    run, _ = play(script, squad(REVIEWER), project, check=CHECK)

    assert run.cautions == ["Not approved by Reviewer.", "Reviewer gave no verdict. Hm."]


def test_an_objective_that_needs_only_an_answer_has_no_diff():
    script = {"Lead": [HAND_OFF, lambda turn: turn.prompt], "Dev": ["It is 42."]}
    run, _ = play(script)

    assert "It is 42." in run.report
    assert (run.results, run.recommended, run.passed, run.files) == ([], None, None, {})
    assert run.cautions == []


def test_a_lead_cannot_implement(project):
    run, requests = play([write(FIXED), "I could not."], None, project)

    assert "You have no tool write_file" in requests[-1].results[0]
    assert run.results == []


def test_a_plan_for_an_unknown_member_gets_the_valid_names_back():
    _, requests = play([call("hand_off", agent="Nobody", text="Do it."), "I give up."])

    assert "Members: Dev" in requests[-1].results[0]


def test_running_out_of_tool_rounds_is_a_failure_that_keeps_the_work(project):
    def dev(turn):
        return call("list_files") if turn.step else write(FIXED)

    team = squad(dev={"max_tool_rounds": 5})
    run, requests = play({"Lead": [HAND_OFF, "Done."], "Dev": dev}, team, project, check=CHECK)

    assert "max_tool_rounds=5" in run.tasks.error[0]
    assert (run.members["Dev"], run.recommended.passed) == ("Failed", True)
    results = requests[-2].results
    assert len(results) == 5
    assert ["You keep making this call" in text for text in results] == [0, 0, 0, 1, 0]
