import math
import subprocess
import sys

import pandas as pd
import pytest

from squadlab import frames
from squadlab.journal import events as e
from tests.frames.journals import START, Story, finished

CALL_COLUMNS = (
    "run round task agent role model requested_model reason input_tokens output_tokens "
    "cache_read_tokens cache_write_tokens cost started seconds error"
)


def test_a_call_is_a_row_with_the_documented_columns():
    calls = frames.calls_frame(finished())
    assert " ".join(calls.columns) == f"{CALL_COLUMNS} cause"
    assert list(calls.role) == ["lead", "developer", "developer", "reviewer"]
    assert calls.started[0] == pd.Timestamp(START, unit="s", tz="UTC")
    assert (calls.seconds[0], calls.input_tokens[0], calls.cache_read_tokens[0]) == (2, 1200, 1000)
    assert pd.isna(calls.task[0])


def test_unknown_cost_and_tokens_are_missing_and_never_zero():
    journal = finished(cost=None, usage=None)
    call = frames.calls_frame(journal).iloc[2]
    assert math.isnan(call.cost)
    assert call.input_tokens is pd.NA
    assert math.isnan(frames.tasks_frame(journal).cost[0])


@pytest.mark.parametrize("frame", [frames.calls_frame, frames.tasks_frame])
def test_an_empty_frame_has_the_dtypes_of_a_full_one(frame):
    empty = frame(Story().end("stopped", "user"))
    assert empty.empty
    assert empty.dtypes.to_dict() == frame(finished()).dtypes.to_dict()


def test_a_task_counts_its_review_in_its_cost():
    task = frames.tasks_frame(finished()).iloc[0]
    assert (task.status, task.passed, task.approved, task.files) == ("done", True, True, 1)
    assert (task.calls, task.cost) == (3, pytest.approx(0.03))


def test_a_task_that_never_started_has_no_time_and_no_verdict():
    story = Story()
    story.plan("later", after=["first"])
    task = frames.tasks_frame(story.end("stopped", "user")).iloc[0]
    assert task[["started", "seconds", "passed", "approved"]].isna().all()
    assert task.after == ("first",)


def test_the_time_between_a_stop_and_a_resume_does_not_count():
    story = Story()
    story.plan("build")
    story.reply(story.start("build"), seconds=2)
    story.end("stopped", "user").claim()
    story.add(e.Resumed, 86_400, team=story.state.team, options=story.state.options)
    story.add(e.TaskEnded, 3, task="build", status="done")
    assert frames.tasks_frame(story.end()).seconds[0] == 5
    assert frames.runs().seconds[0] == 5


def test_every_event_is_a_row_that_names_its_agent_and_task():
    journal = finished()
    events = frames.events_frame(journal)
    assert len(events) == len(journal.events)
    assert list(events[events.type == "CallEnded"].agent) == ["Lead", "Dev", "Dev", "Reviewer"]
    review = events[events.type == "Reviewed"].iloc[0]
    assert (review.agent, review.task, review.data["approved"]) == ("Reviewer", "build", True)


def test_importing_frames_does_not_load_pandas():
    code = "import sys, squadlab.frames; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
