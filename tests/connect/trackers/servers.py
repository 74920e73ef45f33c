"""Loopback trackers, written from the vendors' descriptions of their APIs."""

import base64
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

TOKEN = "token-of-the-tests"


class Server:
    """`routes` maps "METHOD pattern" to a method's name. `faults` are answered first, once each."""

    routes: dict
    authorization = f"Bearer {TOKEN}"
    unauthorized = (401, {"message": "Bad credentials"})
    not_found = (404, {"message": "Not Found"})

    def __init__(self):
        self.requests, self.faults, self.issues, self.pulls = [], [], {}, []
        self.public = False
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.tracker = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def fail(self, status, body, headers=None, on="", times=1):
        self.faults += [(on, (status, body, headers or {}))] * times

    def add(self, key, title="Fix add", body="It subtracts.", comments=(), **more):
        self.issues[str(key)] = SimpleNamespace(
            title=title, body=body, comments=list(comments), more=more
        )

    @property
    def writes(self):
        return [r.line for r in self.requests if r.method != "GET" and "graphql" not in r.line]

    def answer(self, request):
        self.requests.append(request)
        for fault in self.faults:
            if fault[0] in request.line:
                self.faults.remove(fault)
                return fault[1]
        given = request.headers.get("authorization")
        if given != self.authorization and (given or not self.public):
            return self.unauthorized if given else self.not_found
        for pattern, name in self.routes.items():
            if found := re.fullmatch(pattern, request.line):
                if any(key not in self.issues for key in found.groupdict().values()):
                    break
                return getattr(self, name)(request, *found.groups())
        return self.not_found

    def page(self, request, items):
        size, page = min(int(request.query["per_page"]), 100), int(request.query["page"])
        following = f'<{self.url}{request.path}?page={page + 1}>; rel="next"'
        headers = {"link": following} if len(items) > page * size else {}
        return 200, items[(page - 1) * size : page * size], headers


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, size = urlsplit(self.path), int(self.headers.get("content-length", 0))
        request = SimpleNamespace(
            method=self.command,
            path=url.path,
            line=f"{self.command} {url.path}",
            query=dict(parse_qsl(url.query)),
            headers=self.headers,
            body=json.loads(self.rfile.read(size) or "null"),
        )
        status, body, *headers = self.server.tracker.answer(request)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-length": len(content), **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = respond

    def log_message(self, *_):
        pass


class GitHub(Server):
    """As GitHub Enterprise Server lays it out, with one repository: acme/shop."""

    _repo = "/api/v3/repos/acme/shop"
    _issue = rf"{_repo}/issues/(?P<key>\d+)"
    routes = {  # noqa: RUF012
        f"GET {_repo}": "repository",
        f"GET {_issue}": "issue",
        f"GET {_issue}/comments": "comments",
        f"POST {_issue}/comments": "comment",
        f"POST {_issue}/assignees": "assign",
        f"GET {_issue}/timeline": "timeline",
        f"GET {_repo}/pulls": "find_pulls",
        f"POST {_repo}/pulls": "create_pull",
        rf"PATCH {_repo}/pulls/(\d+)": "edit_pull",
        f"GET {_repo}/actions/permissions": "permissions",
        f"GET {_repo}/(?:actions/secrets|labels)/(.+)": "setting",
        "POST /api/graphql": "actors",
    }
    has_copilot, copilot_starts, settings = True, True, ()

    def link(self, key):
        return f"{self.url}/acme/shop/issues/{key}"

    def repository(self, _):
        return 200, {"default_branch": "main"}

    def issue(self, _, key):
        one = self.issues[key]
        fields = {"title": one.title, "body": one.body, "comments": len(one.comments)}
        return 200, {"state": "open", "labels": [], "assignees": []} | fields | one.more

    def comments(self, request, key):
        return self.page(request, [{"user": None, "body": c} for c in self.issues[key].comments])

    def comment(self, request, key):
        self.issues[key].comments.append(request.body["body"])
        return 201, {"body": request.body["body"]}

    def assign(self, request, key):
        if self.has_copilot and request.body["assignees"] == ["copilot-swe-agent[bot]"]:
            self.issues[key].more["assignees"] = [{"login": "Copilot"}]
        return 201, self.issue(request, key)[1]

    def timeline(self, request, key):
        def mention(user, number):
            url = f"{self.url}/acme/shop/pull/{number}"
            source = {"user": {"login": user}, "state": "open", "html_url": url, "pull_request": {}}
            return {"event": "cross-referenced", "source": {"type": "issue", "issue": source}}

        asked_before = sum(r.line == request.line for r in self.requests) > 1
        own = [mention("Copilot", int(key) + 100)] * (self.copilot_starts and asked_before)
        return self.page(request, [{"event": "assigned"}, *own, mention("someone", 1)])

    def find_pulls(self, request):
        found = [p for p in self.pulls if f"acme:{p['head']}" == request.query["head"]]
        wanted = request.query.get("state", "open")
        return 200, [p for p in reversed(found) if wanted in ("all", p["state"])]

    def create_pull(self, request):
        if any((p["head"], p["state"]) == (request.body["head"], "open") for p in self.pulls):
            errors = [{"code": "custom", "message": "A pull request already exists."}]
            return 422, {"message": "Validation Failed", "errors": errors}
        number = len(self.pulls) + 1
        own = {"number": number, "html_url": f"{self.url}/acme/shop/pull/{number}"}
        self.pulls.append(request.body | own | {"state": "open", "merged_at": None})
        return 201, self.pulls[-1]

    def edit_pull(self, request, number):
        self.pulls[int(number) - 1] |= request.body
        return 200, self.pulls[int(number) - 1]

    def permissions(self, _):
        return 200, {"enabled": "actions" in self.settings}

    def setting(self, _, name):
        return (200, {"name": name}) if name in self.settings else self.not_found

    def actors(self, _):
        nodes = [{"login": "someone"}, *[{"login": "copilot-swe-agent"}] * self.has_copilot]
        return 200, {"data": {"repository": {"suggestedActors": {"nodes": nodes}}}}


class GitLab(Server):
    _project = "/api/v4/projects/acme%2Fweb%2Fshop"
    routes = {  # noqa: RUF012
        f"GET {_project}": "project",
        rf"GET {_project}/issues/(?P<key>\d+)": "issue",
        rf"GET {_project}/issues/(?P<key>\d+)/notes": "notes",
        f"GET {_project}/merge_requests": "find_pulls",
        f"POST {_project}/merge_requests": "create_pull",
        rf"PUT {_project}/merge_requests/(\d+)": "edit_pull",
    }
    unauthorized = (401, {"message": "401 Unauthorized"})
    not_found = (404, {"message": "404 Not found"})
    project, edit_pull = GitHub.repository, GitHub.edit_pull

    def link(self, key):
        return f"{self.url}/acme/web/shop/-/issues/{key}"

    def issue(self, _, key):
        one = self.issues[key]
        fields = {"title": one.title, "description": one.body, "state": "opened", "labels": []}
        return 200, fields | {"user_notes_count": len(one.comments)}

    def notes(self, request, key):
        note = {"author": {"username": "someone"}, "system": False, "internal": False}
        notes = [note | {"body": text} for text in self.issues[key].comments]
        notes += [note | {"body": "hidden", flag: True} for flag in ("system", "internal")]
        return self.page(request, notes if request.query.get("sort") == "asc" else notes[::-1])

    def find_pulls(self, request):
        branch = request.query["source_branch"]
        return 200, [pull for pull in reversed(self.pulls) if pull["source_branch"] == branch]

    def create_pull(self, request):
        number = len(self.pulls) + 1
        own = {"iid": number, "web_url": f"{self.url}/acme/web/shop/-/merge_requests/{number}"}
        projects = {"source_project_id": 1, "target_project_id": 1}
        self.pulls.append(request.body | own | projects | {"state": "opened"})
        return 201, self.pulls[-1]


class Linear(Server):
    routes = {"POST /graphql": "issue"}  # noqa: RUF012
    authorization = TOKEN
    unauthorized = (401, {"errors": [{"message": "Authentication required, not authenticated"}]})

    def link(self, key):
        return f"https://linear.app/acme/issue/{key}/a-slug"

    def issue(self, request):
        key, start = request.body["variables"]["id"], int(request.body["variables"]["after"] or 0)
        if not (one := self.issues.get(key)):
            return 200, {"data": None, "errors": [{"message": "Entity not found: Issue"}]}
        dated = enumerate(one.comments)
        nodes = [{"body": text, "user": None, "createdAt": f"{n:04}"} for n, text in dated][::-1]
        more = {"hasNextPage": len(nodes) > start + 100, "endCursor": str(start + 100)}
        issue = {"url": self.link(key), "title": one.title, "description": one.body}
        issue |= {"state": {"type": "started"}, "labels": {"nodes": []}}
        issue["comments"] = {"nodes": nodes[start : start + 100], "pageInfo": more}
        return 200, {"data": {"issue": issue}}


class Jira(Server):
    _issue = r"/jira/rest/api/2/issue/(?P<key>[^/]+)"
    routes = {f"GET {_issue}": "issue", f"GET {_issue}/comment": "comments"}  # noqa: RUF012
    authorization = f"Basic {base64.b64encode(f'me@example.org:{TOKEN}'.encode()).decode()}"
    unauthorized = (401, b"Client must be authenticated to access this resource.")
    not_found = (404, {"errorMessages": ["Issue does not exist"], "errors": {}})

    def link(self, key):
        return f"{self.url}/jira/browse/{key}"

    def issue(self, _, key):
        one = self.issues[key]
        return 200, {"fields": {"summary": one.title, "description": one.body, "resolution": None}}

    def comments(self, request, key):
        start, comments = int(request.query["startAt"]), self.issues[key].comments
        every = [{"author": {"displayName": "someone"}, "body": text} for text in comments]
        every.append({"body": "hidden", "visibility": {"type": "role", "value": "Administrators"}})
        # A server may give fewer than it was asked for.
        return 200, {"startAt": start, "total": len(every), "comments": every[start : start + 50]}
