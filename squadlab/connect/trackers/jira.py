"""Version 2 of Jira's REST API, which gives text and which Cloud and Data Center both have."""

from typing import Any

from squadlab.connect.trackers.api import PAGE, Api
from squadlab.connect.trackers.links import Link
from squadlab.values.ticket import Comment, Ticket


async def read(link: Link) -> Ticket:
    path = f"/issue/{link.key}"
    with Api(link.site, link.url) as api:
        fields = (await api.get(path, fields="summary,description,labels,resolution"))["fields"]
        comments: list[Any] = []
        for _ in api.pages():
            page = await api.get(f"{path}/comment", startAt=len(comments), maxResults=PAGE)
            comments += page["comments"]
            if not page["comments"] or len(comments) >= page["total"]:
                break
        return Ticket(
            url=link.url,
            name=link.name,
            title=fields["summary"],
            body=fields.get("description") or "",
            open=not fields.get("resolution"),
            labels=fields.get("labels") or (),
            comments=tuple(
                Comment(
                    author=(one.get("author") or {}).get("displayName", "unknown"),
                    text=one.get("body") or "",
                )
                for one in comments
                if not one.get("visibility")  # Restricted to a role or a group.
            ),
        )
