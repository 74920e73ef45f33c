"""Faults that users of similar tools have reported, and that no other test covers."""

import json

from squadlab.testing import call
from tests.providers.playback import Playback, delta, stream
from tests.squads import HAND_OFF, play, use_tools


def test_polling_draws_a_warning_and_does_not_end_the_task(project):
    run, results = use_tools(project, *[call("list_files")] * 5)
    assert run.members["Dev"] == "Done" and len(results) == 5
    assert "Unless you are waiting" in "".join(results[1:])


def test_only_the_lead_delegates_and_it_is_given_the_members_names():
    wrong = call("hand_off", agent="Coworker", text="Go.")
    _, requests = play({"Lead": [wrong, HAND_OFF, "Done."], "Dev": ["Done."]})
    lead, dev = ([turn for turn in requests if turn.agent == name] for name in ("Lead", "Dev"))
    assert '["Dev"]' in json.dumps(lead[0].body["tools"]).replace('"const": "Dev"', '["Dev"]')
    assert "Dev" in lead[1].results[0]
    assert "hand_off" not in json.dumps(dev[0].body["tools"])


def test_a_stream_is_asked_for_its_usage_and_read_to_the_end():
    last = {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
    with Playback() as server:
        reply = (
            server.play(stream(delta("stop", content="Hi"), last)).model().ask("Hi", stream=True)
        )
    assert server.seen[0].body["stream_options"] == {"include_usage": True}
    assert reply.usage.output_tokens == 5
