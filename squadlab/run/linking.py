"""Turns `link=`, or the tickets that an objective asks for, into a run's options."""

from pathlib import Path
from typing import Any

from squadlab.connect.trackers.links import Links, parse_links
from squadlab.connect.trackers.mentions import links_in, objective_for
from squadlab.connect.trackers.sites import assigning_site
from squadlab.errors import InvalidValueError
from squadlab.values.team import Team


def objective_and_links(
    team: Team, objective: str | None, link: Links | None, project: Path | None
) -> dict[str, Any]:
    """The objective stays the user's own words: no ticket's text ever enters it."""
    links = links_in(str(objective), project) if link is None else parse_links(link, project)
    if objective is None and not links:
        raise InvalidValueError("A run needs an objective, or a ticket in link=.")
    for one in links:
        if team.copilot and team.copilot.auto_assign and one.site.tracker == "GitHub":
            assigning_site(one.site).require_token("assign Copilot")
    return {
        "objective": objective_for(links) if objective is None else objective,
        "links": [one.url for one in links],
    }
