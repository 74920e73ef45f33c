import json
import threading
import time

import pytest

from squadlab.journal import events as e
from squadlab.journal.log import Journal
from squadlab.run.run import Run
from squadlab.ui.feed import Feed
from squadlab.ui.timeline import Timeline
from squadlab.values.options import RunOptions
from tests.frames.journals import MODELS, TEAM, Story, finished


@pytest.fixture
def story():
    story = Story(start=time.time())
    story.plan("build")
    story.start("build")
    yield story
    story.journal.release()


def shown(feed):
    return "".join(html for _, _, html in feed.rendered.values())


def followers():
    return [thread for thread in threading.enumerate() if thread.name == "squadlab-view"]


def wait_for_followers():
    for thread in followers():
        thread.join(30)
    assert not followers()


def test_a_message_holds_what_changed_however_long_the_run(story):
    for _ in range(500):
        story.use("task:build", "read_file", path="a.py")
    feed = Feed(Run(story.journal))
    assert len(json.dumps(feed.changes())) > 100_000
    story.use("task:build", "read_file", path="a.py")
    assert len(json.dumps(feed.changes())) < 5_000


def test_a_view_fed_step_by_step_equals_a_fresh_one(story):
    feed = Feed(Run(story.journal))
    append = story.journal.append
    story.journal.append = lambda event: (append(event), feed.changes())
    story.use("task:build", "read_file", path="a.py")
    story.add(e.Asked, id="q1", key="q1", kind="question", text="Why?")
    story.commit("build", {"a.py": ("a\n", "b\n")})
    story.review("build", False, "No")
    story.begin_call("task:build")
    story.end("stopped", "user")
    fresh = Feed(feed.run)
    fresh.changes()
    assert feed.rendered == fresh.rendered


@pytest.mark.parametrize(("event", "end"), [(e.Opened, "16.000"), (e.RunEnded, "9.000")])
def test_preparing_grows_until_work_begins_or_the_run_ends(event, end):
    start, options = time.time(), RunOptions(objective="Fix the sum")
    journal = Journal.create(
        e.RunStarted(at=start, id="early", team=TEAM, options=options, models=MODELS)
    )
    feed = Feed(Run(journal))
    feed.changes()
    assert "sl-growing" in feed.rendered["preparing"][2]
    if event is e.Opened:
        who = {"conversation": "lead", "purpose": "lead", "agent": "Lead", "lane": "Lead"}
        journal.append(e.Opened(at=start + 16, system="", prompt="", **who))
    else:
        journal.append(e.RunEnded(at=start + 9, status="stopped", ended_by="user"))
    feed.changes()
    journal.release()
    assert f'"sl-bar sl-band" style="--s:0.000;--e:{end}"' in feed.rendered["preparing"][2]


def test_streaming_text_and_progress_show(story):
    story.journal.streaming["task:build"] = ["Let me ", "look"]
    story.journal.progress = ("Downloading", 0.25)
    feed = Feed(Run(story.journal))
    feed.changes()
    assert "Let me look" in shown(feed)
    assert "Downloading · 25%" in shown(feed)


def test_a_run_of_another_writer_is_followed_until_that_dies(story):
    feed = Feed(Run(Journal.open(story.state.id)))
    story.begin_call("task:build")
    feed.changes()
    assert "Another process drives this run" in shown(feed)
    assert "Stop<" in shown(feed)
    story.journal.release()
    feed.changes()
    assert "Interrupted" in shown(feed)
    assert "sl-growing" not in shown(feed)


def test_an_ended_run_is_not_polled():
    run = Run(finished())
    assert Timeline(run).value is run
    assert not followers()


@pytest.mark.parametrize("ending", ["run", "view"])
def test_polling_stops_when_the_run_ends_or_the_view_is_closed(story, ending):
    timeline = Timeline(Run(story.journal))
    assert followers()
    story.end() if ending == "run" else timeline.close()
    wait_for_followers()


def test_a_broken_view_says_so_and_leaves_the_run_alone(story):
    timeline, sent = Timeline(Run(story.journal)), []
    timeline.send = sent.append
    story.journal.progress = "not a pair"
    wait_for_followers()
    assert "This view has stopped" in sent[-1]["problem"]
    assert story.end().state.status == "ready"
