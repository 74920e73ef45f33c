"""nbval runs the tour as it is shipped. The scripted model is the test home's default."""

import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

import squadlab as sl
from squadlab.home import shipped
from squadlab.providers import catalog
from squadlab.testing import ScriptedModel, call
from tests.squads import APPROVE, FIXED, write

START = "0-start-here.ipynb"
TOUR = [
    START,
    "demo.ipynb",
    "2-build-a-team.ipynb",
    "3-compare-routings.ipynb",
    "4-schedule-and-share.ipynb",
]
MEDIAN = "(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2"


def fix(prompt):
    if "add.py" in prompt:
        return write(FIXED, "add.py")
    if "last.py" in prompt:
        return write("def last(xs):\n    return xs[-1]\n", "last.py")
    stats = (shipped("notebooks") / "sample/stats.py").read_text()
    return write(stats.replace("ordered[len(ordered) // 2]", MEDIAN), "stats.py")


def script(turn):
    if "give_verdict" in turn.tools:
        return APPROVE
    if turn.agent == "Builder":
        return "Fixed." if turn.step else fix(turn.prompt)
    if len(turn.messages) == 1 and "hand_off" in turn.tools:
        return call("hand_off", agent="Builder", text="Fix it.")
    return "It is fixed."


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(shipped("notebooks"), tmp_path / "notebooks")


def nbval(folder, name):
    """Returns the requests that the notebook made of the model."""
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "-qx", name]
    with ScriptedModel(script) as scripted:
        catalog.set_default_model(scripted.model)
        environment = os.environ | {"IPYTHONDIR": str(folder.parent / "ipython")}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    return scripted.requests


def test_the_start_page_calls_no_model_and_stores_no_run(folder):
    assert nbval(folder, START) == []
    assert sl.runs().empty


def test_the_first_squad_fixes_the_sample(folder):
    nbval(folder, TOUR[1])

    assert list(sl.runs().passed) == [True]
    assert (folder / "report.html").exists()


def test_building_a_team_saves_it_and_calls_no_model(folder):
    assert nbval(folder, TOUR[2]) == []
    assert sl.Squad.load("Tour team").agent("Tess").role == "tester"


def test_the_comparison_tries_each_routing_on_each_case(folder):
    nbval(folder, TOUR[3])

    assert list(sl.runs().passed) == [True] * 4


def test_scheduling_shares_a_run_and_leaves_no_schedule(folder):
    nbval(folder, TOUR[4])

    assert sl.load_run(folder / "morning.squadrun").passed
    assert (folder / "morning.html").exists()
    assert len(sl.schedules()) == 0


def text_of(name):
    notebook = nbformat.read(shipped("notebooks") / name, as_version=4)
    return "\n".join(cell.source for cell in notebook.cells)


def links_in(name):
    return re.findall(r"\]\((.+?\.ipynb)\)", text_of(name))


def test_the_start_page_links_the_tour_and_each_notebook_the_next():
    assert set(links_in(START)) == set(TOUR[1:])
    for name, following in zip(TOUR, [*TOUR[1:], TOUR[1]], strict=True):
        assert following in links_in(name)
        assert set(links_in(name)) <= set(TOUR)
        assert "scripted" not in text_of(name).lower()


def test_the_example_is_a_passing_run_of_the_embedded_model():
    run = sl.load_run(shipped("notebooks") / "example-run.squadrun")

    assert run.passed
    assert run.calls.model.str.startswith("local/").all()
