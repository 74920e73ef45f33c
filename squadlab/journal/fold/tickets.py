"""The steps for tickets and pull requests."""

from squadlab.journal import events as e
from squadlab.journal.state import RunState


def _ticket_read(state: RunState, event: e.TicketRead) -> None:
    state.tickets[event.ticket.url] = event.ticket


def _delegated(state: RunState, event: e.Delegated) -> None:
    state.delegated[event.ticket] = event


def _shipped(state: RunState, event: e.Shipped) -> None:
    state.shipped = event


STEPS = (_ticket_read, _delegated, _shipped)
