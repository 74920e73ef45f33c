"""The models that a folder asks for. A folder can name a model, but never an endpoint or a key."""

import re
from collections.abc import Callable
from typing import Any, get_args

from squadlab.teams.folders.markdown import plain, visible
from squadlab.values.model import PROVIDERS, Tier

Reachable = Callable[[str], bool]
TIERS = get_args(Tier)

# `local/` is left out: it would have this machine download whatever the folder names.
_PREFIXED = re.compile(rf"(?:{'|'.join(p for p in PROVIDERS if p != 'local')})/[\w.:/@-]+")
_VERSIONED = re.compile(
    r"(?:claude[ -])?(?:opus|sonnet|haiku)[ -]\d[\w.-]*|(?:gpt|gemini)[ -]?\d[\w.-]*"
    r"(?: (?:codex|mini|nano|pro|flash|max)\b)*|o\d[\w.-]*"
)
_TIER_WORDS = {
    "premium": r"premium|opus",
    "fast": r"fast|cheap|haiku|mini|nano|flash|lite|luna",
    "standard": r"standard|sonnet|claude|gpt|gemini|o\d",
}


def preference(charter: str, label: str) -> str:
    """What follows `Preferred:`, or another label, in a charter's Model section."""
    text = visible(charter)
    section = re.search(r"(?ims)^#+ \W*(?:preferred )?model\b[^\n]*\n(.*?)(?=^#{1,2} |\Z)", text)
    lines = [plain(line).lstrip("-+ ") for line in section[1].split("\n")] if section else []
    labelled = (re.match(rf"(?i)(?:{label})\s*:\s*(.+)", line) for line in lines)
    return next((found[1] for found in labelled if found), "")


def asked_for(charter: str) -> str:
    inline = re.search(r"(?im)^[-*+ ]*(?:preferred )?model\**:\** *(.+)", visible(charter))
    bare = re.search(r"(?im)^#+ model\s*\n[-*` ]*([\w./-]+)[*` ]*$", visible(charter))
    other = inline or bare
    return preference(charter, "preferred(?: model)?|default|model") or (other[1] if other else "")


def model_id(words: object) -> str | None:
    """`Claude Opus 4.7 (for reviews)` is `claude-opus-4.7`, and `auto` is none."""
    text = plain(words).strip("\"' ") if isinstance(words, str) else ""
    if found := _PREFIXED.match(text):
        return found[0]
    if found := _VERSIONED.match(text.lower()):
        name = found[0].rstrip(".-").replace(" ", "-")
        return f"claude-{name}" if name.startswith(("opus", "sonnet", "haiku")) else name
    first = re.match(r"(claude[ -])?[a-z]*", text.lower())
    return _tier(first[0]) if first else None


def _tier(name: str) -> str | None:
    return next((t for t, words in _TIER_WORDS.items() if re.search(rf"\b({words})\b", name)), None)


def usable(model: Any, reachable: Reachable | None) -> Any:
    """The id if the user can reach it, else its tier, else the default. So for each step too."""
    if isinstance(model, list):
        steps = [step for step in (usable(step, reachable) for step in model) if step]
        return steps if len(steps) > 1 else next(iter(steps), None)
    if model in TIERS or model in ("opus", "sonnet", "haiku"):
        return model if model in TIERS or (reachable and reachable(model)) else _tier(model)
    name = model_id(model)
    if name is None or name in TIERS or (reachable and reachable(name)):
        return name
    return _tier(name.lower())
