from datetime import UTC, datetime, timedelta

import pytest
from pandas.testing import assert_frame_equal

import squadlab as sl
from squadlab.testing import fail
from tests.frames.journals import START, finished
from tests.squads import CHECK, FIXED, WRONG, play, task, write


def test_each_call_has_its_cause(project):
    dev = [fail(429, retry_after=0), write(WRONG), "Done.", write(FIXED), "Done."]
    run, _ = play({"Dev": dev, "Lead": ["Done."]}, None, project, check=CHECK, plan=[task("a")])
    expected = ["first try", "retry", "first try", "rework", "rework", "first try"]
    assert run.calls["cause"].tolist() == expected


def test_all_tasks_are_the_same_from_the_cache_and_typed_when_there_are_none():
    empty = sl.tasks()
    run, _ = play(lambda turn: "Done.", plan=[task("a"), task("b", "a")])
    for _ in range(2):
        assert_frame_equal(sl.tasks(), run.tasks)
    assert empty.dtypes.to_dict() == run.tasks.dtypes.to_dict()


def test_filters_choose_runs_for_every_frame(project, monkeypatch):
    early = finished(start=START - 86_400 * 3650).state.id
    late, _ = play(["Nothing to do."], project=project)
    between = datetime.fromtimestamp(START - 86_400 * 3000, UTC)
    monkeypatch.chdir(project)
    assert sl.runs(since=timedelta(hours=1), project=".")["run"].tolist() == [late.id]
    assert set(sl.calls(until=str(between.date()))["run"]) == {early}
    assert set(sl.tasks(status=["ready"], until=between)["run"]) == {early}
    with pytest.warns(UserWarning, match="Squads with runs: Build and review, Squad"):
        assert sl.calls(squad="Nobody").empty


@pytest.mark.parametrize("filters", [{"since": "1/2/2026"}, {"status": "done"}, {"model": "x"}])
def test_a_filter_that_cannot_match_is_refused(filters):
    with pytest.raises(sl.SquadlabError, match=next(iter(filters))):
        sl.calls(**filters)
