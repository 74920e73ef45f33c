"""routing.md: who does what, and the notes that the lead is given."""

import re
from collections.abc import Iterable

from squadlab.teams.folders.markdown import escaped, join_row, plain, tables
from squadlab.values.agent import Agent

ROUTING = "routing.md"
_OPENING = (
    "<routing>\nThe team's notes on who does what. Only your own members can take a task.\n\n"
)
_CLOSING = "\n</routing>"
_WHO = ("route to", "agent", "primary", "primary agent", "owner", "assign to", "member", "who")


def work_by_assignee(routing: str) -> list[tuple[str, str]]:
    """The routing tables' rows: to whom, and which work."""
    return [
        (plain(row.get(*_WHO)), plain(row.get(*work)))
        for table in tables(routing)
        if "label" not in table.columns
        if (work := [column for column in table.columns if column not in _WHO][:1])
        for row in table.rows
    ]


def job_of(name: str, title: str, scope: str, rows: list[tuple[str, str]]) -> str:
    mentioned = re.compile(rf"(?i)(?<![\w-]){re.escape(name)}(?![\w-])")
    work = dict.fromkeys(filter(None, [scope, *(w for who, w in rows if mentioned.search(who))]))
    return ": ".join(filter(None, [title, "; ".join(work)]))


def with_notes(charter: str, routing: str) -> str:
    notes = f"{_OPENING}{routing.strip()}{_CLOSING}" if routing.strip() else ""
    return f"{charter}\n\n{notes}".strip()


def without_notes(instructions: str) -> tuple[str, str]:
    """The charter and the routing notes that `with_notes` joined."""
    before, opened, rest = instructions.partition(_OPENING)
    notes, closed, after = rest.rpartition(_CLOSING)
    return ((before.rstrip() + after).strip(), notes) if opened and closed else (instructions, "")


def routing_table(members: Iterable[Agent]) -> str:
    rows = [join_row([escaped(agent.job), escaped(agent.name), "—"]) for agent in members]
    head = (
        "# Work Routing\n\n## Routing Table\n\n| Work Type | Route To | Examples |\n|---|---|---|"
    )
    return "\n".join([head, *rows, ""])
