import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from squadlab.errors import ToolError
from squadlab.testing import ScriptedModel, call
from squadlab.tools import fetching
from squadlab.tools.pages import page_text
from squadlab.values.addresses import reach
from squadlab.values.grants import parse_grants
from tests.squads import squad, task, until, use_tools

RESEARCHER = squad(dev={"role": "researcher"})
PAGES = {
    "/": ("text/html; charset=latin-1", b"<script>x</script><h1>Caf\xe9</h1><a href=/b>More</a>"),
    "/picture": ("image/png", b"\x89PNG"),
    "/huge": ("text/plain", b"word " * 1_000_000),
}


@pytest.fixture
def site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(self.path)
            kind, body = PAGES.get(self.path, ("text/plain", b""))
            target = "/loop" if self.path == "/loop" else unquote(self.path.partition("?to=")[2])
            self.send_response(302 if target else 200 if body else 404)
            self.send_header("Location", target)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.handle_error = [], lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.named = f"http://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def loopback_counts_as_public(monkeypatch):
    monkeypatch.setattr(fetching, "reach", lambda address: "public")


def fetch(*urls, allow=()):
    calls = [call("fetch_url", url=url) for url in urls]
    return use_tools(None, *calls, team=RESEARCHER, allow=allow)[1]


@pytest.mark.parametrize(
    ("kind", "addresses"),
    {
        "public": "93.184.216.34 2606:4700::1111 ::ffff:8.8.8.8",
        "private": "10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 224.0.0.1 "
        "fc00::1 fec0::1 ::ffff:10.0.0.1 2002:a00:1:: ::10.0.0.1 255.255.255.255",
        "local": "127.0.0.1 0.0.0.0 :: ::1 64:ff9b::7f00:1",
        "metadata": "169.254.169.254 169.254.170.2 100.100.100.200 168.63.129.16 fd00:ec2::254 "
        "::ffff:169.254.169.254 fe80::1%eth0 192.0.0.192",
    }.items(),
)
def test_addresses_are_classified(kind, addresses):
    assert {one: reach(one) for one in addresses.split()} == dict.fromkeys(addresses.split(), kind)


def test_no_grant_opens_a_metadata_address():
    with pytest.raises(ToolError, match="metadata"):
        fetching.require_reachable("wiki", "169.254.169.254", parse_grants(["private:wiki"]))


def test_a_private_address_is_refused_as_a_number_or_behind_a_name(site):
    results = fetch(site.url, site.named, allow=["network", "127.0.0.1", "localhost", "fetch_url"])
    assert all("a local address" in result for result in results)
    assert site.seen == []


def test_a_redirect_to_a_private_address_is_refused(site):
    [result] = fetch(f"{site.url}/?to={site.named}/hidden", allow=["private:127.0.0.1", "network"])
    assert "Refused: localhost" in result
    assert "/hidden" not in site.seen


def test_a_page_becomes_text_and_anything_else_a_plain_refusal(site):
    paths = ("/?to=/", "/picture", "/missing", "/loop", "/huge")
    urls = [*(site.named + path for path in paths), "file:///etc/hostname", "http://["]
    page, picture, missing, loop, huge, *bad = fetch(*urls, allow=["private:localhost"])
    assert page == f"From {site.named}/\n\n# Café\nMore <{site.named}/b>"
    assert ("not text" in picture, "404" in missing, "redirects more" in loop) == (True,) * 3
    assert "Cut at 3,000,000 bytes" in huge
    assert all("not an http(s) URL" in result for result in bad)


def test_a_failure_behind_a_proxy_says_that_it_was_not_used(site, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        monkeypatch.setattr(fetching, "getproxies", lambda: {"http": site.url})
        [result] = fetch(url, allow=["private:127.0.0.1"])
    assert "does not use this machine's proxy" in result


def test_each_host_needs_a_grant_after_a_redirect_too(site, loopback_counts_as_public):
    moved = f"{site.named}/?to={site.url}/hidden"
    allowed, refused = fetch(site.named, moved, allow=["localhost"])
    assert "Café" in allowed
    assert "needs the user's approval" in refused
    assert "/hidden" not in site.seen


def test_the_user_sees_the_whole_url_and_a_yes_covers_its_host(site, loopback_counts_as_public):
    calls = [call("fetch_url", url=f"{site.url}/{path}") for path in ("a?q=1", "b")]
    with ScriptedModel({"Dev": [*calls, "Done."], "Lead": ["Reported."]}) as scripted:
        run = RESEARCHER.start("Go.", model=scripted.model, plan=[task("a")], attended=True)
        [question] = until(lambda: run.questions)
        assert (f"{site.url}/a?q=1" in question.text, site.seen) == (True, [])
        run.answer(question.id, "Allow for this run")
        run.wait(30)
    assert site.seen == ["/a?q=1", "/b"]


def test_text_keeps_structure_and_code_and_drops_what_is_not_shown():
    html = "<style>a{}</style><ul><li>a &amp;\n b<li>c</ul><pre>if x:\n  y</pre><svg><a href=/x>"
    assert page_text(html, "http://localhost/") == "- a & b\n- c\n\nif x:\n  y"
