"""When a schedule is due: words or a cron expression, in a named time zone."""

import difflib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from squadlab.errors import InvalidValueError
from squadlab.values.value import Record

FORMS = (
    '"hourly", "daily 02:30", "weekdays 07:00", "weekly mon 09:00", '
    'or a cron expression of five fields, such as "30 2 * * *"'
)
_DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_HOURLY = re.compile(r"@?hourly(?: (?:at )?:(\d\d))?")
_DAILY = re.compile(
    r"@?(daily|weekdays|weekly(?: (?:on )?([a-z]{3,}))?)(?: (?:at )?(\d\d?):(\d\d))?"
)
_NAMED = {"@midnight": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


class Timing(Record):
    cron: str
    timezone: str

    @property
    def when(self) -> str:
        return CronSim(self.cron, datetime.now(UTC)).explain()

    @property
    def words(self) -> str:
        """Such as "At 07:00 on Monday through Friday (Europe/Berlin)"."""
        return f"{self.when} ({self.timezone})"

    def next_times(self, count: int = 3, after: datetime | None = None) -> list[datetime]:
        """In the zone. A time that the clocks skip comes at the end of the gap."""
        if after is not None and after.utcoffset() is None:
            raise InvalidValueError(f"after={after} has no time zone. Give it a tzinfo.")
        return list(islice(self.times((after or datetime.now(UTC)).timestamp()), max(count, 0)))

    def next_in_words(self, count: int = 3, after: datetime | None = None) -> list[str]:
        return [self.spoken(time.timestamp()) for time in self.next_times(count, after)]

    def spoken(self, instant: float) -> str:
        """Such as "Monday 4 January 2027, 07:00 CET"."""
        local = datetime.fromtimestamp(instant, ZoneInfo(self.timezone))
        return f"{local:%A} {local.day} {local:%B %Y, %H:%M %Z}"

    def times(self, after: float) -> Iterator[datetime]:
        zone = ZoneInfo(self.timezone)
        for time in CronSim(self.cron, datetime.fromtimestamp(after, zone)):
            # From inside a repeated hour, cronsim offers that hour's first pass again.
            if time.timestamp() > after:
                after = time.timestamp()
                yield datetime.fromtimestamp(after, zone)


def timing(when: str, timezone: str | ZoneInfo | None = None) -> Timing:
    """Check a schedule's times, and store nothing. Without a zone, this machine's is named."""
    cron = _cron(" ".join(str(when).lower().split()))
    try:
        if len(cron.split()) != 5:
            raise CronSimError("It is not one of the known forms")
        steps = zip(cron.split(), (60, 24, 31, 12, 7), strict=True)
        if any(int(n) > most for field, most in steps for n in re.findall(r"/(\d{1,9})", field)):
            raise CronSimError("A step cannot be longer than its field's range")
        next(CronSim(cron, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        reason = str(error) or "That time never comes"
        raise InvalidValueError(f"{when!r} is not a schedule. {reason}. Use {FORMS}.") from None
    return Timing(cron=cron, timezone=_zone(timezone))


def _cron(when: str) -> str:
    if when in _NAMED:
        return _NAMED[when]
    if found := _HOURLY.fullmatch(when):
        return f"{int(found[1] or 0)} * * * *"
    if found := _DAILY.fullmatch(when):
        kind, day, hour, minute = found.groups()
        named = (name[:3] for name in _DAYS if name.startswith(day or "mon"))
        days = {"daily": "*", "weekdays": "1-5"}.get(kind) or next(named, day)
        return f"{int(minute or 0)} {int(hour or 0)} * * {days}"
    return when


def _zone(timezone: str | ZoneInfo | None) -> str:
    if timezone is None:
        import tzlocal

        timezone = tzlocal.get_localzone_name() or "UTC"
    name = str(timezone)
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        known = {zone.lower(): zone for zone in sorted(available_timezones())}
        cities = {zone.rpartition("/")[2]: full for zone, full in known.items()} | known
        close = difflib.get_close_matches(name.lower(), cities, n=1, cutoff=0.8)
        hint = f"Did you mean {cities[close[0]]!r}?" if close else "Use a name like Europe/Berlin."
        raise InvalidValueError(f"There is no time zone {name!r}. {hint}") from None
