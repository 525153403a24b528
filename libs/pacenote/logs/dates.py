"""The date and time of day in a preamble or a cell."""

import re
from datetime import date

from pacenote.units import DAY_S

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NUMERIC = re.compile(r"(?<!\d)(\d{1,4})([-/.])(\d{1,2})\2(\d{2,4})(?!\d)")
_NAMED = re.compile(
    rf"(?i)(?:(\d\d?)[ -])?({'|'.join(_MONTHS)})[a-z]*[ .-]+(?:(\d\d?),? )?(\d{{4}})"
)
_CLOCK = re.compile(r"(?i)(?<![\d:+-])(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?")
_ZONE = re.compile(r":\d\d(?:[.,]\d+)? ?([+-])(\d\d):?(\d\d)$")


def day_in(text: str, day_first: bool | None = None) -> date | None:
    """None where there is no date, or where 01/02/2024 comes in an unknown order."""
    if found := _NUMERIC.search(text):
        first, second, last = int(found[1]), int(found[3]), int(found[4])
        if first > 31:
            year, month, day = first, second, last
        elif first > 12 or first == second or (second <= 12 and (day_first or found[2] == ".")):
            year, month, day = last, second, first
        elif second > 12 or day_first is False:
            year, month, day = last, first, second
        else:
            return None
    elif found := _NAMED.search(text):
        year, day = int(found[4]), int(found[1] or found[3] or 0)
        month = _MONTHS.index(found[2].lower()) + 1
    else:
        return None
    try:
        return date(year % 100 + 2000, month, day) if year < 100 or 2000 <= year < 2100 else None
    except ValueError:
        return None


def clock_in(text: str) -> float | None:
    """Seconds since midnight."""
    if not (found := _CLOCK.search(text)):
        return None
    hours = int(found[1])
    if found[4]:
        hours = hours % 12 + 12 * (found[4].lower() == "pm")
    return hours * 3600 + int(found[2]) * 60 + float(found[3] or 0)


def zone_s(text: str) -> int:
    """How far ahead of UTC a time such as 10:00:00+02:00 is."""
    found = _ZONE.search(text)
    return int(found[1] + "1") * (int(found[2]) * 3600 + int(found[3]) * 60) if found else 0


def midnight_unix_s(day: date) -> float:
    return (day - date(1970, 1, 1)).days * DAY_S
