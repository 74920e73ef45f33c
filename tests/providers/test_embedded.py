import asyncio
import contextlib
import http.server
import json
import subprocess
import sys
import threading

import psutil
import pytest

from squadlab.background import block_on, submit
from squadlab.errors import ContextOverflowError, InvalidValueError, ProviderError
from squadlab.providers import embedded
from squadlab.providers.request import Request
from squadlab.values.conversation import UserMessage
from squadlab.values.model import ModelSpec

pytest.importorskip("mistralrs")

TINY = ModelSpec("local/HuggingFaceTB/SmolLM2-135M-Instruct")
ENDLESS = {"pattern": "(la ){5000}", "max_tokens": 7000}


@pytest.fixture(scope="module")
def tiny():
    try:
        block_on(embedded.prepare(TINY, lambda *_: None))
    except ProviderError as error:
        if "did not deliver" not in str(error):
            raise
        pytest.skip(str(error))
    yield
    block_on(embedded.unload())


def asking(text="Count to ten.", **fields):
    fields.setdefault("max_tokens", 8)
    return embedded.complete(TINY, Request([UserMessage(text=text)], **fields))


def workers(parent=None):
    children = psutil.Process(parent).children()
    return [one for one in children if any("worker.py" in part for part in one.cmdline())]


def generating():
    started = threading.Event()
    future = submit(asking(on_text=lambda _: started.set(), **ENDLESS))
    assert started.wait(120)
    return future


def test_a_reply_streams_is_counted_and_prints_nothing(tiny, capfd):
    pieces = []
    reply = block_on(asking("Tell a long story.", on_text=pieces.append))
    assert len(pieces) > 1
    assert "".join(pieces) == reply.text
    assert (reply.finish, reply.usage.output_tokens, reply.cost) == ("length", 8, 0.0)
    assert reply.usage.input_tokens > 5
    assert capfd.readouterr() == ("", "")


def test_a_reply_follows_its_schema(tiny):
    schema = {
        "type": "object",
        "properties": {"colour": {"enum": ["red", "blü"]}},
        "required": ["colour"],
        "additionalProperties": False,
    }
    reply = block_on(asking(schema=schema, max_tokens=30))
    assert json.loads(reply.text)["colour"] in ("red", "blü")
    assert reply.finish == "stop"


def test_a_reply_ends_before_its_stop_text(tiny):
    reply = block_on(asking(pattern="one two three four", stop=["three"], max_tokens=30))
    assert (reply.text, reply.finish) == ("one two ", "stop")


def test_samples_differ(tiny):
    assert len({block_on(asking("Name a thing.", temperature=1.5)).text for _ in range(4)}) > 1


def test_a_prompt_beyond_the_window_is_an_overflow(tiny):
    with pytest.raises(ContextOverflowError, match="8192"):
        block_on(asking("word " * 9000))


def test_a_bad_schema_fails_one_request_only(tiny):
    with pytest.raises(ProviderError):
        block_on(asking(schema={"type": "nonsense"}))
    assert block_on(asking()).text


def test_cancelling_frees_the_model_without_reloading_it(tiny):
    future = generating()
    before = workers()
    future.cancel()
    assert block_on(asking(pattern="yes")).text == "yes"
    assert workers() == before


def test_time_in_the_queue_does_not_count_against_the_limit(tiny):
    async def both():
        slow, quick = asking(timeout=4, **ENDLESS), asking(timeout=3.9, pattern="yes")
        return await asyncio.gather(slow, quick, return_exceptions=True)

    slow, quick = block_on(both())
    assert "did not finish its reply in 4 s" in str(slow)
    assert quick.text == "yes"


def test_a_crash_fails_the_reply_and_the_next_one_reloads(tiny):
    future = generating()
    [worker] = workers()
    worker.kill()
    with pytest.raises(ProviderError, match="ended with code -9"):
        future.result()
    assert block_on(asking()).text


def test_the_process_dies_with_its_parent(tiny):
    script = (
        "from squadlab.background import block_on\n"
        "from squadlab.providers.embedded import ModelSpec, prepare\n"
        f"block_on(prepare(ModelSpec({TINY.id!r}), lambda text, _: print(text, flush=True)))\n"
        "input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        assert b"Loading" in parent.stdout.readline()
        [worker] = workers(parent.pid)
        parent.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            psutil.wait_procs([worker], timeout=0.1)


@pytest.mark.parametrize("name", ["smol", "a/b/c", "a b/c", "/no/such/folder"])
def test_a_name_that_is_no_model_is_refused(name):
    with pytest.raises(InvalidValueError, match=name):
        embedded.validate(ModelSpec(f"local/{name}"))


def test_an_unknown_repository_is_one_clear_error(monkeypatch, tmp_path):
    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        with pytest.raises(ProviderError, match=r"did not deliver 'no/body'.*404"):
            block_on(embedded.prepare(ModelSpec("local/no/body"), lambda *_: None))
        hub.shutdown()
