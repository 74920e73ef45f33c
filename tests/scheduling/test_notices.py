import base64
import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller

import squadlab as sl
from squadlab.scheduling import store
from tests.scheduling.kit import HOSTILE, backdate, notebook


@pytest.fixture
def mail():
    """An address on a loopback SMTP server, and the messages that reach it."""
    inbox = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            inbox.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(Handler(), hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    yield f"mailto://127.0.0.1:{port}?from=lab@example.org&to=lead@example.org", inbox
    server.stop()


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            server.asked = self.path
            self.send_response_only(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/a-secret-path"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_mail_arrives_with_the_report_and_without_transcripts(fixers, project, mail):
    url, inbox = mail
    name = "Nächtlich\nBcc: other@example.org"
    job = sl.schedule(fixers, "daily", name=name, objective=HOSTILE, project=project, notify=url)
    execution = job.run_now()

    [message] = inbox
    assert message["subject"] == "Nächtlich Bcc: other@example.org: succeeded"
    assert (message["bcc"], job.history.notice.item()) == (None, "sent")
    assert message.get_body(["html"]) is None
    assert "is right now" in message.get_body(["plain"]).get_content()
    [attached] = message.iter_attachments()
    page = attached.get_payload(decode=True).decode()
    assert attached.get_filename() == "report.html"
    assert "<strong>sum</strong>" in page
    assert "only the transcript has" not in page
    assert "only the transcript has" in execution.report.read_text()


def test_a_webhook_is_tried_at_once_and_hears_of_a_failure(tmp_path, hook):
    job = sl.schedule(notebook(tmp_path / "a.ipynb"), "daily", notify=hook.url, try_notice=True)
    backdate(job, "2020-01-01T00:00Z", python=Path("/no/python")).run_now()

    trial, failure = hook.posts
    assert (trial["title"], failure["title"]) == ("a: a test of its notice", "a: failed")
    assert "Cannot start /no/python" in failure["message"]
    assert b"Failed" in base64.b64decode(failure["attachments"][0]["base64"])
    for file in store.folder(job.id).rglob("*.json"):
        assert "a-secret-path" not in file.read_text()


def test_a_webhook_keeps_its_query(tmp_path, hook):
    url = f"{hook.url}?api-version=1&sig=a%2Bb"
    sl.schedule(notebook(tmp_path / "a.ipynb"), "daily", notify=url, try_notice=True)

    assert hook.asked == "/a-secret-path?api-version=1&sig=a%2Bb"


def test_a_password_parameter_is_masked_everywhere_and_never_scheduled(tmp_path):
    path = notebook(tmp_path / "a.ipynb", "raise ValueError(password)", defaults="password = ''")
    given = {"password": "hunter-two"}
    with pytest.raises(sl.SquadlabError, match="password"):
        sl.schedule(path, "daily", parameters=given)
    execution = sl.run_notebook(path, given)

    assert "ValueError: [masked]" in execution.record.error
    for file in (execution.report, execution.log, execution.notebook):
        assert "hunter-two" not in file.read_text()


def test_a_step_that_is_longer_than_its_field_is_refused(tmp_path):
    with pytest.raises(sl.SquadlabError, match="step cannot be longer"):
        sl.schedule(notebook(tmp_path / "a.ipynb"), "*/90 * * * *")


def test_a_notice_that_is_not_delivered_is_said(tmp_path, hook):
    hook.status, path = 500, notebook(tmp_path / "a.ipynb")
    with pytest.raises(sl.SquadlabError, match=r"not delivered.*500"):
        sl.schedule(path, "daily", notify=hook.url, try_notice=True)
    assert sl.schedules().empty

    job = sl.schedule(path, "daily", notify=hook.url)
    backdate(job, "2020-01-01T00:00Z", python=Path("/no/python")).run_now()
    assert "not delivered" in job.history.notice.item()


@pytest.mark.parametrize("address", ["lead@example.org", "nosuch://user:hunter2@127.0.0.1"])
def test_a_wrong_address_is_refused_without_being_quoted(tmp_path, address):
    with pytest.raises(ValueError, match="Address 1 of notify=") as refusal:
        sl.schedule(notebook(tmp_path / "a.ipynb"), "daily", notify=address)
    assert address not in str(refusal.value)
