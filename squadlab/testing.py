"""A scripted model for tests: a real Chat Completions server on the loopback interface.

with ScriptedModel([call("read_file", path="a.py"), "Done."]) as scripted:
    squad.with_models(scripted.model).run("Read a.py")
"""

import contextlib
import json
import re
import socket
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from squadlab.providers.model import Model

__all__ = ["ScriptedModel", "Turn", "call", "fail"]

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    retry_after: float | None = None


def call(name: str, /, **arguments: Any) -> Call:
    """A reply that calls a tool."""
    return Call(name, arguments)


def fail(
    status: int, message: str = "A scripted failure.", retry_after: float | None = None
) -> Failure:
    """An HTTP error in place of a reply."""
    return Failure(status, message, retry_after)


@dataclass(frozen=True)
class Turn:
    """One request to the model."""

    body: Json = field(repr=False)

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def system(self) -> str:
        return "".join(m["content"] for m in self.body["messages"] if m["role"] == "system")

    @property
    def messages(self) -> list[Json]:
        """The conversation as Chat Completions spells it, without the system prompt."""
        return [message for message in self.body["messages"] if message["role"] != "system"]

    @property
    def tools(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def agent(self) -> str | None:
        """The name of the agent that asks."""
        found = re.match(r"You are (.+?), the ", self.system)
        return found[1] if found else None

    @property
    def prompt(self) -> str:
        """The last user message."""
        return str(self._since_prompt[0]["content"])

    @property
    def results(self) -> list[str]:
        """The tool results since the prompt."""
        return [message["content"] for message in self._since_prompt if message["role"] == "tool"]

    @property
    def step(self) -> int:
        """How often the model has replied since the prompt."""
        return sum(message["role"] == "assistant" for message in self._since_prompt)

    @property
    def _since_prompt(self) -> list[Json]:
        # A user message that is not plain text only carries a tool's images.
        prompts = [m["role"] == "user" and isinstance(m["content"], str) for m in self.messages]
        return self.messages[max(place for place, found in enumerate(prompts) if found) :]

    def __repr__(self) -> str:
        return f"Turn(agent={self.agent!r}, step={self.step}, prompt={self.prompt[:60]!r})"


Scripted = str | Call | Sequence[str | Call] | Failure
Lines = Sequence[Scripted | Callable[[Turn], Scripted]] | Callable[[Turn], Scripted]


class ScriptedModel:
    """Answers from a list of replies, a function of the `Turn`, or one of these for each agent.

    A function runs in the request's own thread, so it may block. If it raises, the request gets
    a 400, and the exception is raised again when the `with` block ends.
    """

    model: Model

    def __init__(
        self,
        script: Lines | Mapping[str, Lines],
        price: tuple[float, float] | None = (1, 2),
        latency: float = 0,
        name: str = "scripted",
    ) -> None:
        self.requests: list[Turn] = []
        self._script, self._price, self._latency, self._name = script, price, latency, name
        self._used: Counter[str | None] = Counter()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._raised: list[BaseException] = []

    def __enter__(self) -> Self:
        self._closed.clear()
        self._server = _Server(self._answer)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        # Ports are reused; the path keeps what was learnt about one server from the next.
        url = f"http://127.0.0.1:{self._server.server_port}/{uuid.uuid4().hex[:8]}/v1"
        self.model = Model(id=f"compatible/{self._name}", base_url=url, price=self._price)
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._server.stop()
        if self._raised:
            raise self._raised[0]

    def _answer(self, turn: Turn) -> Scripted:
        try:
            with self._lock:
                self.requests.append(turn)
                line = self._next_line(turn)
            self._closed.wait(self._latency)
            return _checked(line(turn) if callable(line) else line)
        except BaseException as error:  # pytest's own failures are not Exceptions.
            self._raised.append(error)
            return fail(400, f"The script raised {error!r}.")

    def _next_line(self, turn: Turn) -> Scripted | Callable[[Turn], Scripted]:
        if isinstance(self._script, Mapping):
            whose, lines = turn.agent, self._script.get(turn.agent or "", ())
        else:
            whose, lines = None, self._script
        if callable(lines):
            return lines
        lines = [lines] if isinstance(lines, str) else lines
        self._used[whose] += 1
        if self._used[whose] > len(lines):
            asker = turn.agent or "this request"
            return fail(400, f"The script has no reply left for {asker}: it had {len(lines)}.")
        return lines[self._used[whose] - 1]


def _checked(reply: Scripted) -> Scripted:
    parts = reply if isinstance(reply, list | tuple) else [reply]
    if not (isinstance(reply, Failure) or all(isinstance(part, str | Call) for part in parts)):
        raise TypeError(f"A reply is text, call(...), a list of these or fail(...), not {reply!r}")
    return reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, answer: Callable[[Turn], Scripted]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.connections: set[socket.socket] = set()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with contextlib.suppress(ConnectionError, json.JSONDecodeError):  # The caller hung up.
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers["content-length"]))
        turn = Turn(json.loads(sent))
        reply = self.server.answer(turn)
        if isinstance(reply, Failure):
            delay = {} if reply.retry_after is None else {"retry-after": str(reply.retry_after)}
            self._send(reply.status, json.dumps({"error": {"message": reply.message}}), delay)
        elif turn.body.get("stream"):
            events = [*map(json.dumps, _chunks(_completion(turn, reply, len(sent)))), "[DONE]"]
            text = "".join(f"data: {event}\n\n" for event in events)
            self._send(200, text, {"content-type": "text/event-stream"})
        else:
            self._send(200, json.dumps(_completion(turn, reply, len(sent))), {})

    def _send(self, status: int, text: str, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        usual = {"content-type": "application/json", "content-length": str(len(text))}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())


def _completion(turn: Turn, reply: str | Call | Sequence[str | Call], request_bytes: int) -> Json:
    """A token is four bytes. As with a real model, no more are billed than were allowed."""
    parts = [reply] if isinstance(reply, str | Call) else reply
    calls = [_tool_call(part) for part in parts if isinstance(part, Call)]
    message: Json = {
        "role": "assistant",
        "content": "".join(p for p in parts if isinstance(p, str)),
    }
    size = len(message["content"]) + sum(len(call["function"]["arguments"]) for call in calls)
    read, written = request_bytes // 4, min(size // 4 + 1, turn.body.get("max_tokens") or size + 1)
    if calls:
        message["tool_calls"] = calls
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {"object": "chat.completion", "model": turn.model, "choices": [choice], "usage": usage}


def _tool_call(part: Call) -> Json:
    function = {"name": part.name, "arguments": json.dumps(part.arguments, default=str)}
    return {"id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}


def _chunks(completion: Json) -> list[Json]:
    choice = completion["choices"][0]
    text, calls = choice["message"]["content"], choice["message"].get("tool_calls", ())
    deltas: list[Json] = [{"role": "assistant"}]
    deltas += [{"content": text[start : start + 64]} for start in range(0, len(text), 64)]
    deltas += [{"tool_calls": [call | {"index": index}]} for index, call in enumerate(calls)]
    choices = [{"index": 0, "delta": delta} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    common: Json = {"object": "chat.completion.chunk", "model": completion["model"]}
    last: Json = common | {"choices": [], "usage": completion["usage"]}
    return [*(common | {"choices": [one]} for one in choices), last]
