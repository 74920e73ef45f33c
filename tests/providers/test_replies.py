"""Faults and oddities of real servers that the recordings do not all hold."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squadlab import errors
from squadlab.providers import transport
from squadlab.providers.events import EventSplitter
from squadlab.values.conversation import UserMessage
from tests.providers.playback import SSE, Answer, chat, delta, rejection, stream, whole

USAGE = {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}


def fragment(name=None, arguments="", **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def ask(server, answer, provider="compatible"):
    return server.play(answer).model(f"{provider}/test", price=(1, 2)).ask("Hi", retries=0)


@given(st.lists(st.integers(0, 80)), st.sampled_from([b"\n", b"\r\n"]))
def test_events_survive_any_split_of_their_bytes(cuts, newline):
    sent = ": ping\n\nevent: a\ndata: é\u2028x\n\ndata:one\ndata: two\n\n\ndata: last".encode()
    sent, splitter, found, start = sent.replace(b"\n", newline), EventSplitter(), [], 0
    for end in (*sorted(cuts), len(sent)):
        found += splitter.feed(sent[start:end])
        start = end
    assert [*found, splitter.rest()] == ["é\u2028x".encode(), b"one\ntwo", b"last"]


@pytest.mark.parametrize(
    "fragments",
    [
        [fragment("a", '{"n"', id="1"), fragment(None, ":1}"), fragment("b", "{}", id="2")],
        [fragment("a", '{"n":1}', index=0, id="1"), fragment("b", "", index=0, id="2")],
        [fragment("a", '{"n"', index=0), fragment("b", index=1), fragment("a", ":1}", index=0)],
        [fragment("a", {"n": 1}, id=""), fragment("b", None, id="")],
        [fragment("a", '{"n":1}', index=0, id="1"), fragment("b", index=1, id="1")],
    ],
    ids=["no index", "one index", "no id, interleaved", "object arguments", "one id"],
)
def test_parallel_calls_are_told_apart(server, fragments):
    calls = ask(server, stream(*fragments, {"choices": [{}]}, delta("stop"))).tool_calls
    assert [(call.name, call.arguments) for call in calls] == [("a", {"n": 1}), ("b", {})]
    assert len({call.id for call in calls} - {""}) == 2


@pytest.mark.parametrize(
    ("arguments", "finish", "problem"),
    [
        ('{"path": "a', "length", "length limit"),
        ("", "length", "length limit"),
        ('{"ok": fals}', "stop", "not JSON"),
        ("[1]", "stop", "JSON object"),
    ],
)
def test_a_broken_call_is_marked_so_that_it_is_not_run(server, arguments, finish, problem):
    reply = ask(server, stream(fragment("a", arguments, id="1"), delta(finish)))
    assert problem in reply.tool_calls[0].problem
    assert reply.finish == finish


def test_a_claude_call_that_the_limit_cut_short_is_not_run(server):
    block = {"type": "tool_use", "name": "write_file", "input": {"path": "a"}}
    body = {"content": [block | {"id": "1"}, block | {"id": "2"}], "stop_reason": "max_tokens"}
    whole_call, cut_call = ask(server, whole(body), "anthropic").tool_calls
    assert (whole_call.problem, bool(cut_call.problem)) == (None, True)


def echoed(server, answer, provider):
    reply = ask(server, answer, provider)
    server.model(f"{provider}/test").ask([UserMessage(text="Hi"), reply.message])
    return server.seen[-1].body


def test_streamed_reasoning_and_signatures_go_back_whole(server):
    piece, extra = {"type": "reasoning.text", "index": 0}, {"google": {"thought_signature": "s"}}
    pieces = [piece | {"text": "Hm"}, piece | {"text": "m."}, piece | {"signature": "sig"}]
    events = [delta(reasoning="Hm", reasoning_details=[one]) for one in pieces]
    events += [fragment("a", "{}", id="1"), delta(tool_calls=[{"extra_content": extra}]), "[DONE]"]
    said = echoed(server, stream(*events), "openrouter")["messages"][-1]
    assert said["reasoning_details"] == [piece | {"text": "Hmm.", "signature": "sig"}]
    assert said["tool_calls"][0]["extra_content"] == extra
    assert "reasoning" not in said


def test_streamed_claude_thinking_goes_back_whole(server):
    start, more = {"type": "content_block_start"}, {"type": "content_block_delta", "index": 0}
    events = [
        start | {"index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        more | {"delta": {"type": "thinking_delta", "thinking": "Hmm."}},
        more | {"delta": {"type": "signature_delta", "signature": "sig"}},
        start | {"index": 1, "content_block": {"type": "text", "text": "Yes."}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    ]
    assert echoed(server, stream(*events), "anthropic")["messages"][-1]["content"] == [
        {"type": "thinking", "thinking": "Hmm.", "signature": "sig"},
        {"type": "text", "text": "Yes."},
    ]


def test_reasoning_that_led_to_nothing_is_not_sent_back(server):
    body = {"status": "incomplete", "output": [{"type": "reasoning", "id": "rs_1"}]}
    assert echoed(server, whole(body), "openai")["input"] == [{"role": "user", "content": "Hi"}]


def test_a_reply_without_usage_has_an_unknown_cost(server):
    reply = ask(server, stream(delta("stop", content="Hi"), "[DONE]"))
    assert (reply.text, reply.usage, reply.cost) == ("Hi", None, None)


GEMINI_DAILY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (rejection(429, "Check your billing", code="insufficient_quota"), errors.QuotaError),
        (rejection(429, "Slow", error_code="enforced_spend_limit_reached"), errors.QuotaError),
        (rejection(429, "Quota", details=GEMINI_DAILY), errors.QuotaError),
        (rejection(429, "Quota", details=[{"retryDelay": "4000s"}]), errors.QuotaError),
        (rejection(429, "Check your quota and billing"), errors.ThrottledError),
        (rejection(400, "Your credit balance is too low"), errors.QuotaError),
        (rejection(402, "Pay"), errors.QuotaError),
        (rejection(400, "exceeds the available context size"), errors.ContextOverflowError),
        (rejection(500, "no user query found"), errors.ContextOverflowError),
        (rejection(400, "Filtered", code="content_filter"), errors.RefusalError),
        (whole({"error": "model 'x' not found"}, 404), errors.UnknownModelError),
        (whole([{"error": {"message": "Busy"}}], 529), errors.ServerError),
        (Answer([b"<html>Bad \xff gateway"], 502, "text/html"), errors.ServerError),
        (whole("", 307, location="/elsewhere"), errors.BadRequestError),
    ],
)
def test_a_rejection_has_its_class_and_costs_nothing(server, answer, kind):
    with pytest.raises(errors.ProviderError, match=r"compatible/test at http.*HTTP \d") as caught:
        ask(server, answer)
    assert (type(caught.value), caught.value.cost, len(server.seen)) == (kind, 0.0, 1)


FAILED = {"status": "failed", "error": {"code": "rate_limit_exceeded", "message": "Slow"}}
REFUSED = {"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]}


@pytest.mark.parametrize(
    ("provider", "answer", "kind"),
    [
        ("compatible", whole({"error": {"code": 429}}), errors.ThrottledError),
        ("compatible", stream(delta(content="Hel"), {"error": "crashed"}), errors.ServerError),
        ("compatible", stream(delta(refusal="No."), delta("stop")), errors.RefusalError),
        ("compatible", stream(delta(content="Hel")), errors.CutStreamError),
        ("compatible", Answer([b"<html>Log in"], 200, "text/html"), errors.MalformedReplyError),
        ("compatible", Answer([b"data: {oops\n\n"], 200, SSE), errors.MalformedReplyError),
        ("compatible", stream(delta(content=5), "[DONE]"), errors.MalformedReplyError),
        ("openai", stream({"type": "response.failed", "response": FAILED}), errors.ThrottledError),
        ("openai", stream({"type": "error", "code": "server_error"}), errors.ServerError),
        ("openai", stream("[DONE]"), errors.CutStreamError),
        ("openai", whole(REFUSED), errors.RefusalError),
        ("anthropic", stream({"error": {"type": "overloaded_error"}}), errors.ServerError),
        ("anthropic", whole({"content": [], "stop_reason": "refusal"}), errors.RefusalError),
        ("google", whole({"promptFeedback": {"blockReason": "SAFETY"}}), errors.RefusalError),
        ("google", stream({"error": {"code": 503, "message": "Busy"}}), errors.ServerError),
    ],
)
def test_a_failure_under_status_200_has_its_class_and_may_be_billed(server, provider, answer, kind):
    with pytest.raises(errors.ProviderError) as caught:
        ask(server, answer, provider)
    assert (type(caught.value), caught.value.cost) == (kind, None)


@pytest.mark.parametrize("provider", ["compatible", "openai", "anthropic", "google"])
@pytest.mark.parametrize("body", [{}, [], None, {"choices": 1, "output": 1, "content": 1}])
def test_json_of_another_shape_is_an_error_and_not_an_empty_reply(server, provider, body):
    with pytest.raises(errors.MalformedReplyError):
        ask(server, whole(body), provider)


def test_a_failure_that_reports_usage_is_priced(server):
    with pytest.raises(errors.RefusalError) as caught:
        ask(server, stream(delta("content_filter"), USAGE, "[DONE]"))
    assert (caught.value.usage.input_tokens, caught.value.cost) == (10, pytest.approx(20e-6))


def test_an_endless_reply_is_stopped(server, monkeypatch):
    monkeypatch.setattr(transport, "LARGEST_BODY", 1000)
    with pytest.raises(errors.ProviderError, match="over 1,000 bytes"):
        ask(server, chat("word " * 1000))


@pytest.mark.parametrize("kind", [KeyError, TimeoutError])
def test_an_error_in_the_callers_own_callback_is_not_blamed_on_the_model(server, kind):
    def show(text):
        raise kind(text)

    with pytest.raises(kind):
        server.model().ask("Hi", on_text=show)
    assert len(server.seen) == 1


def test_a_prompt_that_ollama_has_cut_silently_is_warned_of(server):
    server.play(chat(usage={"prompt_tokens": 4096, "completion_tokens": 5}))
    with pytest.warns(UserWarning, match="OLLAMA_CONTEXT_LENGTH"):
        server.model("ollama/test").ask("word " * 20_000)
