"""The time that a file's name tells."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from rgbx.frames.pairing.by_time import SECOND

_CALENDAR = re.compile(
    r"(?<![0-9])(20[0-9]{2})[-_]?([01][0-9])[-_]?([0-3][0-9])[-_t ]?"
    r"([0-2][0-9])[-_:.]?([0-5][0-9])[-_:.]?([0-5][0-9])"
    r"(?:\.([0-9]{1,9})|[-_]?((?:[0-9]{3}){1,3}))?(?![0-9])",
    re.IGNORECASE,
)
_COUNTER = re.compile(r"[-_][0-9]")
"""After whole seconds, it is what tells one shot from the next."""
_DECIMAL = re.compile(r"(?<![0-9.])(1[0-9]{9}(?=\.)|[0-9]{1,10}(?=\.[0-9]{3}))\.([0-9]{1,9})")
_SECONDS_AND_PART = re.compile(r"(?<![0-9])(1[0-9]{9}|0[0-9]{9})[-_]([0-9]{1,9})(?![0-9])")
_ONE_NUMBER = re.compile(r"(?<![0-9])(1[0-9]{9})((?:[0-9]{3}){0,3})(?![0-9])")


class Timestamp(NamedTuple):
    nanoseconds: int
    prefix: str
    """What stands before it, folders included."""


def timestamp_in(name: str) -> Timestamp | None:
    """Seconds with a fraction, Unix time in any unit, `SECONDS_NANOSECONDS`, or a date and time."""
    start = name.rfind("/") + 1
    if (found := _CALENDAR.search(name, start)) and (seconds := _unix_time(found)):
        fraction = found[7] or found[8] or ""
        if not fraction and _COUNTER.match(name, found.end()):
            return None
    elif found := _DECIMAL.search(name, start):
        seconds, fraction = int(found[1]), found[2]
    elif found := _SECONDS_AND_PART.search(name, start):
        # ROS's nanoseconds are often written without their leading zeros.
        seconds, fraction = int(found[1]), found[2].zfill(0 if len(found[2]) in (3, 6) else 9)
    elif found := _ONE_NUMBER.search(name, start):
        seconds, fraction = int(found[1]), found[2]
    else:
        return None
    nanoseconds = seconds * SECOND + int(fraction.ljust(9, "0"))
    return Timestamp(nanoseconds, name[: found.start()]) if nanoseconds < 2**62 else None


def _unix_time(found: re.Match[str]) -> int:
    """0 for digits that are no date."""
    year, month, day, hour, minute, second = map(int, found.groups()[:6])
    try:
        return int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())
    except ValueError:
        return 0
