import math
import os
import shutil

import pytest
from pandas.testing import assert_frame_equal

from squadlab import frames
from squadlab.frames import cache
from squadlab.journal import events as e
from tests.frames.journals import START, Story, finished

both = pytest.mark.parametrize("frame", [frames.runs, frames.calls])


@both
def test_with_no_runs_a_frame_is_empty_and_typed(frame, home):
    empty = frame()
    assert empty.empty
    assert not list(home.iterdir())
    finished()
    assert empty.dtypes.to_dict() == frame().dtypes.to_dict()


def test_runs_come_newest_first():
    for objective, start in [("second", 10), ("third", 20), ("first", 0)]:
        finished(objective, start=START + start)
    assert list(frames.runs().objective) == ["third", "second", "first"]
    assert frames.calls().started.is_monotonic_increasing


def test_one_call_of_unknown_cost_makes_the_runs_cost_unknown():
    finished(cost=None)
    assert math.isnan(frames.runs().cost[0])


@both
def test_the_cache_gives_the_frame_that_the_journals_give(frame):
    finished("naïve \u2028 \0 text", cost=None, usage=None)
    Story().end("failed", "error", error="no")
    assert_frame_equal(frame(), frame())


def spoil_unnoticed(journal):
    file = journal.folder / "journal.jsonl"
    stamp = file.stat()
    file.write_bytes(b"x" * stamp.st_size)
    os.utime(file, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))


def test_an_unchanged_journal_is_not_read_again():
    journal, first = finished(), frames.runs()
    spoil_unnoticed(journal)
    assert_frame_equal(frames.runs(), first)


def test_one_long_reading_serves_every_frame():
    journals = [finished()]
    frames.calls()
    journals += [finished() for _ in range(cache.MANY_RUNS)]
    frames.runs()
    for journal in journals:
        spoil_unnoticed(journal)
    assert (len(frames.calls()), len(frames.tasks())) == (4 * len(journals), len(journals))


def test_changed_new_and_deleted_runs_show_at_once():
    changed, deleted = finished("changed"), finished("deleted")
    frames.runs(), frames.calls()
    changed.claim()
    changed.append(e.Decided(status="accepted"))
    changed.release()
    shutil.rmtree(deleted.folder)
    finished("new", start=START + 1)
    listed = frames.runs()[["objective", "status"]].to_numpy().tolist()
    assert listed == [["new", "ready"], ["changed", "accepted"]]
    assert len(frames.calls()) == 8


def test_a_run_whose_process_dies_turns_interrupted():
    story = Story()
    assert frames.runs().status[0] == "running"
    story.journal.release()
    assert frames.runs().status[0] == "interrupted"


@both
def test_a_damaged_journal_is_named_and_left_out(frame):
    good, bad = finished(), finished()
    with (bad.folder / "journal.jsonl").open("a") as file:
        file.write("not json\n")
    with pytest.warns(UserWarning, match=bad.state.id):
        assert set(frame().run) == {good.state.id}


@pytest.mark.parametrize("kept", [0, 3, 500])
def test_a_damaged_cache_is_rebuilt(home, kept):
    finished()
    first = frames.calls()
    (file,) = (home / "cache").iterdir()
    file.write_bytes(file.read_bytes()[:kept])
    assert_frame_equal(frames.calls(), first)


def test_a_cache_that_cannot_be_written_does_no_harm(home):
    finished()
    (home / "cache").write_text("in the way")
    assert len(frames.runs()) == 1
