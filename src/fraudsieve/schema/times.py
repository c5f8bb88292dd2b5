"""Times are whole microseconds since 1970 in UTC, and durations are whole microseconds."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from fraudsieve.schema.errors import InputError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
UNITS = {"us": 1, "ms": 1000, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LONGEST_DURATION = 3650 * DAY


def duration(text: str, name: str) -> int:
    """Read `30m`, `12h` or `7d`. `name` is the setting that an error should blame."""
    if text.strip() == "0":
        return 0
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", text.strip().lower())
    if not found or found[2] not in UNITS or float(found[1]) * UNITS[found[2]] > LONGEST_DURATION:
        raise InputError(f"{name} is {text!r}; write up to ten years as in 30m, 12h or 7d.")
    return round(float(found[1]) * UNITS[found[2]])


def to_datetime(time: int) -> datetime:
    return EPOCH + timedelta(microseconds=time)


def from_datetime(moment: datetime) -> int:
    """The time of a datetime that carries a zone."""
    return (moment - EPOCH) // timedelta(microseconds=1)


def date_flag(text: str, flag: str, zone: str) -> int:
    """Read an ISO date or time that a flag was given. Without an offset it is in `zone`."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{flag} is {text!r}; write a date as in 2025-04-30.") from None
    return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone)))
