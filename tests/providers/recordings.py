"""Real providers' replies, and a second reading of them that shares no code with squadlab's."""

import gzip
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import genai_prices

PATH = Path(__file__).parents[3] / "shared" / "data" / "recorded-replies.jsonl.gz"
PREFIXES = {
    "chat": "compatible",
    "responses": "openai",
    "messages": "anthropic",
    "gemini": "google",
}


@dataclass
class Expected:
    text: str = ""
    calls: list = field(default_factory=list)
    tokens: tuple | None = None
    """Input, output, cache read."""
    error: str | None = None


def load():
    with gzip.open(PATH) as lines:
        return [json.loads(line) for line in lines]


def expected(recording):
    body = recording["body"]
    data = re.findall(r"^data: *(\{.*)$", body, re.MULTILINE) if recording["streamed"] else [body]
    events = [json.loads(one) for one in data]
    readers = {"chat": _chat, "responses": _responses, "messages": _messages, "gemini": _gemini}
    return readers[recording["protocol"]](events)


def _tokens(provider, flavor, **reply):
    """genai-prices does the counting."""
    seller = genai_prices.data_snapshot.get_snapshot().find_provider(None, provider, None)
    _, usage = seller.extract_usage(reply, api_flavor=flavor)
    return tuple(map(usage.reported_value, ("input_tokens", "output_tokens", "cache_read_tokens")))


def _chat(events):
    found, calls, usage, streamed = Expected(), {}, None, len(events) > 1
    for event in events:
        usage = event.get("usage") or event.get("x_groq", {}).get("usage") or usage
        if error := event.get("error"):
            fumbled = error["code"] == "tool_use_failed"
            found.error = "MalformedReplyError" if fumbled else "BadRequestError"
        for choice in event.get("choices", []):
            said = choice.get("delta" if streamed else "message", {})
            content = said.get("content") or ""
            parts = [{"text": content}] if isinstance(content, str) else content
            found.text += "".join(part.get("text", "") for part in parts)
            for place, call in enumerate(said.get("tool_calls") or []):
                key = call["index"] if streamed else place
                calls.setdefault(key, [call["function"].get("name"), ""])
                calls[key][1] += call["function"]["arguments"] or ""
    found.calls = [(name, json.loads(arguments or "{}")) for name, arguments in calls.values()]
    found.tokens = usage and _chat_tokens(usage)
    return found


def _chat_tokens(usage):
    reading, writing, cached = _tokens("openai", "chat", model="m", usage=usage)
    cached = cached or usage.get("num_cached_tokens") or usage.get("cached_tokens") or 0
    if unlisted := usage["total_tokens"] - reading - writing:  # genai-prices misses these.
        heard = "prompt_audio_seconds" in usage
        reading, writing = (reading + unlisted, writing) if heard else (reading, writing + unlisted)
    return reading, writing, min(cached, reading)


def _responses(events):
    response = events[-1].get("response", events[-1])
    if response.get("status") in ("queued", "in_progress"):
        return Expected(error="ServerError")
    output = response["output"]
    return Expected(
        "".join(p["text"] for item in output if item["type"] == "message" for p in item["content"]),
        [(i["name"], json.loads(i["arguments"])) for i in output if i["type"] == "function_call"],
        _tokens("openai", "responses", model="m", usage=response["usage"]),
    )


def _messages(events):
    message = events[0].get("message", events[0])
    blocks, usage = message["content"], message["usage"]
    for event in events[1:]:
        usage |= event.get("usage", {})
        if "content_block" in event:
            blocks.append(event["content_block"])
        for name in ("text", "partial_json"):
            if name in event.get("delta", {}):
                blocks[-1][name] = blocks[-1].get(name, "") + event["delta"][name]
    uses = [block for block in blocks if block["type"] == "tool_use"]
    return Expected(
        "".join(block["text"] for block in blocks if block["type"] == "text"),
        [(b["name"], json.loads(b.get("partial_json") or "null") or b["input"]) for b in uses],
        _tokens("anthropic", "default", model="m", usage=usage),
    )


def _gemini(events):
    candidates = [candidate for event in events for candidate in event["candidates"]]
    parts = [part for one in candidates for part in one.get("content", {}).get("parts", [])]
    calls = [part["functionCall"] for part in parts if "functionCall" in part]
    errors = {
        "SAFETY": "RefusalError",
        "MODEL_ARMOR": "RefusalError",
        "UNEXPECTED_TOOL_CALL": "MalformedReplyError",
    }
    return Expected(
        "".join(part.get("text", "") for part in parts if not part.get("thought")),
        [(call["name"], call["args"]) for call in calls],
        _tokens("google", "default", modelVersion="m", usageMetadata=events[-1]["usageMetadata"]),
        errors.get(candidates[-1]["finishReason"]),
    )


def expected_rejection(recording):
    """The class of each recorded HTTP error, as a model labelled them."""
    labels = {
        "UnknownModelError": ("does not exist", "is not found for API version"),
        "AuthError": ("API key not valid",),
        "MalformedReplyError": ("did not call a tool",),
        "ContextOverflowError": ("too long", "context length", "context window", "token count ("),
    }
    by_status = {401: "AuthError", 429: "ThrottledError"}.get(recording["status"])
    by_words = (name for name, all_ in labels.items() if any(w in recording["body"] for w in all_))
    return by_status or next(by_words, "BadRequestError")
