import random
from itertools import pairwise

import pytest

from squadlab.errors import CutStreamError, ProviderError
from tests.providers import recordings
from tests.providers.playback import SSE, Answer
from tests.providers.recordings import PREFIXES, Expected, expected, expected_rejection

pytestmark = pytest.mark.skipif(not recordings.PATH.exists(), reason="the recordings are absent")


@pytest.fixture(scope="module")
def recorded():
    return recordings.load()


@pytest.fixture
def streams(recorded):
    return [one for one in recorded if one["streamed"]]


def ask(server, recording, pieces=None, hang_up=False):
    kind = SSE if recording["streamed"] else "application/json"
    pieces = pieces or [recording["body"].encode()]
    server.play(Answer(pieces, recording["status"], kind, hang_up=hang_up))
    model, shown = server.model(f"{PREFIXES[recording['protocol']]}/test", price=(1, 2)), []
    reply = model.ask("Hi", stream=recording["streamed"], retries=0, on_text=shown.append)
    assert "".join(shown) == reply.text
    return reply


def tokens(usage):
    return usage and (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens)


def outcome(server, recording, pieces=None):
    try:
        reply = ask(server, recording, pieces)
    except ProviderError as error:
        return Expected(tokens=tokens(error.usage), error=type(error).__name__)
    assert all(call.id and not call.problem for call in reply.tool_calls)
    calls = [(call.name, call.arguments) for call in reply.tool_calls]
    return Expected(reply.text, calls, tokens(reply.usage))


def second_reading(recording):
    found = expected(recording)
    return Expected(tokens=found.tokens, error=found.error) if found.error else found


@pytest.mark.parametrize("protocol", PREFIXES)
def test_replies_give_their_text_calls_and_token_counts(server, recorded, protocol):
    replies = [one for one in recorded if one["status"] == 200 and one["protocol"] == protocol]
    assert replies
    for one in replies:
        assert outcome(server, one) == second_reading(one), one["source"]


def test_rejections_give_the_right_class_of_error(server, recorded):
    for one in (one for one in recorded if one["status"] != 200):
        assert outcome(server, one) == Expected(error=expected_rejection(one)), one["source"]


def test_streams_read_the_same_when_they_arrive_in_random_pieces(server, streams):
    chance = random.Random(0)
    for one in streams:
        body = one["body"].encode()
        cuts = [0, *sorted(chance.sample(range(len(body)), 12)), len(body)]
        pieces = [body[start:end] for start, end in pairwise(cuts)]
        assert outcome(server, one, pieces) == second_reading(one), one["source"]


@pytest.mark.parametrize("hang_up", [False, True])
def test_a_stream_cut_short_never_passes_for_a_shorter_or_cheaper_reply(server, streams, hang_up):
    chance, noticed = random.Random(1), 0
    for one in streams:
        if (full := expected(one)).error:
            continue
        body = one["body"].encode()
        for end in (chance.randrange(1, len(body)), len(body) - chance.randrange(1, 400)):
            try:
                reply = ask(server, one, [body[: max(1, end)]], hang_up)
            except CutStreamError as error:
                assert error.cost is None
                noticed += 1
                continue
            assert reply.text == full.text, one["source"]
            assert [(call.name, call.arguments) for call in reply.tool_calls] == full.calls
            assert tokens(reply.usage) in (None, full.tokens), one["source"]
    assert noticed > len(streams) / 2
