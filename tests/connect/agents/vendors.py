"""A scripted model that streams in the four vendors' formats, for real coding agents to call."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_RESULT = re.compile(r'"role": "tool"|"tool_result"|"\w+_call_output"|"functionResponse"')


@contextlib.contextmanager
def vendor(script):
    """`script(request's text, results so far)` gives text, or a tool's name and arguments."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            talk = json.dumps([body.get(key) for key in ("messages", "input", "contents")])
            reply = script(talk, len(_RESULT.findall(talk))) if body.get("tools") else "A title"
            write = next(write for ending, write in _FORMATS.items() if ending in self.path)
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in write(reply, f"call_{len(talk)}"):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _chat(reply, call):
    delta, finish = {"role": "assistant", "content": reply}, "stop"
    if not isinstance(reply, str):
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        calls = [{"index": 0, "id": call, "type": "function", "function": function}]
        delta, finish = {"role": "assistant", "tool_calls": calls}, "tool_calls"
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}
    chunk = {"id": call, "object": "chat.completion.chunk", "model": "scripted", "created": 1}
    yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}


def _messages(reply, call):
    if isinstance(reply, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    else:
        block = {"type": "tool_use", "id": call, "name": reply[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}
    usage = {"input_tokens": 1000, "output_tokens": 10}
    message = {"id": call, "type": "message", "role": "assistant", "content": [], "usage": usage}
    stop = "end_turn" if isinstance(reply, str) else "tool_use"
    yield {"type": "message_start", "message": message | {"model": "claude-haiku-4-5"}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(reply, call):
    if isinstance(reply, str):
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "id": call, "role": "assistant", "content": content}
        yield {"type": "response.output_item.added", "item": item | {"content": []}}
        yield {"type": "response.output_text.delta", "item_id": call, "delta": reply}
    else:
        space, _, name = reply[0].rpartition(" ")
        item = {"type": "function_call", "call_id": call, "name": name}
        item |= {"arguments": json.dumps(reply[1])} | ({"namespace": space} if space else {})
    usage = {"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": call, "usage": usage}}


def _gemini(reply, call):
    is_text = isinstance(reply, str)
    part = {"text": reply} if is_text else {"functionCall": {"name": reply[0], "args": reply[1]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 10, "totalTokenCount": 1010}
    yield {"candidates": [candidate], "usageMetadata": usage}


_FORMATS = {"/chat/": _chat, "/messages": _messages, "/responses": _responses, "/models/": _gemini}
