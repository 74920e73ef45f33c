"""The tickets that an objective asks for in so many words, as in "work on #12, #15 and #18"."""

import re
from contextlib import suppress
from pathlib import Path

from squadlab.connect.trackers.links import Link, parse_links
from squadlab.errors import InvalidValueError

_ONE = r"(?:(?:[\w.-]+(?:/[\w.-]+)+)?#\d+\b|https?://[^\s,]*[\w/])"
_VERB = r"(?:work on|fix|resolve|close|implement|address|tackle)"
_NOUN = r"(?:issues?|tickets?)"
_REQUEST = re.compile(
    rf"(?i)(?:^|\b{_VERB}\s+)(?:{_NOUN}\s+)?({_ONE}(?:(?:\s*,\s*|\s+)(?:and\s+)?{_ONE})*)"
)
_FILLER = re.compile(r"(?i)\b(please|at the same time|in parallel|at once)\b|\W")


def links_in(objective: str, project: Path | None) -> list[Link]:
    """A number or URL that names no ticket of a tracker that is set up stays a mere word."""
    links: dict[str, Link] = {}
    for request in _REQUEST.finditer(objective.strip()):
        with suppress(InvalidValueError):
            links |= {link.url: link for link in parse_links(request[1], project)}
    return list(links.values())


def objective_for(links: list[Link]) -> str:
    return f"Work on {', '.join(link.url for link in links)}"


def asks_for_more(objective: str) -> bool:
    """Whether it says anything besides which tickets to work on."""
    return bool(_FILLER.sub("", _REQUEST.sub("", objective.strip())))
