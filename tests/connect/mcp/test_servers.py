import socket
import sys
import threading

import httpx
import pytest
import uvicorn

import squadlab as sl
from squadlab import background
from squadlab.connect.mcp.client import Connection
from squadlab.connect.mcp.serving import _guarded, serving
from squadlab.errors import McpError
from squadlab.testing import call
from tests.connect.agents.stage import is_alive
from tests.connect.mcp import library
from tests.squads import play, squad, until, use_tools

COMMAND = [sys.executable, library.__file__]


def having(**fields):
    return squad(dev={"mcp": [sl.McpServer("books", **fields)]})


def failure_of(team):
    with pytest.raises(McpError) as caught:
        play([], team)
    return str(caught.value)


@pytest.fixture(scope="module")
def url():
    app = _guarded(library.server.streamable_http_app(), "right-token")
    web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=web.run, args=([listener],))
        thread.start()
        until(lambda: web.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        web.should_exit = True
        thread.join()


def test_a_started_server_gives_tools_outlives_a_crash_and_ends_with_the_run(project, monkeypatch):
    monkeypatch.setenv("BOOKS_KEY", "a-secret-value")
    monkeypatch.setenv("OTHER", "not-its-business")
    _, (before, found, lost, bad, own, other, crashed, after) = use_tools(
        project,
        call("books__processes"),
        call("books__shelf", title="Emma"),
        call("books__shelf", title="lost"),
        call("books__shelf"),
        call("books__variable", name="BOOKS_KEY"),
        call("books__variable", name="OTHER"),
        call("books__crash"),
        call("books__processes"),
        team=having(command=COMMAND, env=["BOOKS_KEY"]),
        allow=["mcp:books"],
    )
    assert (found, own, other) == ("Emma is on shelf 7.", "[key hidden]", "unset")
    assert "No such book" in lost and "title" in bad
    assert "The MCP server books failed" in crashed
    assert not [pid for pid in f"{before} {after}".split() if is_alive(int(pid))]


def test_only_its_agent_has_the_tools_and_each_needs_approval(project, url, monkeypatch):
    monkeypatch.setenv("BOOKS_TOKEN", "right-token")
    team = having(url=url, token_env="BOOKS_TOKEN", tools=["shelf", "variable", "cover.image"])

    def dev(turn):
        cover = turn.tools[-1]
        calls = [call("books__shelf", title="Emma"), call("books__variable", name="X"), call(cover)]
        return "Done." if turn.step else calls

    script = {"Lead": [call("hand_off", agent="Dev", text="Look."), "Reported."], "Dev": dev}
    allow = ["mcp:books/shelf", "mcp:books/cover.image", "network"]
    run, requests = play(script, team, project, allow=allow)

    served = {r.agent: [name for name in r.tools if "__" in name] for r in requests}
    assert served["Lead"] == [] and len(served["Dev"]) == 3 and "." not in served["Dev"][2]
    found, refused, cover = (use.result for use in run.journal.state.tool_uses[1:])
    assert found.text == "Emma is on shelf 7."
    assert "needs the user's approval" in refused.text
    assert cover.images[0].media_type == "image/png"


def test_a_server_that_cannot_serve_is_named_before_any_model_call(url, monkeypatch):
    assert "no program nowhere-server" in failure_of(having(command=["nowhere-server"]))
    assert "not set: BOOKS_TOKEN" in failure_of(having(url=url, token_env="BOOKS_TOKEN"))
    assert "HTTP 403. Name its token" in failure_of(having(url=url))
    assert "no licence" in failure_of(having(command=["sh", "-c", "echo no licence >&2"]))
    assert "timeout=0.3" in failure_of(having(command=["sh", "-c", "cat >/dev/null"], timeout=0.3))
    monkeypatch.setenv("BOOKS_TOKEN", "right-token")
    unknown = having(url=url, token_env="BOOKS_TOKEN", tools=["shelve"])
    assert "no tool shelve. It has: shelf" in failure_of(unknown)


def test_a_call_that_hangs_fails_alone():
    async def talk():
        connection = Connection(sl.McpServer("books", command=COMMAND))
        try:
            await connection.tools()
            patient, connection.server = connection.server, connection.server.replace(timeout=0.2)
            with pytest.raises(McpError, match="did not answer within"):
                await connection.call("hang", {})
            connection.server = patient
            return await connection.call("shelf", {"title": "Emma"})
        finally:
            await connection.close()

    assert background.block_on(talk()).content[0].text == "Emma is on shelf 7."


def test_our_own_tools_are_closed_to_whoever_lacks_the_token():
    async def knock():
        async with serving([], None) as address, httpx.AsyncClient(trust_env=False) as http:
            return await http.post(address.url, json={}, headers={"Authorization": "Bearer no"})

    assert background.block_on(knock()).status_code == 403


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({}, "either command"),
        ({"url": "https://example.org/mcp?key=abc"}, "Use token_env="),
        ({"url": "file:///etc/passwd"}, "expected a URL"),
        ({"command": ["a"], "env": ["KEY=abc"]}, "not its value"),
    ],
)
def test_a_mistake_in_the_server_is_explained(fields, told):
    with pytest.raises(sl.SquadlabError, match=told):
        sl.McpServer("books", **fields)
