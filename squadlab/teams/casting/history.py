"""history.json: every cast so far, in the shapes that Squad and its SDK write."""

from collections.abc import Sequence
from typing import NamedTuple

from squadlab.teams.casting.naming import CastMember
from squadlab.teams.folders.state import VERSION, Json, mapping

_SNAPSHOTS, _USAGE = "assignment_cast_snapshots", "universe_usage_history"
_TIME_KEYS = ("created_at", "timestamp", "used_at", "first_used", "assigned_at")
_LINEUP_KEYS = ("members", "agents", "agent_map", "cast")


class Cast(NamedTuple):
    """One line-up. A member's role is empty where the file does not say."""

    id: str
    time: str
    universe: str
    members: tuple[CastMember, ...]


def casts_in(history: Json) -> list[Cast]:
    """Oldest first."""
    records = enumerate(_listed(history.get("records")), 1)
    found = {f"record-{n}": record for n, record in records} | mapping(history.get(_SNAPSHOTS))
    return [_cast(key, mapping(record)) for key, record in found.items()]


def with_cast(history: Json, members: Sequence[CastMember], universe: str, time: str) -> Json:
    snapshots = mapping(history.get(_SNAPSHOTS))
    number = len(snapshots) + 1
    while (key := f"cast-{number}") in snapshots:
        number += 1
    lineup = [member._asdict() for member in members]
    used = {"assignment_id": key, "universe": universe, "used_at": time}
    return history | {
        "version": VERSION,
        _USAGE: [*_listed(history.get(_USAGE)), used],
        _SNAPSHOTS: snapshots
        | {key: {"universe": universe, "created_at": time, "members": lineup}},
    }


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else list(mapping(value).values())


def _cast(key: str, record: Json) -> Cast:
    time = next((str(record[name]) for name in _TIME_KEYS if record.get(name)), "")
    lineup = next((record[name] for name in _LINEUP_KEYS if record.get(name)), None)
    members = tuple(member for member in map(member_of, _listed(lineup)) if member.name)
    return Cast(key, time, str(record.get("universe") or ""), members)


def member_of(entry: object) -> CastMember:
    fields = {"name": entry} if isinstance(entry, str) else mapping(entry)
    name = fields.get("persistent_name") or fields.get("name") or ""
    return CastMember(str(name).strip(), str(fields.get("role") or ""))
