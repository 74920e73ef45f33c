import json
import sys

import pytest

import squadlab as sl
from squadlab.testing import ScriptedModel
from tests.squads import BROKEN, CHECK, FIXED, REVIEWER, WRONG, make_project, squad

UNITTEST = "python -m unittest"
PYTEST = "python -m pytest -q -p no:cacheprovider"
TESTS = """import unittest

from calc import *


class Tests(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""


def code(text):
    return f"```python\n{text}```"


def play(folder, files, answers, team=None, objective="Fix it.", check=UNITTEST, rungs=""):
    """`answers` go to the requests for code or for a choice, in order."""
    answers, asked = list(answers), []

    def reply(turn):
        if '"approve"' in turn.prompt:
            return json.dumps({"approve": True, "feedback": "Good."})
        if "sentence" in turn.prompt:
            return "In short."
        asked.append(turn)
        return answers.pop(0)

    with ScriptedModel(reply) as scripted:
        model = sl.Model(scripted.model.id, base_url=scripted.model.base_url, tool_calls=False)
        if rungs:
            model = sl.Escalate([model.replace(id=f"compatible/{name}") for name in rungs])
        run = (team or squad(REVIEWER)).run(
            objective, make_project(folder, files), model=model, check=check, python=sys.executable
        )
    assert not answers
    return run, asked


def result(run, name):
    return (run.recommended.path / name).read_bytes().decode()


@pytest.mark.parametrize("check", [UNITTEST, PYTEST, f"{PYTEST} --tb=short"])
def test_a_repair_shows_one_function_and_one_failure_and_changes_nothing_else(tmp_path, check):
    other = "\n\ndef unrelated():\n    return 1\n"
    files = {"calc.py": (BROKEN + other).replace("\n", "\r\n"), "test_calc.py": TESTS}
    run, [asked] = play(tmp_path, files, [code(f"{FIXED}\nprint(add(1, 2))\n")], check=check)
    assert (run.passed, run.ended_by, run.report) == (True, "lead", "In short.")
    assert result(run, "calc.py") == (FIXED + other).replace("\n", "\r\n")
    assert BROKEN in asked.prompt
    assert "self.assertEqual(add(2, 3), 5)\nAssertionError: -1 != 5\n" in asked.prompt
    assert "unrelated" not in asked.prompt


def test_a_failed_try_is_forgotten_and_a_repeated_one_costs_no_round(tmp_path):
    answers = [code(WRONG), code(WRONG), "No idea.", code(FIXED)]
    run, asked = play(tmp_path, {"test_calc.py": TESTS}, answers, squad(max_rounds=2))
    assert run.passed
    assert ["a - b" in turn.prompt for turn in asked] == [True, False, True, False]
    assert not any("a * b" in turn.prompt for turn in asked)
    assert [turn.body["temperature"] for turn in asked] == [0, 0, 0.8, 0.8]


def test_a_try_that_fixes_one_of_two_tests_is_kept(tmp_path):
    files = {
        "calc.py": f"{BROKEN}\n\ndef half(a):\n    return a\n",
        "test_calc.py": f"{TESTS}\n    def test_half(self):\n        assert half(2) == 1\n",
    }
    run, _ = play(tmp_path, files, [code(FIXED), code("def half(a):\n    return a / 2\n")])
    assert run.passed


def test_the_search_follows_imports_and_undoes_its_tries_elsewhere(tmp_path):
    calc = "from lib.ops import plus\n\n\ndef add(a, b):\n    return plus(a, b)\n"
    files = {
        "calc.py": calc,
        "lib/ops.py": BROKEN.replace("add", "plus"),
        "test_calc.py": TESTS,
    }
    run, _ = play(tmp_path, files, [code(WRONG), "No.", code(FIXED.replace("add", "plus"))])
    assert run.passed
    assert result(run, "calc.py") == calc


STUB = '''def add(a, b):
    """The sum.

    >>> add(1, 1)
    2
    """
    raise NotImplementedError
'''
NARROW = "def add(a, b):\n    return 5\n"


@pytest.mark.parametrize("folder", ["", "sums/"])
def test_a_try_that_fits_the_test_but_not_the_docstrings_examples_is_made_again(tmp_path, folder):
    tests = TESTS.replace("from calc", f"from {folder.replace('/', '.')}calc")
    files = {f"{folder}calc.py": STUB, "sums/__init__.py": "", "test_calc.py": tests}
    if folder:
        files["calc.py"] = ""
    run, asked = play(tmp_path, files, [code(NARROW), code(FIXED)], squad(max_rounds=1))
    assert result(run, f"{folder}calc.py") == STUB.replace(
        "raise NotImplementedError", "return a + b"
    )
    assert run.tasks.answer.item() == "Wrote `add`. The examples in its docstring hold."
    assert not any("bug" in turn.prompt for turn in asked)
    assert [turn.body["temperature"] for turn in asked] == [0, 0.8]


def test_a_model_that_takes_over_gives_its_likeliest_answer_first(tmp_path):
    files = {"calc.py": STUB, "test_calc.py": TESTS}
    answers = [code(WRONG)] * 4 + [code(FIXED)]
    run, asked = play(tmp_path, files, answers, squad(), rungs="ab")
    assert run.passed
    tries = [(turn.model, turn.body["temperature"]) for turn in asked]
    assert tries == [("a", 0), ("a", 0.8), ("a", 0.8), ("b", 0), ("b", 0.8)]


def test_a_wrong_example_is_reported_and_the_check_decides(tmp_path):
    files = {"calc.py": STUB.replace("    2\n", "    3\n"), "test_calc.py": TESTS}
    run, _ = play(tmp_path, files, [code(FIXED)] * 3)
    assert run.passed
    assert "examples in its docstring do not hold" in run.tasks.answer.item()


def test_examples_are_not_run_where_each_command_needs_approval(tmp_path):
    files = {"calc.py": STUB, "test_calc.py": TESTS}
    run, _ = play(tmp_path, files, [code(FIXED)], squad(approvals="ask"))
    assert run.passed
    assert "run_command" not in [use.call.name for use in run.journal.state.tool_uses]


def test_a_named_file_is_written_from_the_other_named_files(tmp_path):
    answers = ["```\nIt subtracts.\n```"]
    run, [asked] = play(tmp_path, {}, answers, objective="Describe calc.py in NOTES.md", check=None)
    assert result(run, "NOTES.md") == "It subtracts.\n"
    assert "a - b" in asked.prompt


def test_a_new_function_is_added_without_losing_the_others(tmp_path):
    half = "def half(a):\n    return a / 2\n"
    run, _ = play(tmp_path, {}, [code(half)], objective="Add half to calc.py.", check=None)
    assert result(run, "calc.py") == f"{BROKEN}\n\n{half}"


def test_a_question_changes_no_file_and_its_answer_is_the_report(tmp_path):
    run, _ = play(tmp_path, {}, ["It subtracts."], objective="What does calc.py do?", check=None)
    assert (run.report, len(run.results)) == ("It subtracts.", 0)


def test_with_no_traceback_a_file_is_read_before_it_can_be_written(tmp_path):
    def chosen(name, **arguments):
        return json.dumps({"name": name, "arguments": arguments})

    answers = [chosen("read_file", path="calc.py"), chosen("write_file", path="calc.py")]
    answers += [code(FIXED), chosen("mark_done", report="Fixed.")]
    run, asked = play(tmp_path, {"README": "Sums."}, answers, check=CHECK)
    offered = [json.dumps(turn.body.get("response_format")) for turn in asked]
    assert run.passed
    assert "write_file" not in offered[0]
    assert "mark_done" not in offered[1]
