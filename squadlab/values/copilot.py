"""@copilot: GitHub's coding agent, which works on issues elsewhere and opens pull requests."""

import re
from collections.abc import Iterable
from typing import Literal

from squadlab.values.task import Names
from squadlab.values.ticket import Ticket
from squadlab.values.value import Value

LABEL = "squad:copilot"
Fit = Literal["good fit", "needs review", "not suitable"]


class Copilot(Value):
    """Its capability profile: words to look for in an issue's title, text and labels."""

    auto_assign: bool = False
    """Whether a run gives it the issues that fit."""
    good_fit: Names = (
        *("bug", "test coverage", "lint", "format", "dependency update", "small feature"),
        *("scaffolding", "doc fix", "documentation"),
    )
    needs_review: Names = ("medium feature", "refactoring", "api endpoint", "migration")
    not_suitable: Names = (
        *("architecture", "system design", "security", "auth", "encryption", "performance"),
    )

    def fit(self, ticket: Ticket) -> Fit:
        """The most cautious level that matches. The label is a maintainer's word, and decides."""
        if LABEL in ticket.labels:
            return "good fit"
        text = " ".join((ticket.title, ticket.body, *ticket.labels))
        if mentions(text, self.not_suitable, ending=""):
            return "not suitable"
        if mentions(text, self.needs_review):
            return "needs review"
        return "good fit" if mentions(text, self.good_fit) else "not suitable"


def mentions(text: str, phrases: Iterable[str], ending: str = r"(e?s)?(?!\w)") -> bool:
    spellings = (r"[\s-]+".join(map(re.escape, phrase.split())) for phrase in phrases)
    return any(one and re.search(rf"(?i)(?<!\w){one}{ending}", text) for one in spellings)
