"""The characters that agents are named after. Their order and roles decide every cast."""

import re
from typing import NamedTuple


class Character(NamedTuple):
    name: str
    roles: tuple[str, ...]
    """The roles it prefers, best first."""
    personality: str
    backstory: str


class Universe(NamedTuple):
    id: str
    label: str
    characters: tuple[Character, ...]


_USUAL_SUSPECTS = (
    Character(
        "Keyser",
        ("lead",),
        "Says little, and has the last step worked out before asking for the first.",
        "Ran several large projects so calmly that few people knew who was running them.",
    ),
    Character(
        "McManus",
        ("developer",),
        "Blunt and quick. Would rather show a working version than discuss one.",
        "Learned the trade on deadlines that everyone else had turned down.",
    ),
    Character(
        "Fenster",
        ("tester",),
        "Thinks sideways, and tries the input that nobody expected.",
        "Was ignored as a mumbler until the third outage that he had predicted.",
    ),
    Character(
        "Verbal",
        ("prompt-engineer", "scribe"),
        "Picks each word for its effect, and can make a tangle easy to follow.",
        "Can piece a whole account together from the scraps pinned to an office wall.",
    ),
    Character(
        "Hockney",
        ("security", "reviewer"),
        "Assumes that every door is unlocked until he has tried the handle.",
        "Took things apart in a garage for years, and remembers how each one gave way.",
    ),
    Character(
        "Redfoot",
        ("devops",),
        "Practical. Gets a thing delivered with whatever is at hand.",
        "A go-between who knows every route from a laptop to production.",
    ),
    Character(
        "Edie",
        ("reviewer", "tester"),
        "Patient and exact. Reads to the last line, and asks for evidence.",
        "Came from the law, where one overlooked clause loses the case.",
    ),
    Character(
        "Kobayashi",
        ("designer", "prompt-engineer"),
        "Courteous and spare. Leaves no room for a misunderstanding.",
        "Spent a career presenting difficult terms so that anyone could act on them.",
    ),
)
_OCEANS_ELEVEN = (
    Character(
        "Danny",
        ("lead",),
        "Relaxed and sure. Gives each person the part that suits them.",
        "Once had years with nothing to do but plan, and kept the habit.",
    ),
    Character(
        "Rusty",
        ("developer", "reviewer"),
        "Unhurried. Notices the practical detail that a grand plan skips.",
        "Has always been the one who turns a friend's idea into a timetable.",
    ),
    Character(
        "Linus",
        ("developer",),
        "Keen, with a light touch. Changes only what must change.",
        "Grew up among experts, and means to earn a name of his own.",
    ),
    Character(
        "Basher",
        ("devops", "developer"),
        "Cheerful about big changes, because he has rehearsed them.",
        "Has switched off a whole city, and brought it back on schedule.",
    ),
    Character(
        "Livingston",
        ("devops", "tester"),
        "A useful worrier. Believes the logs before he believes anyone.",
        "Watched monitors from a van for long enough to sense a fault coming.",
    ),
    Character(
        "Saul",
        ("prompt-engineer", "scribe"),
        "Dry and seasoned. Finds the voice that each audience will trust.",
        "Left retirement for one more part, and still writes everything down.",
    ),
    Character(
        "Yen",
        ("security", "tester"),
        "Brief and precise. Finds the gap that was thought too small to matter.",
        "An acrobat who now gets into locked boxes to show that it can be done.",
    ),
    Character(
        "Virgil",
        ("developer", "reviewer"),
        "Enjoys an argument, and settles it with a prototype.",
        "Builds small remote-controlled machines, mostly to prove his brother wrong.",
    ),
    Character(
        "Turk",
        ("developer", "designer"),
        "Competitive and hands-on. Cares how a thing feels to drive.",
        "A mechanic who can make any vehicle look as if it belongs there.",
    ),
    Character(
        "Reuben",
        ("lead", "reviewer"),
        "Warm and frank. Asks first what it costs and how it can fail.",
        "Has paid for enough ventures to recite how each earlier attempt ended.",
    ),
)

UNIVERSES = (
    Universe("usual-suspects", "The Usual Suspects", _USUAL_SUSPECTS),
    Universe("oceans-eleven", "Ocean's Eleven", _OCEANS_ELEVEN),
)
CUSTOM = "custom"


def spelling(name: str) -> str:
    """What a universe's id and its label have in common."""
    return re.sub(r"^the\b|[\W_]", "", name.strip().casefold())


def find_universe(name: str) -> Universe | None:
    return next((known for known in UNIVERSES if spelling(known.id) == spelling(name)), None)


def character(name: str) -> Character | None:
    """The character behind a name, a rotated one such as `Keyser 2` included."""
    plain = re.sub(r" \d+$", "", name).casefold()
    everyone = (found for universe in UNIVERSES for found in universe.characters)
    return next((found for found in everyone if found.name.casefold() == plain), None)
