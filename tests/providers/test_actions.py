import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squadlab.errors import ToolError
from squadlab.providers.actions import act
from squadlab.providers.actions.fences import fenced, unfenced
from squadlab.providers.request import Guidance, Reply, Request
from squadlab.tools.kit import BUILT_IN
from squadlab.values.conversation import AssistantMessage, ToolResult, UserMessage
from squadlab.values.usage import Usage

NAMES = ("read_file", "write_file", "edit_file", "mark_done", "give_verdict")
TOOLS = [BUILT_IN[name].spec for name in NAMES]
TASK = UserMessage(text="Fix it.")
USAGE = Usage(input_tokens=10, output_tokens=2)


def said(text, finish="stop", usage=USAGE, cost=0.25):
    return Reply(AssistantMessage(text=text), "ollama/small", usage, cost, finish)


def chose(name, **arguments):
    return said(json.dumps({"name": name, "arguments": arguments}))


def acted(*replies, guidance=None, messages=(TASK,)):
    asked = []

    async def ask(request):
        asked.append(request)
        return replies[len(asked) - 1]

    async def guide():
        return guidance

    request = Request(messages, "Be brief.", TOOLS, guide=guide if guidance else None)
    reply = asyncio.run(act(request, ask))
    assert len(asked) == len(replies)
    assert not any(one.tools for one in asked)
    return reply, reply.tool_calls[0], asked


def test_a_chosen_action_becomes_a_call_with_an_id_of_its_own():
    calls = [acted(chose("read_file", path="a.py"))[1] for _ in range(2)]
    assert (calls[0].name, calls[0].arguments) == ("read_file", {"path": "a.py"})
    assert calls[0].id != calls[1].id


def test_a_file_body_comes_as_fenced_code_and_both_requests_are_counted():
    body = said('Sure:\n```python\nprint("a\\n")\n```\nThat prints a.')
    reply, call, asked = acted(chose("write_file", path="a.py"), body)
    assert call.arguments == {"path": "a.py", "content": 'print("a\\n")\n'}
    assert "content" not in json.dumps(asked[0].schema)
    assert asked[1].schema is None
    assert (reply.usage.input_tokens, reply.cost, reply.model) == (20, 0.5, "ollama/small")


def test_one_unknown_cost_makes_the_sum_unknown():
    reply, _, _ = acted(chose("write_file", path="a"), said("```\nx\n```", usage=None, cost=None))
    assert (reply.usage, reply.cost) == (None, None)


@pytest.mark.parametrize(
    ("path", "text"), [("a.py", "```python\nx = 1\ny"), ("a.md", "```\n# A\n```sh\nls\n```\nmo")]
)
def test_a_body_that_was_cut_off_is_not_written(path, text):
    _, call, _ = acted(chose("write_file", path=path), said(text, "length"))
    assert "cut off" in call.problem


def test_a_markdown_file_keeps_its_own_fences():
    text = "# Use\n```sh\nls\n```\n\nDone.\n"
    _, call, asked = acted(chose("write_file", path="a.md"), said(f"```markdown\n{text}```"))
    assert call.arguments["content"] == text
    assert not asked[1].stop


def test_an_edit_within_a_line_gains_no_line_break():
    _, call, _ = acted(chose("edit_file", path="a.py", old="a + b"), said("```\na * b\n```"))
    assert call.arguments["new"] == "a * b"


@pytest.mark.parametrize(
    "reply",
    [said('{"name": "read_file", "arguments": {"path": "a', "length"), said("Hm."), chose("fly")],
)
def test_an_unusable_choice_is_a_problem_for_the_model_to_read(reply):
    assert acted(reply)[1].problem


def test_json_wrapped_by_a_server_that_ignores_schemas_is_read():
    _, call, _ = acted(said(f"```json\n{chose('read_file', path='a').text}\n```"))
    assert (call.arguments, call.problem) == ({"path": "a"}, None)


def test_guidance_narrows_tools_and_values_and_text_is_bounded():
    guidance = Guidance({"read_file": {"path": ["a", "b"]}, "mark_done": {}}, temperature=0.7)
    _, _, [asked] = acted(chose("mark_done"), guidance=guidance)
    read, done = (one["properties"]["arguments"]["properties"] for one in asked.schema["anyOf"])
    assert read == {"path": {"type": "string", "enum": ["a", "b"]}}
    assert done["report"]["maxLength"]
    assert asked.temperature == 0.7


def test_the_model_is_not_asked_when_there_is_no_choice():
    reply, call, _ = acted(guidance=Guidance({"read_file": {"path": ["a"]}}))
    assert (call.name, call.arguments, reply.cost) == ("read_file", {"path": "a"}, 0.0)


def test_a_prompt_stands_in_for_the_conversation_and_prose_ends_on_a_sentence():
    guidance = Guidance({"mark_done": {"report": []}}, prompt="What changed?", system="Hi.")
    _, call, [asked] = acted(said("It adds. It also", "length"), guidance=guidance)
    assert call.arguments == {"report": "It adds."}
    assert (asked.system, asked.messages) == ("Hi.", [UserMessage(text="What changed?")])


def test_code_that_does_not_fit_is_a_problem():
    def fit(code):
        raise ToolError(f"No function in {code.strip()}")

    guidance = Guidance({"write_file": {"path": ["a.py"]}}, fit=fit)
    assert acted(said("```\nx\n```"), guidance=guidance)[1].problem == "No function in x"


def test_each_request_begins_with_the_one_before_so_that_a_prefix_cache_holds():
    body = said("```python\nx = 1\n```")
    reply, call, before = acted(chose("write_file", path="a.py"), body)
    history = [TASK, reply.message, ToolResult(call_id=call.id, name=call.name, text="Wrote.")]
    _, _, [after] = acted(chose("mark_done"), messages=[*history, UserMessage(text="Go on.")])
    assert after.system == before[1].system
    assert after.messages[:4] == [*before[1].messages, body.message]
    assert [turn.role for turn in after.messages] == ["user", "assistant"] * 2 + ["user"]


@given(st.text("`a \n"), st.booleans())
def test_any_text_survives_its_fence(text, nested):
    assert unfenced(fenced(text + "\n"), nested) == (text + "\n", True)
