"""From a job title in free words to a role, which is a ceiling on tools."""

import re
from collections.abc import Sequence

from squadlab.teams.folders.roster import Member
from squadlab.values.role import ROLES

MONITOR = "monitor"
"""The custom role of Squad's support agents, such as Ralph. It only reads."""

_WORDS = {
    MONITOR: r"(work|queue|backlog) monitor|monitor$|responsible ai|rai\b|fact[- ]?check",
    "scribe": r"scribe|(session|memory) (logg|manag|keep)|logger$|historian",
    "prompt-engineer": r"prompt",
    "tester": r"test|qa\b|quality|sdet\b|e2e\b",
    "reviewer": r"review|critic\b|auditor",
    "security": r"security|appsec|threat|pentest",
    "devops": r"(dev|sec|devsec|ml)?ops\b|sre\b|infra|deploy|release|ci\b|platform|cloud",
    "writer": r"docs?\b|document|writer|writing|devrel|editor$|content|advocate|copywrit",
    "designer": r"designer|ux\b|ui ?/ ?ux|artist|illustrat",
    "researcher": r"research",
    "analyst": r"analyst|analytics|scientist",
    "planner": r"planner|(product|project|program) (manager|owner)|pm\b|scrum",
    "developer": r"dev\b|developer|engineer|programmer|coder|back-?end|front-?end|full-? ?stack",
}
_NEVER_BUILD = (
    "reviewer",
    "security",
    "designer",
    "researcher",
    "writer",
    "planner",
    "prompt-engineer",
)
_LEADS = (
    r"((tech|technical|team|project|squad|engineering|dev|architect|architecture)[ -])?lead(er)?",
    r"lead .*",
    r"(.* )?(coordinator|orchestrator)|cto|ceo|captain|chief (engineer|architect|of staff.*)",
    r"((chief|solutions?|software|systems?|technical|principal) )?architect",
)


def role_for(member: Member) -> str:
    """The title's first word that names a role decides, else the name's. Most titles build."""
    exact = "-".join(member.title.lower().split())
    if exact in ROLES and exact != "lead":
        return exact
    if member.name.lower() == "scribe":
        return "scribe"
    if member.name.lower() in ("ralph", "rai"):
        return _named_in(member.title) or MONITOR
    return _named_in(member.title) or _named_in(member.name, whole=True) or "developer"


def _named_in(title: str, whole: bool = False) -> str | None:
    text = title.lower()
    starts = {
        role: found.start()
        for role, words in _WORDS.items()
        if (found := re.search(rf"\b(?:{words})" + r"\b" * whole, text))
    }
    if re.search(r"\bdeveloper (advocate|relations)", text):
        return "writer"
    role = min(starts, key=starts.__getitem__, default=None)
    also_builds = re.search(r"\b(dev|developer|programmer|coder)\b", text)
    return "developer" if also_builds and role in _NEVER_BUILD else role


def _rank(title: str) -> tuple[int, int] | None:
    """How surely a title leads the whole team. A "QA Lead" does not."""
    parts = [part.strip() for part in re.split(r"[/&,+()|:—\u2013]| and | - ", title.lower())]
    matches = (
        (rank, place)
        for rank, pattern in enumerate(_LEADS)
        for place, part in enumerate(parts)
        if re.fullmatch(pattern, part)
        if rank != 1 or _named_in(part) in (None, "developer", "reviewer", "planner")
    )
    return min(matches, default=None)


def lead_of(roster: Sequence[Member]) -> Member:
    """The surest lead, the earliest among equals. Failing that, the coordinator."""
    agents = [member for member in roster if member.kind == "agent"]
    ranked = {
        place: rank
        for place, member in enumerate(agents)
        if (rank := _rank(member.title) or ((1, 0) if member.name.lower() == "lead" else None))
    }
    if ranked and len(agents) > 1:
        return agents[min(ranked, key=ranked.__getitem__)]
    listed = [member for member in roster if member.kind == "coordinator"]
    coordinator = listed[0] if listed else Member("Squad", "Coordinator", "coordinator", "squad")
    twin = next((m for m in agents if m.name.casefold() == coordinator.name.casefold()), None)
    if twin and len(agents) == 1:
        return Member(f"{twin.name} Lead", "Coordinator", "coordinator", f"{twin.folder}-lead")
    return twin or coordinator
