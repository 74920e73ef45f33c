"""@copilot's share of a run: the issues that fit it, each followed to its pull request."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from squadlab.background import alongside, finish
from squadlab.connect.trackers.links import parse_link
from squadlab.connect.trackers.mentions import asks_for_more
from squadlab.errors import TrackerError
from squadlab.journal.events import Delegated, Noted, RunEnded
from squadlab.journal.log import Journal
from squadlab.journal.state import LEAD, RunState
from squadlab.values.copilot import Fit
from squadlab.values.ticket import Ticket

POLL_SECONDS = 10.0
PATIENCE = 600.0
"""Copilot opens a draft when it begins, so this is the wait for a start, not for the work."""


async def alongside_copilot(journal: Journal, lead: Callable[[], Awaitable[RunEnded]]) -> RunEnded:
    """Give Copilot its issues, have `lead` see to the rest, and report on both."""
    state = journal.state
    for ticket, fit in _fitting(state):
        await finish(_delegate(journal, ticket, fit))
    if not state.delegated:
        return await lead()
    async with alongside(_follow(journal)) as following:
        ending = RunEnded(status="ready", ended_by="lead")
        if state.own_tickets or asks_for_more(state.options.objective):
            ending = await lead()
        journal.progress = ("Waiting for Copilot to open its pull request", None)
        await following
    report = "\n\n".join(filter(None, [ending.report, *map(_account, state.delegated.values())]))
    return ending.model_copy(update={"report": report})


def _fitting(state: RunState) -> list[tuple[Ticket, Fit]]:
    copilot = state.team.copilot
    planned = state.options.plan or state.revises or LEAD in state.conversations
    # A run that leaves no trace, such as a study's trial, must not act on GitHub either.
    if not (copilot and copilot.auto_assign and state.options.remember) or planned:
        return []
    issues = [one for one in state.own_tickets if one.open and not one.is_pull_request]
    fits = [
        (one, copilot.fit(one)) for one in issues if parse_link(one.url).site.tracker == "GitHub"
    ]
    return [(ticket, fit) for ticket, fit in fits if fit != "not suitable"]


async def _delegate(journal: Journal, ticket: Ticket, fit: Fit) -> None:
    """The comment comes second, so that it never announces an assignment that failed."""
    from squadlab.connect.copilot import assigning

    link, is_new = parse_link(ticket.url), not assigning.includes_copilot(ticket.assignees)
    if is_new:
        await assigning.assign(link)
    journal.append(Delegated(ticket=ticket.url, fit=fit))
    try:
        if is_new:
            await assigning.announce(link, fit)
    except TrackerError as error:
        journal.append(Noted(text=f"The routing comment was not posted: {error}", warning=True))


async def _follow(journal: Journal) -> None:
    deadline = time.monotonic() + PATIENCE
    while waiting := [one for one in journal.state.delegated.values() if not one.pull_request]:
        troubles = [trouble for one in waiting if (trouble := await _look(journal, one))]
        if troubles and time.monotonic() >= deadline:
            for trouble in troubles:
                journal.append(Noted(text=trouble, warning=True))
            return
        await asyncio.sleep(POLL_SECONDS * bool(troubles))


async def _look(journal: Journal, delegated: Delegated) -> str | None:
    """Why there is no pull request to record yet."""
    from squadlab.connect.copilot import assigning

    try:
        url = await assigning.pull_request_for(parse_link(delegated.ticket))
    except TrackerError as error:
        return f"Copilot's pull request could not be looked up: {error}"
    if not url:
        return f"Copilot has opened no pull request for {delegated.ticket} yet. Look there later."
    journal.append(Delegated(ticket=delegated.ticket, fit=delegated.fit, pull_request=url))
    return None


def _account(delegated: Delegated) -> str:
    where = f"Its pull request: {delegated.pull_request or 'none yet'}"
    return f"@copilot has {delegated.ticket} ({delegated.fit}). {where}"
