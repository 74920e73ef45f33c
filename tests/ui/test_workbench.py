import pytest

import squadlab as sl
from squadlab.scheduling.now import see_through
from squadlab.testing import ScriptedModel
from tests.squads import FIXED, HAND_OFF, play, squad, write
from tests.ui.test_screens import do


def test_an_export_replaces_a_file_only_when_told_to(tmp_path):
    file = tmp_path / "package.json"
    file.write_text("{}")
    bench = do(sl.workbench(), "tab agents", "export Coder", f"fill path={file}")
    bench.act("confirm")
    assert "exists" in bench.screen.problem
    assert file.read_text() == "{}"
    do(bench, "fill replace=on", "confirm", "import", f"fill path= {file} ", "confirm")
    assert sl.library["Coder 2"] == sl.library["Coder"].replace(name="Coder 2")


def test_an_empty_blank_is_asked_for():
    bench = do(sl.workbench(), "save", "fill name= ")
    bench.act("confirm")
    assert (bench.screen.problem, bench.page["focus"]) == ("Fill in the name.", "name")


def test_edited_agents_outlast_a_click_on_their_squad_and_are_saved():
    bench = do(sl.workbench(), "agents")
    bench.put(bench.screen.forms[1].field("name"), "Maker")
    do(bench, "finish", "fill way=template:build-review", "save", "fill name=Mine", "confirm")
    assert sl.Squad.load("Mine").agent("Maker").role == "developer"


def test_plan_approval_and_limits_outlast_a_change_of_squad():
    bench = do(sl.workbench(), "fill approve_plan=on", "fill max_rounds=2")
    do(bench, "fill way=template:best-of-three", "save", "fill name=Mine", "confirm")
    kept = sl.Squad.load("Mine")
    assert (kept.approve_plan, kept.max_rounds) == (True, 2)


@pytest.fixture
def run(project):
    return play({"Lead": [HAND_OFF, "Done."], "Dev": [write(FIXED), "Done."]}, project=project)[0]


def test_runs_are_found_by_the_words_on_show_and_by_id(run):
    bench = do(sl.workbench(), "tab history")
    for text, found in (("ready for review", True), (run.id, True), ("needs you", False)):
        assert (run.id in do(bench, f"fill search={text}").page["html"]) == found


def test_a_schedule_shows_its_objective_and_run_now_leads_to_the_run(project):
    with ScriptedModel({"Lead": ["Nothing to do."]}) as scripted:
        team = squad().with_models(scripted.model)
        job = sl.schedule(team, "hourly", objective="Tidy the docs", project=project)
        bench = do(sl.workbench(), "tab schedules", f"now {job.id}")
        see_through(job.executions[0], False)
    run_id = job.history.runs[0]
    page = do(bench, "tab schedules").page["html"]
    assert "Tidy the docs" in page
    assert f'data-do="open" data-about="{run_id}"' in page
    assert do(bench, f"open {run_id}").screen.timeline.value.report == "Nothing to do."
