import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from squadlab.errors import BadRequestError, ThrottledError
from squadlab.testing import ScriptedModel, call, fail
from squadlab.values.conversation import ToolResult, UserMessage


@pytest.mark.parametrize("stream", [True, False])
def test_a_list_is_played_in_order_until_it_runs_out(stream):
    script = ["é\u2028" * 99, ["Both.", call("a", name="x"), call("b")], fail(429, retry_after=99)]
    with ScriptedModel(script, price=(1, 2)) as scripted:
        words, calls = (scripted.model.ask("Hi", stream=stream) for _ in range(2))
        with pytest.raises(ThrottledError):
            scripted.model.ask("Hi", stream=stream)
        with pytest.raises(BadRequestError, match="no reply left"):
            scripted.model.ask("Hi", stream=stream)
    assert (words.text, calls.text) == (script[0], "Both.")
    assert [(c.name, c.arguments) for c in calls.tool_calls] == [("a", {"name": "x"}), ("b", {})]
    tokens = words.usage.input_tokens + 2 * words.usage.output_tokens
    assert words.cost == pytest.approx(tokens / 1e6)


def test_each_agent_has_its_own_lines_and_sees_its_turn():
    tool = {"name": "look", "description": "Looks.", "parameters": {"type": "object"}}
    script = {"Dev 2": [call("look")], "Lead": lambda turn: f"{turn.step} {turn.results}"}
    with ScriptedModel(script) as scripted:
        said = scripted.model.ask("Go", system="You are Dev 2, the developer.", tools=[tool])
        result = ToolResult(call_id=said.tool_calls[0].id, name="look", text="Seen")
        history = [UserMessage(text="Old"), said.message, result]
        history += [UserMessage(text="New"), said.message, result]
        assert scripted.model.ask(history, system="You are Lead, the lead.").text == "1 ['Seen']"
    turns = [(turn.agent, turn.prompt, turn.tools) for turn in scripted.requests]
    assert turns == [("Dev 2", "Go", ["look"]), ("Lead", "New", [])]


def test_sixty_requests_can_block_at_once():
    everyone = threading.Barrier(60, timeout=30)
    with ScriptedModel(lambda _: str(everyone.wait())) as scripted, ThreadPoolExecutor(60) as pool:
        replies = pool.map(scripted.model.ask, ["Hi"] * 60)
        assert sorted(int(reply.text) for reply in replies) == [*range(60)]


@pytest.mark.parametrize(
    ("script", "kind"), [(lambda _: 1 / 0, ZeroDivisionError), ([3], TypeError)]
)
def test_a_mistake_in_the_script_fails_the_test_that_made_it(script, kind):
    with pytest.raises(kind), ScriptedModel(script) as scripted, pytest.raises(BadRequestError):
        scripted.model.ask("Hi")
