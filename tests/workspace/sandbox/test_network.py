import asyncio
import http.server
import socket

import pytest

from squadlab.background import block_on
from tests.workspace.sandbox.kit import confined, eventually, printed, python, run, serving

# Clients skip the proxy for loopback, which is all that a test may talk to.
CURL = "curl -sS --noproxy ''"


class Echo(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        login = self.headers.get("Proxy-Authorization", "")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{self.path} {body} {login}".encode())

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.handle_one_request()

    def log_message(self, *_):
        pass


@pytest.fixture
def port(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with serving(Echo) as port:
        yield port


def permitting(*hosts):
    async def permit(host):
        permit.asked.append(host)
        return host in hosts

    permit.asked = []
    return permit


@confined
@pytest.mark.parametrize("permit", [None, permitting("127.0.0.1")], ids=["offline", "proxied"])
def test_the_users_servers_cannot_be_reached_directly(make, port, permit):
    sandbox = make(permit=permit)
    assert run(sandbox, f"curl --noproxy '*' -d a 127.0.0.1:{port}").exit_code == 7
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        run(sandbox, f"echo a > /dev/udp/127.0.0.1/{udp.getsockname()[1]}")
        with pytest.raises(BlockingIOError):
            udp.recv(1, socket.MSG_DONTWAIT)


def test_the_users_unix_sockets_cannot_be_reached(make, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("agent") / "socket")
    for address in (path, f"\0{path}"):
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(address)
            server.listen()
            code = f"import socket as s; print(s.socket(s.AF_UNIX).connect_ex({address!r}))"
            assert printed(make(), python(code)) != "0"


def test_commands_reach_their_own_sandboxs_server_and_no_others(make, worktree):
    (worktree / "page").write_text("served")
    sandbox = make(permit=permitting())

    async def start_together():
        serve = sandbox.start("python -m http.server -b 127.0.0.1 8000")
        return await asyncio.gather(sandbox.run("true", 60), serve)

    _, server = block_on(start_together())
    eventually(lambda: run(sandbox, "curl -s 127.0.0.1:8000/page").output == "served")
    assert run(make(), "curl 127.0.0.1:8000/page").exit_code == 7
    block_on(server.stop())
    assert run(sandbox, "curl 127.0.0.1:8000/page").exit_code == 7


@confined
@pytest.mark.parametrize("tunnel", ["", "--proxytunnel"])
def test_a_permitted_host_is_reached_through_the_proxy(make, port, tunnel):
    permit = permitting("localhost")
    command = f"{CURL} {tunnel} -d body 'http://LocalHost:{port}/a?b=1'"
    assert printed(make(permit=permit), command) == "/a?b=1 body"
    assert permit.asked == ["localhost"]


@confined
@pytest.mark.parametrize("tunnel", ["", "--proxytunnel"])
def test_a_refusal_names_the_host_and_the_way_to_grant_it(make, port, tunnel):
    outcome = run(make(permit=permitting()), f"{CURL} {tunnel} -f -d a http://localhost:{port}")
    assert outcome.exit_code != 0
    assert 'localhost was refused. allow=["localhost"]' in outcome.output


def test_a_question_that_fails_is_a_refusal(make, port):
    async def permit(host):
        raise KeyError(host)

    outcome = run(make(permit=permit), f"{CURL} -f -d a http://localhost:{port}")
    assert (outcome.exit_code, "failed with KeyError" in outcome.output) == (22, True)


def test_closing_withdraws_an_open_question(make, port):
    asked = []

    async def permit(host):
        asked.append(asyncio.current_task())
        await asyncio.Event().wait()

    sandbox = make(permit=permit)
    block_on(sandbox.start(f"{CURL} http://localhost:{port}"))
    eventually(lambda: asked)
    block_on(sandbox.close())
    assert asked[0].cancelled()


def test_a_permitted_name_that_points_at_this_machine_is_refused(make, port, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: resolve("127.0.0.1", *rest))
    outcome = run(make(permit=permitting("docs.test")), f"{CURL} -d a http://docs.test:{port}")
    assert "docs.test points at the local address 127.0.0.1" in outcome.output


def test_a_malformed_request_asks_the_user_nothing(make):
    permit = permitting()
    sandbox = make(permit=permit)
    for line in ("nonsense", "GET /a HTTP/1.1", "CONNECT <b>:1 HTTP/1.1", "CONNECT a:x HTTP/1.1"):
        send = rf"exec 3<>/dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}; printf '{line}\r\n\r\n' >&3"
        assert "HTTP/1.1 400" in printed(sandbox, f"{send}; cat <&3")
    assert permit.asked == []


def test_the_users_own_proxy_carries_permitted_requests(make, port, monkeypatch):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:pw@127.0.0.1:{port}")
    sandbox = make(permit=permitting("localhost"))
    url = f"http://localhost:{port}/a"
    assert printed(sandbox, f"{CURL} -d body {url}") == f"{url} body Basic bWU6cHc="
    assert printed(sandbox, f"{CURL} --proxytunnel -d body {url}") == "/a body"
    assert "me:pw" not in printed(sandbox, "env")
