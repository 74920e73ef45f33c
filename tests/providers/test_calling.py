import asyncio
import random
import socket
import threading
import time
from email.utils import formatdate

import pytest

from squadlab import errors
from squadlab.background import block_on
from squadlab.providers import calling
from squadlab.providers.limiter import Limiter
from squadlab.providers.model import Model
from squadlab.providers.request import Choice, Request
from squadlab.testing import ScriptedModel, fail
from squadlab.values.conversation import Image, ToolResult, ToolSpec, UserMessage
from tests.providers.playback import chat, rejection, whole

pytestmark = pytest.mark.usefixtures("quick_retries")

HELLO = [UserMessage(text="Hi")]
PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
TOOLS = [ToolSpec(name="read_file", description="Reads.", parameters=PATH)]


class Calls:
    """Calls models, and keeps every attempt as the engine does."""

    def __init__(self, *models):
        self.choices = [Choice(model, "asked", "why") for model in models]
        self.attempts = []

    async def attempt(self, choice, request):
        self.attempts.append(choice)
        return await calling.send(choice, request)

    def start(self, messages=HELLO, **options):
        return calling.call(self.choices, Request(messages, **options), self.attempt)

    def call(self, messages=HELLO, **options):
        return block_on(self.start(messages, **options))

    def together(self, count, **options):
        async def all_of_them():
            return await asyncio.gather(*(self.start(**options) for _ in range(count)))

        return [reply.text for reply in block_on(all_of_them())]


def test_passing_faults_are_retried_and_each_request_is_an_attempt():
    with ScriptedModel([fail(500), fail(429), fail(503), "Done."]) as scripted:
        calls = Calls(scripted.model)
        assert calls.call().text == "Done."
    assert len(calls.attempts) == len(scripted.requests) == 4


@pytest.mark.parametrize(("status", "requests"), [(400, 1), (401, 1), (402, 1), (500, 6), (429, 7)])
def test_retries_are_bounded_and_only_for_faults_that_may_pass(status, requests):
    with ScriptedModel(lambda _: fail(status)) as scripted, pytest.raises(errors.ProviderError):
        Calls(scripted.model).call()
    assert len(scripted.requests) == requests


@pytest.mark.parametrize(
    "answer",
    [
        lambda: whole({}, 429, retry_after="200"),
        lambda: whole({}, 503, retry_after="9", retry_after_ms="200000"),
        lambda: whole({}, 429, retry_after=formatdate(time.time() + 200, usegmt=True)),
        lambda: rejection(429, "Slow", details=[{"retryDelay": "200s"}]),
    ],
)
def test_a_delay_too_long_to_sit_through_is_reported_at_once(server, answer):
    with pytest.raises(errors.ProviderError) as caught:
        Calls(server.play(answer()).model()).call()
    assert (caught.value.retry_after, len(server.seen)) == (pytest.approx(200, abs=30), 1)


def test_everyone_waits_out_the_delay_that_one_call_was_given():
    with ScriptedModel([fail(429, retry_after=60)]) as scripted:
        calls = Calls(scripted.model)

        async def one_and_then_more():
            throttled = asyncio.Event()

            async def attempt(choice, request):
                try:
                    return await calling.send(choice, request)
                finally:
                    throttled.set()

            first = asyncio.create_task(calling.call(calls.choices, Request(HELLO), attempt))
            await throttled.wait()
            tasks = [first, *(asyncio.create_task(calls.start()) for _ in range(5))]
            await asyncio.wait(tasks, timeout=0.1)
            return [task.cancel() for task in tasks]

        assert all(block_on(one_and_then_more()))
    assert (len(scripted.requests), calls.attempts) == (1, [])


def test_fifty_calls_do_not_stampede_a_server_that_takes_five():
    places = threading.Semaphore(5)

    def script(turn):
        if not places.acquire(blocking=False):
            return fail(429, retry_after=0.02)
        time.sleep(0.05)
        places.release()
        return "Done."

    with ScriptedModel(script) as scripted:
        assert Calls(scripted.model).together(50) == ["Done."] * 50
    assert len(scripted.requests) < 150  # If all retried together, it would be 275.


def test_a_cancelled_wait_does_not_use_up_a_place():
    async def scenario():
        limiter = Limiter()
        await limiter.enter(ahead=False)
        limiter.throttled(0)
        waiting = [asyncio.create_task(limiter.enter(ahead=False)) for _ in range(3)]
        await asyncio.sleep(0.01)
        waiting[0].cancel()
        limiter.leave()
        waiting[1].cancel()  # It has been admitted, but has not run yet.
        await asyncio.wait_for(waiting[2], 5)
        return [task.cancelled() for task in waiting]

    assert block_on(scenario()) == [True, True, False]


def test_a_model_that_fails_at_random_is_covered_by_its_fallback():
    chance = random.Random(0)
    faults = [fail(429), fail(500), fail(403), "Done."]
    with ScriptedModel(lambda _: chance.choice(faults)) as flaky:
        with ScriptedModel(lambda _: "Done.") as steady:
            calls = Calls(flaky.model, steady.model)
            assert calls.together(30) == ["Done."] * 30
        assert len(calls.attempts) == len(flaky.requests) + len(steady.requests)


def test_a_conversation_stays_with_the_fallback_that_served_it(server):
    server.play(lambda seen: rejection(404, "Gone") if seen.body["model"] == "old" else chat())
    calls = Calls(server.model("compatible/old"), server.model("compatible/new"))
    for conversation in ("a", "a", "b"):
        assert calls.call(cache_key=conversation).model == "compatible/new"
    assert [one.model.name for one in calls.attempts] == ["old", "new", "new", "old", "new"]
    assert calls.attempts[1].reason == "why, after UnknownModelError"


def test_when_all_fail_the_first_models_error_is_raised(server):
    server.play(rejection(401, "Who?"), rejection(404, "Gone"))
    with pytest.raises(errors.AuthError) as caught:
        Calls(server.model(), server.model("compatible/other")).call()
    assert "Gone" in caught.value.__notes__[0]


def test_an_overflow_is_left_to_the_caller(server):
    server.play(rejection(400, "prompt is too long"), chat())
    with pytest.raises(errors.ContextOverflowError):
        Calls(server.model(), server.model("compatible/other")).call()


def test_other_exceptions_pass_straight_through(server):
    async def out_of_budget(choice, request):
        raise errors.RunError("spent")

    with pytest.raises(errors.RunError):
        block_on(calling.call(Calls(server.model()).choices * 2, Request(HELLO), out_of_budget))


def test_a_model_that_hangs_times_out_at_an_unknown_cost():
    hanging = ScriptedModel(lambda _: "Late.", latency=60)
    with hanging, pytest.raises(errors.ResponseTimeoutError, match=r"0\.05 s") as caught:
        hanging.model.ask("Hi", timeout=0.05, retries=0)
    assert caught.value.cost is None


def test_a_server_that_is_not_there_costs_nothing():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model = Model("compatible/m", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(errors.UnreachableError, match="Check the URL") as caught:
            model.ask("Hi")
    assert caught.value.cost == 0


def test_a_connection_dropped_after_the_request_may_have_been_billed(server):
    def drop(seen):
        raise ConnectionResetError

    with pytest.raises(errors.CutStreamError) as caught:
        server.play(drop).model().ask("Hi", retries=0)
    assert (caught.value.cost, len(server.seen)) == (None, 1)


@pytest.mark.parametrize(
    ("sent", "complaint", "instead"),
    [
        ('"max_tokens"', "Use 'max_completion_tokens' instead.", '"max_completion_tokens":8000'),
        ("stream_options", "Extra inputs are not permitted: stream_options", '"stream":true'),
        ("temperature", "Unsupported value: 'temperature'", '"stream":true'),
        ("xhigh", "This model does not support effort level 'xhigh'.", 'effort":"high"'),
        ("8000", "max_tokens is too large: it supports at most 4096", '"max_tokens":4000'),
        ("8000", "This model's maximum context length is 4096 tokens.", '"max_tokens":1024'),
        ("image_url", "This model does not support image input", "cannot see images"),
    ],
)
def test_what_a_server_rejects_is_adjusted_once_and_remembered(server, sent, complaint, instead):
    server.play(lambda seen: rejection(400, complaint) if sent in seen.raw.decode() else chat())
    picture = Image(media_type="image/png", base64="AAAA")
    messages = [*HELLO, ToolResult(call_id="1", name="read_file", text="", images=(picture,))]
    options = {"messages": messages, "max_tokens": 8000, "temperature": 0.5, "effort": "xhigh"}
    calls = Calls(server.model())
    assert calls.together(3, **options) == ["Hello."] * 3
    before = len(server.seen)
    calls.call(**options)
    assert len(calls.attempts) == len(server.seen) == before + 1
    assert instead in server.seen[-1].raw.decode()


def test_an_effort_that_had_to_be_left_out_is_on_the_record(server):
    server.play(rejection(400, "Unknown parameter: reasoning_effort"), chat())
    calls = Calls(server.model())
    calls.call(effort="low")
    assert calls.attempts[-1].reason == "why; effort left out, as the model rejects low"


def test_a_models_name_is_not_taken_for_a_complaint(server):
    model = server.play(rejection(400, "No good")).model("compatible/k2-thinking")
    with pytest.raises(errors.BadRequestError):
        model.ask("Hi", effort="low")
    assert len(server.seen) == 1


def test_a_model_found_to_have_no_tool_calls_acts_by_schema(server):
    action = chat('{"name": "read_file", "arguments": {"path": "a.py"}, "path": "a.py"}')
    model = server.play(rejection(400, "small does not support tools"), action).model(
        "ollama/small"
    )
    assert not calling.acts_by_schema(model)
    (made,) = model.ask("Read a.py", tools=TOOLS).tool_calls
    assert (made.name, made.arguments["path"]) == ("read_file", "a.py")
    assert calling.acts_by_schema(model)
    assert server.seen[-1].body.keys() & {"tools", "response_format"} == {"response_format"}


def test_a_model_declared_to_have_tool_calls_is_not_second_guessed(server):
    model = server.play(rejection(400, "does not support tools")).model(tool_calls=True)
    with pytest.raises(errors.BadRequestError):
        model.ask("Hi", tools=TOOLS)


@pytest.mark.parametrize(
    "bad", [{"prompt": ""}, {"effort": "huge"}, {"tools": [3]}, {"timeout": 0}]
)
def test_a_bad_question_is_refused_before_it_is_sent(server, bad):
    with pytest.raises(errors.InvalidValueError, match=next(iter(bad))):
        server.model().ask(**{"prompt": "Hi", **bad})
    assert not server.seen
