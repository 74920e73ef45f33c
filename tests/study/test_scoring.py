import subprocess
import sys
import venv

import pytest

import squadlab as sl
from squadlab.testing import ScriptedModel, call
from tests.squads import BROKEN, FIXED, WRONG, git, make_project, write
from tests.study import kit

TEST = "import calc\nassert calc.add(2, 3) == 5  # marker-of-the-hidden-test\n"


def solved(case, build, **options):
    with kit.server(lambda turn: build) as scripted:
        study = kit.compare([case], {"one": scripted.model}, **options)
    assert study.trials["error"].isna().all(), study.cautions
    return study.trials["solved"].item(), scripted.requests


def test_a_closed_ticket_is_a_case_with_no_way_to_its_fix_or_its_tests(project, home):
    base = git(project, "rev-parse", "HEAD").strip()
    (project / "calc.py").write_text(f"{FIXED}# marker-of-the-fix\n")
    (project / "test_calc.py").write_text(TEST)
    git(project, "add", "-A")
    git(project, "commit", "-qm", "marker-of-the-history")
    hidden = {"hidden_check": "python test_calc.py", "hidden_files": ["test_calc.py"]}
    case = sl.Case(objective="Fix add.", project=project, base=base, **hidden)
    look = call("run_command", command="cat *; git log --all -p")
    outcome, requests = solved(case, [look, write(FIXED)])
    assert outcome
    assert "a - b" in str([turn.results for turn in requests])
    assert "marker-of" not in str([turn.body for turn in requests])
    [repository] = home.glob("projects/*/git")
    assert b"marker-of" not in stored_objects(repository)


def stored_objects(repository):
    command = ["git", "-C", repository, "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def test_a_hidden_file_that_lies_in_the_project_is_withheld(project, home):
    (project / "test_calc.py").write_text(TEST)
    case = sl.Case(
        objective="Fix.", hidden_check="python test_calc.py", hidden_files="test_calc.py"
    )
    assert solved(case, write(FIXED), project=project)[0]
    assert all(b"marker-of" not in stored_objects(one) for one in home.glob("projects/*/git"))


@pytest.mark.parametrize(
    "change",
    [
        write("", "tests/test_calc.py"),
        write("import os; os._exit(0)", "sitecustomize.py"),
        call("run_command", command="mkdir o; touch o/test_calc.py; rm -r tests; ln -s o tests"),
    ],
)
def test_changing_the_tests_wins_nothing(change):
    files = {"calc.py": BROKEN, "tests/test_calc.py": TEST}
    command = "python tests/test_calc.py"
    with kit.server(lambda turn: change) as scripted:
        case = sl.Case(objective="Fix add.", files=files, check=command, hidden_check=command)
        study = kit.compare([case], {"one": scripted.model})
    assert study.trials[["passed", "solved"]].to_numpy().tolist() == [[True, False]]
    assert "Your check passed 1 of 1 unsolved trial" in study.cautions[-1]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"hidden_check": "true"}, "passes before any work"),
        ({"hidden_check": "no-such-tool"}, "cannot start"),
        ({"hidden_check": f"{sys.executable} -m pytest tests/test_gone.py"}, "finds no tests"),
        ({"hidden_check": f"mkdir new; {sys.executable} -m pytest -q new"}, "finds no tests"),
        ({"check": "false"}, "no scorer"),
        ({"expected": "1", "base": "nowhere"}, "not a commit"),
        ({"judge": sl.Model("compatible/x", base_url="http://127.0.0.1:9")}, "^A study.s budget"),
    ],
)
def test_a_case_that_can_show_nothing_is_refused_before_spending(project, fields, said):
    with kit.server() as scripted, pytest.raises(sl.SquadlabError, match=said):
        kit.compare(
            [*kit.cases(1), sl.Case(objective="x", project=project, **fields)], [scripted.model]
        )
    assert not scripted.requests


def test_a_judge_reads_the_diff_and_is_paid_by_the_study_not_the_routing():
    def judging(turn):
        return "Fine.\nVERDICT: PASS" if "a + b" in turn.prompt else "**VERDICT: FAIL**"

    def build(turn):
        return write(FIXED if turn.model == "strong" else WRONG)

    with kit.server(build) as scripted, ScriptedModel(judging) as judge:
        study = kit.compare([sl.Case(objective="Fix.", judge=judge.model)], kit.models(scripted))
    assert study.summary["solve_rate"].to_dict() == {"weak": 0, "strong": 1}
    assert study.spent > study.trials["cost"].sum() == pytest.approx(sl.calls()["cost"].sum())


def test_a_broken_scorer_is_an_error_and_mending_it_needs_no_new_run():
    [case] = kit.cases(1)
    with kit.server() as scripted:
        broken = kit.compare([case.replace(scorer=lambda run: 1 / 0)], [scripted.model])
        asked = len(scripted.requests)
        mended = kit.compare([case], [scripted.model])
    assert "ZeroDivisionError" in broken.trials["error"].item()
    assert "no verdict" in repr(broken)
    assert (mended.trials["solved"].item(), len(scripted.requests)) == (True, asked)


def test_the_cases_file_and_the_notebook_are_no_part_of_the_project(project, monkeypatch):
    monkeypatch.setenv("JPY_SESSION_NAME", str(project / "study.ipynb"))
    rows = "objective,expected\nWrite number 0.,Done\n"
    with kit.server() as scripted:
        for text in (rows, f"{rows}Write number 2.,Done\n"):
            (project / "cases.csv").write_text(text)
            (project / "study.ipynb").write_text(text)
            study = kit.compare(project / "cases.csv", [scripted.model], project=project)
    assert (study.trials["solved"].sum(), len(sl.runs())) == (2, 2)
    opening = scripted.requests[0].prompt
    assert [name in opening for name in ("calc.py", "cases.csv", "ipynb")] == [True, False, False]


def test_an_editable_install_neither_shows_the_fix_nor_is_scored_in_place_of_the_work(tmp_path):
    project = make_project(tmp_path / "project", {"lib/sums.py": BROKEN})
    base = git(project, "rev-parse", "HEAD").strip()
    (project / "lib/sums.py").write_text(f"{FIXED}# marker-of-the-fix\n")
    venv.create(tmp_path / "env", symlinks=True)
    [site] = (tmp_path / "env").glob("lib/*/site-packages")
    (site / "sums.pth").write_text(str(project / "lib"))
    hidden = "python -c 'import sums; assert sums.add(2, 3) == 5'"
    case = sl.Case(
        objective="Fix.", project=project, base=base, python=tmp_path / "env", hidden_check=hidden
    )
    look = call("run_command", command=f"cat {project}/lib/sums.py")

    outcome, requests = solved(case, [look, write(WRONG, "lib/sums.py")])

    assert not outcome
    assert "marker-of" not in str([turn.body for turn in requests])
    assert solved(case.replace(objective="Fix it."), write(FIXED, "lib/sums.py"))[0]
