import json
import sys

import pytest

import squadlab as sl
from squadlab.testing import ScriptedModel
from tests.squads import BROKEN, FIXED, REVIEWER, WRONG, make_project, squad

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


def play(folder, files, answers, team=None, objective="Fix it.", check=UNITTEST):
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


def test_other_work_reads_what_is_named_and_cannot_be_done_before_it_is_written(tmp_path):
    write = json.dumps({"name": "write_file", "arguments": {"path": "NOTES.md"}})
    done = json.dumps({"name": "mark_done", "arguments": {"report": "Written."}})
    answers = [write, "```\nIt subtracts.\n```", done]
    run, asked = play(tmp_path, {}, answers, objective="Describe calc.py in NOTES.md.", check=None)
    assert result(run, "NOTES.md") == "It subtracts.\n"
    assert "a - b" in asked[0].prompt
    assert "mark_done" not in json.dumps(asked[0].body["response_format"])
