"""GitLab's REST API: issues and merge requests."""

from typing import Any
from urllib.parse import quote

from squadlab.connect.trackers.api import Api
from squadlab.connect.trackers.links import Link, Repo
from squadlab.values.ticket import Comment, PullRequest, Ticket


def _project(repo: Repo) -> str:
    return f"/projects/{quote(repo.path, safe='')}"


async def read(link: Link) -> Ticket:
    path = f"{_project(link.repo)}/issues/{link.key}"
    with Api(link.site, link.url) as api:
        issue, notes = await api.get(path), []
        if issue.get("user_notes_count") != 0:
            notes = await api.listing(f"{path}/notes", order_by="created_at", sort="asc")
        return Ticket(
            url=link.url,
            name=link.name,
            title=issue["title"],
            body=issue["description"] or "",
            open=issue["state"] == "opened",
            labels=issue["labels"],
            comments=tuple(
                Comment(author=note["author"]["username"], text=note["body"] or "")
                for note in notes
                # What an internal note says must not find its way into a merge request.
                if not (note["system"] or note.get("internal"))
            ),
        )


class PullRequests:
    def __init__(self, repo: Repo) -> None:
        self._api, self._project = Api(repo.site, repo.url), _project(repo)
        self._path = f"{self._project}/merge_requests"

    async def default_branch(self) -> str:
        with self._api as api:
            return str((await api.get(self._project))["default_branch"])

    async def of_branch(self, branch: str) -> PullRequest | None:
        """The newest, open or not. A fork may have a branch of the same name."""
        with self._api as api:
            found = await api.get(self._path, source_branch=branch)
            own = [one for one in found if one["source_project_id"] == one["target_project_id"]]
            return _pull_request(own[0]) if own else None

    async def create(
        self, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        fields = {"source_branch": branch, "target_branch": base, "description": body}
        title = f"Draft: {title}" if draft else title
        with self._api as api:
            return _pull_request(await api.send("POST", self._path, title=title, **fields))

    async def describe(self, number: int, body: str) -> None:
        with self._api as api:
            await api.send("PUT", f"{self._path}/{number}", description=body)


def _pull_request(found: Any) -> PullRequest:
    state = found["state"] if found["state"] in ("closed", "merged") else "open"
    return PullRequest(
        url=found["web_url"], number=found["iid"], state=state, body=found["description"] or ""
    )
