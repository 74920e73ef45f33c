"""GitHub, GitLab, Linear and Jira. The clients load when a ticket is read."""

from importlib import import_module

from squadlab.connect.trackers.links import Link
from squadlab.values.ticket import Ticket


async def read_ticket(link: Link) -> Ticket:
    client = import_module(f"{__name__}.{link.site.tracker.lower()}")
    ticket: Ticket = await client.read(link)
    return ticket
