from functools import partial

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import squadlab as sl
from squadlab.testing import ScriptedModel
from tests.squads import (
    APPROVE,
    CHECK,
    FIXED,
    HAND_OFF,
    REVIEWER,
    WRONG,
    git,
    squad,
    task,
    task_of,
    write,
)


def builder(code):
    def dev(turn):
        name = task_of(turn)
        return (
            "Done." if turn.step else write(code) if name == "build" else write(name, f"{name}.md")
        )

    return {"Dev": dev, "Lead": lambda _: "Reported.", "Reviewer": lambda _: APPROVE}


def test_a_fork_keeps_what_is_upstream_and_redoes_the_rest_on_other_models(project):
    plan = [task("design"), task("build", "design"), task("notes")]
    with ScriptedModel(builder(WRONG)) as weak, ScriptedModel(builder(FIXED), name="good") as good:
        run = squad(REVIEWER).run("Go.", project, check=CHECK, plan=plan, model=weak.model)
        fork = run.fork(task="build", models={"Dev": good.model}).wait()
    run.discard(delete=True)

    assert (run.passed, fork.passed) == (False, True)
    assert {task_of(turn) for turn in good.requests} == {"build", "notes"}
    assert "design" not in set(fork.calls.task)
    assert git(project, "show", f"{fork.accept()}:design.md") == "design"
    both = sl.load_run(fork.id).versus()
    assert (both[run.id].passed["build"], both[fork.id].passed["build"]) == (False, True)
    assert (both[fork.id].cost["design"], both[fork.id].status["design"]) == (0, "done")
    with pytest.raises(sl.SquadlabError, match="has no task 'x'"):
        fork.fork("x")


def test_the_same_work_is_reused_and_any_difference_is_not(project):
    def one(word: str) -> str:
        return word

    def other(word: str) -> str:
        return word.upper()

    other.__name__ = "one"
    script = {
        "Lead": lambda turn: "Done." if "over" in turn.prompt else HAND_OFF,
        "Dev": lambda _: ".",
    }
    with ScriptedModel(script) as scripted:

        def run(objective="Go.", tool=one, rows=(1,), **options):
            options = {
                "model": scripted.model,
                "inputs": {"d": pd.DataFrame({"n": rows})},
            } | options
            return squad(dev={"tools": [tool]}).run(objective, project, reuse=True, **options)

        first = run()
        calls = len(scripted.requests)
        assert run(budget=3).id == first.id
        assert len(scripted.requests) == calls

        others = [run("Go on."), run(tool=other), run(rows=(2,)), run(check="true")]
        others.append(run(model=scripted.model.replace(id="compatible/other")))
        first.discard()
        others.append(run())
        (project / "new.txt").write_text("new")
        others.append(run())

    assert len({first.id, *(one.id for one in others)}) == 8


def test_saving_the_notebook_and_its_report_in_the_project_does_not_defeat_reuse(project):
    def save(source, count):
        cell = new_code_cell(f"import squadlab\n{source}", execution_count=count)
        nbformat.write(new_notebook(cells=[cell]), project / "work.ipynb")

    with ScriptedModel(lambda _: "Done.") as scripted:
        again = partial(squad().run, "Go.", project, model=scripted.model, reuse=True)
        save("run()", 1)
        first = again()
        first.to_html(project / "run.html")
        save("run()", 2)
        assert again().id == first.id

        save("other()", 2)
        second = again()
        (project / "page.html").write_text("<p>Mine</p>")
        assert len({first.id, second.id, again().id}) == 3
