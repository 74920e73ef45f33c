"""Whole conversations, with each request checked against the vendor's own SDK types."""

import base64
import json
from collections.abc import Iterator

import pytest
from pydantic import TypeAdapter

from squadlab.background import block_on
from squadlab.providers.calling import send
from squadlab.providers.request import Choice, Request
from squadlab.values.conversation import AssistantMessage, Image, ToolResult, ToolSpec, UserMessage
from tests.providers.playback import whole

SIGNATURE = base64.urlsafe_b64encode(b"signed reasoning!!").decode()
PICTURE = Image(media_type="image/png", base64=base64.b64encode(b"a small picture").decode())
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
TOOLS = [ToolSpec(name="read_file", description="Reads a file.", parameters=SCHEMA)]
MODELS = [
    "compatible/test",
    "openai/gpt-6.2-sol",
    "anthropic/claude-sonnet-5-6",
    "anthropic/claude-haiku-4-5",
    "google/gemini-4-argon",
    "google/gemini-2.5-flash",
]


def signed_reply(provider, turn):
    """Reasoning, some words and two parallel calls."""
    calls = [(f"call.{turn}.{name}", {"path": name}) for name in ("a", "b")]
    builders = {"compatible": _chat, "openai": _responses, "anthropic": _messages}
    return whole(builders.get(provider, _gemini)(calls))


def _chat(calls):
    functions = [(id_, {"name": "read_file", "arguments": json.dumps(a)}) for id_, a in calls]
    listed = [{"id": id_, "type": "function", "function": function} for id_, function in functions]
    message = {"content": "Looking.", "reasoning_content": SIGNATURE, "tool_calls": listed}
    return {"choices": [{"message": message, "finish_reason": "tool_calls"}]}


def _responses(calls):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
    words = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    words["content"] = [{"type": "output_text", "text": "Looking.", "annotations": []}]
    call = {"type": "function_call", "name": "read_file"}
    listed = [call | {"call_id": id_, "arguments": json.dumps(a)} for id_, a in calls]
    return {"status": "completed", "output": [thought, words | {"phase": "commentary"}, *listed]}


def _messages(calls):
    thought = {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}
    hidden = {"type": "redacted_thinking", "data": "opaque"}
    listed = [{"type": "tool_use", "id": id_, "name": "read_file", "input": a} for id_, a in calls]
    return {"content": [thought, hidden, {"type": "text", "text": "Looking."}, *listed]}


def _gemini(calls):
    listed = [{"functionCall": {"name": "read_file", "args": a}} for _, a in calls]
    listed[0]["thoughtSignature"] = SIGNATURE
    content = {"role": "model", "parts": [{"text": "Looking."}, *listed]}
    return {"candidates": [{"content": content, "finishReason": "STOP"}]}


def validated(provider, body):
    """The body as the SDK's types keep it. They drop the fields that they do not know."""
    if provider == "google":
        return _validated_by_google(body)
    if provider == "anthropic":
        from anthropic.types import message_create_params as params
    elif provider == "openai":
        from openai.types.responses import response_create_params as params
    else:
        from openai.types.chat import completion_create_params as params
    ending = "ParamsStreaming" if body["stream"] else "ParamsNonStreaming"
    (kind,) = (value for name, value in vars(params).items() if name.endswith(ending))
    adapter = _adapters.get(kind) or _adapters.setdefault(kind, TypeAdapter(kind))
    return _consumed(adapter.validate_python(body))


_adapters = {}


def _consumed(value):
    """Fields typed as Iterable are only checked when they are read."""
    if isinstance(value, dict):
        return {name: _consumed(item) for name, item in value.items()}
    return [*map(_consumed, value)] if isinstance(value, list | Iterator) else value


def _validated_by_google(body):
    from google.genai import types

    class Body(types._common.BaseModel):
        contents: list[types.Content]
        system_instruction: types.Content | None = None
        tools: list[types.Tool] | None = None
        generation_config: types.GenerationConfig

    parsed = Body.model_validate_json(json.dumps(body))
    return parsed.model_dump(mode="json", by_alias=True, exclude_none=True)


def without_extensions(body):
    """DeepSeek's field is not in OpenAI's types."""
    return json.loads(json.dumps(body).replace(f', "reasoning_content": "{SIGNATURE}"', ""))


def converse(server, names, **options):
    """One turn on each model. Messages pass through JSON, as they do through a journal."""
    messages = [UserMessage(text="Read both.")]
    server.play(*(signed_reply(name.split("/")[0], turn) for turn, name in enumerate(names)))
    options = {"system": "Be brief.", "tools": TOOLS, "cache_key": "one", **options}
    for name in names:
        reply = block_on(send(Choice(server.model(name), name, ""), Request(messages, **options)))
        first, second = reply.tool_calls
        messages += [
            AssistantMessage.model_validate_json(reply.message.model_dump_json()),
            ToolResult(call_id=first.id, name=first.name, text="a.png", images=(PICTURE,)),
            ToolResult(call_id=second.id, name=second.name, text="No such file", is_error=True),
            UserMessage(text="Go on."),
        ]
    return [seen.body for seen in server.seen]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("streamed", [True, False])
def test_a_tool_conversation_is_valid_for_the_vendors_sdk(server, name, streamed):
    bodies = converse(server, [name] * 3, effort="medium", stream=streamed)
    for body in bodies:
        assert validated(name.split("/")[0], body) == without_extensions(body)
    last = json.dumps(bodies[-1])
    assert last.count(SIGNATURE) == last.count(PICTURE.base64) == last.count("Looking.") == 2


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("effort", ["none", "minimal", "max"])
def test_efforts_schemas_and_stops_are_valid_for_the_vendors_sdk(server, name, effort):
    options = {"effort": effort, "tools": (), "schema": SCHEMA, "stop": ["```"], "temperature": 0.0}
    (body,) = converse(server, [name], **options)
    assert validated(name.split("/")[0], body) == body
    assert json.dumps(SCHEMA) in json.dumps(body)
    assert ('"temperature": 0.0' in json.dumps(body)) != name.startswith("anthropic/")


@pytest.mark.parametrize("name", MODELS)
def test_a_fallback_gets_the_conversation_but_no_other_models_reasoning(server, name):
    others = [other for other in MODELS if other != name]
    body = converse(server, [*others, name])[-1]
    assert validated(name.split("/")[0], body) == body
    assert SIGNATURE not in json.dumps(body)
    assert json.dumps(body).count("Looking.") == len(others)


@pytest.mark.parametrize("name", MODELS)
def test_each_request_repeats_the_one_before_so_that_it_is_cached(server, name):
    _, earlier, later = converse(server, [name] * 3)
    (history,) = {"messages", "input", "contents"} & earlier.keys()
    assert later | {history: later[history][: len(earlier[history])]} == earlier


def test_anthropic_is_asked_to_cache_and_gets_ids_in_its_own_alphabet(server):
    body = converse(server, ["compatible/test", "anthropic/claude-sonnet-5-6"])[-1]
    assert body["cache_control"] == body["system"][0]["cache_control"] == {"type": "ephemeral"}
    _, said, answered = (message["content"] for message in body["messages"])
    ids = ["call_0_a", "call_0_b"]
    assert [call["id"] for call in said[1:]] == [one["tool_use_id"] for one in answered[:2]] == ids


def test_only_older_claude_models_think_by_budget(server):
    names = ["anthropic/claude-haiku-4-5-20251001", "anthropic/claude-opus-4-6"]
    older, newer = converse(server, names, effort="high", max_tokens=4000)
    assert older["thinking"] == {"type": "enabled", "budget_tokens": 2000}
    assert (newer["thinking"], newer["output_config"]) == ({"type": "adaptive"}, {"effort": "high"})


def test_openai_is_told_to_store_nothing(server):
    (body,) = converse(server, ["openai/gpt-6.2-sol"])
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])


@pytest.mark.parametrize(
    ("name", "base", "path", "header"),
    [
        ("compatible/m", "/v1/", "/v1/chat/completions", {"authorization": "Bearer key"}),
        ("ollama/m:7b", "", "/v1/chat/completions", {"authorization": "Bearer key"}),
        ("openai/m", "/v1", "/v1/responses", {"authorization": "Bearer key"}),
        ("openai/m", "?api-version=1", "/responses?api-version=1", {"api-key": "key"}),
        ("anthropic/m", "", "/v1/messages", {"x-api-key": "key"}),
        ("anthropic/m", "/v1", "/v1/messages", {"anthropic-version": "2026-10-21"}),
        (
            "google/m",
            "",
            "/v1beta/models/m:streamGenerateContent?alt=sse",
            {"x-goog-api-key": "key"},
        ),
    ],
)
def test_each_protocol_has_its_path_and_headers(server, name, base, path, header):
    server.play(signed_reply(name.split("/")[0].replace("ollama", "compatible"), 0))
    server.model(name).replace(base_url=server.url + base, api_key="key").ask("Hi")
    assert server.seen[0].path == server.prefix + path
    assert header.items() <= server.seen[0].headers.items()
