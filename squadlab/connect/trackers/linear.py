"""Linear's GraphQL API."""

from squadlab.connect.trackers.api import Api
from squadlab.connect.trackers.links import Link
from squadlab.errors import TrackerError
from squadlab.values.ticket import Comment, Ticket

_ISSUE = """query($id: String!, $after: String) {
  issue(id: $id) {
    url title description state { type } labels { nodes { name } }
    comments(first: 100, after: $after) {
      nodes { body createdAt user { name } }
      pageInfo { hasNextPage endCursor }
    }
  }
}"""


async def read(link: Link) -> Ticket:
    with Api(link.site, link.url) as api:
        comments, cursor = [], None
        for _ in api.pages():
            issue = (await api.graphql(_ISSUE, id=link.key, after=cursor))["issue"]
            _require_workspace(link, issue["url"])
            comments += issue["comments"]["nodes"]
            page = issue["comments"]["pageInfo"]
            if not page["hasNextPage"]:
                break
            cursor = page["endCursor"]
        return Ticket(
            url=link.url,
            name=link.name,
            title=issue["title"],
            body=issue["description"] or "",
            open=issue["state"]["type"] not in ("completed", "canceled"),
            labels=tuple(label["name"] for label in issue["labels"]["nodes"]),
            comments=tuple(
                Comment(author=(one["user"] or {}).get("name", "unknown"), text=one["body"] or "")
                for one in sorted(comments, key=lambda one: one["createdAt"])
            ),
        )


def _require_workspace(link: Link, found: str) -> None:
    """The key picks the workspace, and another one may well have a ticket of the same name."""
    workspace = found.split("/")[3]
    if link.place and link.place.casefold() != workspace.casefold():
        raise TrackerError(
            f"{link.url} is in the workspace {link.place}, but LINEAR_API_KEY is for {workspace}."
        )
