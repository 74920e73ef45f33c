"""A loopback server that sends exactly the bytes that it is given."""

import contextlib
import json
import threading
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from squadlab.providers.model import Model

SSE = "text/event-stream"


@dataclass
class Answer:
    pieces: list[bytes]
    status: int = 200
    content_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)
    hang_up: bool = False


@dataclass
class Seen:
    path: str
    headers: dict[str, str]
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


def whole(body, status=200, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer([json.dumps(body).encode()], status, headers=named)


def stream(*events):
    lines = [e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in events]
    return Answer(["".join(f"data: {line}\n\n" for line in lines).encode()], content_type=SSE)


def chat(text="Hello.", *, finish="stop", usage=None, **more):
    choice = {"message": {"content": text}, "finish_reason": finish}
    usage = usage or {"prompt_tokens": 10, "completion_tokens": 5}
    return whole({"choices": [choice], "usage": usage, **more})


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def rejection(status, message, **fields):
    return whole({"error": {"message": message, **fields}}, status)


class Playback(ThreadingHTTPServer):
    """Plays its answers in order, and repeats the last. An answer may be a function of `Seen`."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.prefix = f"/{uuid.uuid4().hex}"
        self.url = self.origin + self.prefix
        self.play(chat())

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def play(self, *answers):
        self.answers, self.seen = list(answers), []
        return self

    def model(self, name="compatible/test", **fields):
        return Model(name, base_url=self.url, **fields)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        seen = Seen(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        self.server.seen.append(seen)
        answers = self.server.answers
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        self._send(answer(seen) if callable(answer) else answer)

    do_GET = do_CONNECT = do_POST

    def _send(self, answer):
        self.send_response_only(answer.status)
        usual = {"content-type": answer.content_type, "transfer-encoding": "chunked"}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for place, piece in enumerate(filter(None, answer.pieces)):
            if place:
                time.sleep(0.0005)  # Lets the client see the pieces one by one.
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        self.close_connection = answer.hang_up
        if not answer.hang_up:
            self.wfile.write(b"0\r\n\r\n")
