"""Keys, proxies and certificates."""

import pickle
import ssl
import traceback

import pytest
import trustme

from squadlab import errors
from squadlab.providers.keys import secrets
from squadlab.providers.model import Model
from tests.providers.playback import SSE, Answer, Playback, rejection, stream

KEY = "sk-very-secret-0123456789"
GIVEN = {
    "argument": lambda url: {"base_url": url, "api_key": KEY},
    "variable": lambda url: {"base_url": url, "api_key_env": "MY_KEY"},
    "password": lambda url: {"base_url": url.replace("//", f"//me:{KEY}@")},
    "query": lambda url: {"base_url": f"{url}?key={KEY}"},
}
ECHOES = {
    "rejection": lambda seen: rejection(401, f"Bad: {seen.path} {seen.headers} {KEY}"),
    "at the cut": lambda seen: rejection(400, "x" * 590 + KEY),
    "in a stream": lambda seen: stream({"error": {"message": KEY}}),
    "unreadable": lambda seen: Answer([f"data: {KEY}\n\n".encode()], 200, SSE),
    "bad header": lambda seen: Answer([b"{}"], headers={f"bad {KEY}": KEY}),
}


@pytest.fixture(autouse=True)
def no_proxy_from_outside(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def everything_about(error):
    """The whole chain, also the links that a traceback hides."""
    if error is None:
        return ""
    shown = "".join(traceback.format_exception_only(error)) + repr(error) + repr(vars(error))
    return shown + everything_about(error.__cause__ or error.__context__)


@pytest.mark.parametrize("how", GIVEN)
@pytest.mark.parametrize("echo", ECHOES)
def test_a_key_that_the_server_echoes_is_in_no_error(server, monkeypatch, how, echo):
    monkeypatch.setenv("MY_KEY", KEY)
    model = Model("compatible/m", **GIVEN[how](server.play(ECHOES[echo]).url))
    with pytest.raises(errors.ProviderError) as caught:
        model.ask("Hi", retries=0)
    sent = server.seen[0].headers.get("authorization", KEY).split()[-1]
    assert KEY[:9] not in everything_about(caught.value)
    assert sent not in everything_about(caught.value)


@pytest.mark.parametrize("how", GIVEN)
def test_a_key_is_sent_and_known_as_a_secret_but_never_shown(server, monkeypatch, how):
    monkeypatch.setenv("MY_KEY", KEY)
    model = Model("compatible/m", **GIVEN[how](server.url))
    reply, (seen,) = model.ask("Hi"), server.seen
    assert KEY not in f"{model} {model!r} {model.model_dump()} {model.model_dump_json()} {reply}"
    assert KEY in secrets([model])
    assert any(secret in f"{seen.path} {seen.headers}" for secret in secrets([model]))


@pytest.mark.parametrize(
    "fields",
    [{"api_key_env": KEY}, {"base_url": f"me:{KEY}@host"}, {"api_key": f"{KEY}\nmore"}],
)
def test_a_misplaced_key_is_refused_without_being_repeated(server, fields):
    with pytest.raises(errors.InvalidValueError) as caught:
        server.model().replace(**fields).ask("Hi")
    assert KEY not in everything_about(caught.value)


def test_a_vendors_key_goes_to_a_base_url_only_when_it_is_named(server, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    monkeypatch.setenv("OPENROUTER_BASE_URL", server.url)
    server.model("openrouter/a/b").ask("Hi")
    server.model("openrouter/a/b", api_key_env="OPENROUTER_API_KEY").ask("Hi")
    Model("openrouter/a/b").ask("Hi")
    sent = [seen.headers.get("authorization") for seen in server.seen]
    assert sent == [None, f"Bearer {KEY}", f"Bearer {KEY}"]
    assert secrets([]) == {KEY}


def test_an_error_keeps_its_facts_across_processes(server):
    with pytest.raises(errors.AuthError) as caught:
        server.play(rejection(401, "Who?")).model().ask("Hi")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.status, copy.cost) == (str(caught.value), 401, 0)


def test_proxy_variables_are_honoured_even_when_set_late(server, monkeypatch):
    server.model().ask("Direct")
    with Playback() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.origin)
        server.model().ask("By proxy")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        server.model().ask("Direct")
    assert [seen.path for seen in proxy.seen] == [f"{server.url}/chat/completions"]
    assert len(server.seen) == 2


@pytest.fixture
def private_server(quick_retries, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Playback(tls) as playback:
        yield playback


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_private_ca_is_trusted_only_when_named(private_server, monkeypatch, tmp_path, variable):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    model = private_server.model(price=(1, 2))
    with pytest.raises(errors.UnreachableError, match="certificate"):
        model.ask("Hi", retries=0)
    monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
    assert model.ask("Hi").text == "Hello."


def test_a_proxy_that_refuses_to_tunnel_gets_no_key_and_shows_no_login(
    private_server, server, monkeypatch
):
    server.play(rejection(407, "Who?"))
    monkeypatch.setenv("HTTPS_PROXY", server.origin.replace("//", "//me:proxy-password@"))
    with pytest.raises(errors.UnreachableError, match="407") as caught:
        private_server.model(api_key=KEY, price=(1, 2)).ask("Hi", retries=0)
    assert server.seen[0].path == private_server.origin.removeprefix("https://")
    assert KEY not in f"{server.seen} {everything_about(caught.value)}"
    assert "proxy-password" not in everything_about(caught.value)


def test_a_missing_ca_file_is_named(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(errors.InvalidValueError, match="SSL_CERT_FILE"):
        server.model().ask("Hi")
