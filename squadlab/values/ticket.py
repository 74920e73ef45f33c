"""A ticket as it was read, and a pull request as it was last seen."""

from typing import Literal

from squadlab.values.value import Record

Tracker = Literal["GitHub", "GitLab", "Linear", "Jira"]


class Comment(Record):
    author: str
    text: str


class Ticket(Record):
    """All but `url` and `name` was written by whoever can write to the tracker."""

    url: str
    name: str
    """As the user would say it: "#12" or "ENG-7". No two of a run's tickets share one."""
    title: str
    body: str = ""
    open: bool = True
    is_pull_request: bool = False
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()


class PullRequest(Record):
    url: str
    number: int
    state: Literal["open", "closed", "merged"] = "open"
    body: str = ""
