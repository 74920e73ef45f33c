"""GitHub's REST API: issues and pull requests."""

from typing import Any

from squadlab.connect.trackers.api import Api
from squadlab.connect.trackers.links import Link, Repo
from squadlab.values.ticket import Comment, PullRequest, Ticket


def issue_path(link: Link) -> str:
    return f"/repos/{link.place}/issues/{link.key}"


def login(user: Any) -> str:
    """A deleted account is null."""
    return str(user["login"]) if user else "unknown"


async def read(link: Link) -> Ticket:
    with Api(link.site, link.url) as api:
        issue = await api.get(issue_path(link))
        comments = await api.listing(f"{issue_path(link)}/comments") if issue["comments"] else []
        return Ticket(
            url=link.url,
            name=link.name,
            title=issue["title"],
            body=issue.get("body") or "",
            open=issue["state"] == "open",
            is_pull_request="pull_request" in issue,
            labels=tuple(one if isinstance(one, str) else one["name"] for one in issue["labels"]),
            assignees=tuple(map(login, issue.get("assignees") or ())),
            comments=tuple(
                Comment(author=login(one["user"]), text=one.get("body") or "")
                for one in comments
                if not one.get("minimized")
            ),
        )


class PullRequests:
    def __init__(self, repo: Repo) -> None:
        self._api, self._path = Api(repo.site, repo.url), f"/repos/{repo.path}"
        self._owner = repo.path.partition("/")[0]

    async def default_branch(self) -> str:
        with self._api as api:
            return str((await api.get(self._path))["default_branch"])

    async def of_branch(self, branch: str) -> PullRequest | None:
        """The newest, open or not."""
        with self._api as api:
            found = await api.get(
                f"{self._path}/pulls", head=f"{self._owner}:{branch}", state="all"
            )
            return _pull_request(found[0]) if found else None

    async def create(
        self, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        with self._api as api:
            return _pull_request(await api.send("POST", f"{self._path}/pulls", **fields))

    async def describe(self, number: int, body: str) -> None:
        with self._api as api:
            await api.send("PATCH", f"{self._path}/pulls/{number}", body=body)


def _pull_request(found: Any) -> PullRequest:
    state = "merged" if found.get("merged_at") else found["state"]
    return PullRequest(
        url=found["html_url"], number=found["number"], state=state, body=found["body"] or ""
    )
