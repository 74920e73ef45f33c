"""What the sandbox's tests share."""

import contextlib
import http.server
import shlex
import subprocess
import sys
import threading
import time

import psutil
import pytest

from squadlab.background import block_on

confined = pytest.mark.parametrize("kind", ["namespaces", "nono"], indirect=True)
every_kind = pytest.mark.parametrize("kind", ["namespaces", "nono", "none"], indirect=True)


def run(sandbox, command, timeout=60):
    return block_on(sandbox.run(command, timeout))


def printed(sandbox, command):
    outcome = run(sandbox, command)
    assert outcome.exit_code == 0, outcome.output
    return outcome.output.strip()


def python(code):
    return f"python -c {shlex.quote(code)}"


def quoted(path):
    return shlex.quote(str(path))


def write(path, text="secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def program(path, text):
    write(path, text).chmod(0o755)
    return path


def can_read(sandbox, path):
    return path.read_text() in run(sandbox, f"cat {quoted(path)} 2>/dev/null").output


def new_venv(folder):
    """Returns its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def working_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]


@contextlib.contextmanager
def serving(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
