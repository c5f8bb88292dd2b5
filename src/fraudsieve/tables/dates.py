"""Written dates and times of day, in figures or with the month's name."""

import re
from datetime import datetime, timedelta, timezone

from fraudsieve.schema.spec import DateOrder
from fraudsieve.tables.cells import Unreadable
from fraudsieve.tables.names import unaccented

NOT_A_TIME = "is not a date or time"
IN_DOUBT = "could be day-first or month-first"

_MONTH_NAMES = (
    "january janvier januar janner enero janeiro gennaio januari",
    "february fevrier februar febrero fevereiro febbraio februari",
    "march mars marz marzo marco maart mrz mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juin juni junio junho giugno",
    "july juillet juli julio julho luglio",
    "august aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october octobre oktober octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december decembre dezember diciembre dezembro dicembre",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, len(name))
}
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "mez": 1, "wat": 1,
    "cest": 2, "mesz": 2, "eet": 2, "sast": 2, "cat": 2, "eest": 3, "msk": 3, "eat": 3, "ist": 5.5,
    "sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13,
    "brt": -3, "edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7,
    "pst": -8, "hst": -10,
}  # fmt: skip
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DATES = (
    r"(?P<a>\d{1,4}|[a-z]{3,10})(?:st|nd|rd|th|er)?(?:[-/.年] ?| de | of | )"
    r"(?P<b>\d{1,2}|[a-z]{3,10})(?:st|nd|rd|th)?(?:\.?[-/.,月] ?| de | )(?P<c>\d{4}|\d{1,2})[日.]?",
    r"(?P<a>(?:19|20)\d\d)(?P<b>\d\d)(?P<c>\d\d)",
    r"(?P<a>\d\d?)(?P<b>[a-z]{3})(?P<c>\d{4}|\d\d)",
)
_CLOCKS = (
    r"(?:,? (?:at |a |um |- )?|[t_:-])(?P<hour>\d\d?)"
    r"(?:[:.h](?P<minute>\d\d?)(?:[:.](?P<second>\d\d?)(?:[.,:](?P<fraction>\d+))?)?)?",
    r"[ t_-]?(?P<hour>\d\d)(?P<minute>\d\d)(?:(?P<second>\d\d)(?:\.(?P<fraction>\d+))?)?",
)
_ZONE = (
    r"(?: ?(?P<half>[ap])\.? ?m\.?| uhr)? ?(?P<zone>[a-z]{1,4})? ?"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)?(?: [a-z]{3,4}| ?\[.*\])?"
)
_FORMS = [
    re.compile(f"{_WEEKDAY}{date}(?:{clock}{_ZONE})?", re.ASCII).fullmatch
    for clock in _CLOCKS
    for date in _DATES
]
_YEAR_LAST = re.compile(r"^(.*[a-z]{3} \d\d?) (\d\d?:[\d:]+(?: \S+)?) (\d{4})$")


def written_date(text: str, order: DateOrder | None) -> datetime:
    """The moment in a tidy text. It carries a zone only if the text does."""
    text = _YEAR_LAST.sub(r"\1 \3 \2", unaccented(text))
    parts = next(filter(None, (form(text) for form in _FORMS)), None)
    if parts is None:
        raise Unreadable(NOT_A_TIME)
    try:
        year, month, day = _calendar(parts["a"], parts["b"], parts["c"], order)
        hour = int(parts["hour"] or 0)
        if parts["half"] and hour <= 12:
            hour = hour % 12 + (12 if parts["half"] == "p" else 0)
        minute, second = int(parts["minute"] or 0), int(parts["second"] or 0)
        micro = int((parts["fraction"] or "")[:6].ljust(6, "0"))
        # A leap second, and 24:00 for the end of a day, run on into the next minute or day.
        over = timedelta(days=(hour, minute, second) == (24, 0, 0), seconds=second == 60)
        hour, second = hour - 24 * over.days, second - over.seconds
        return datetime(year, month, day, hour, minute, second, micro, _zone(parts)) + over
    except Unreadable:
        raise
    except (ValueError, KeyError, OverflowError):
        raise Unreadable(NOT_A_TIME) from None


def _calendar(a: str, b: str, c: str, order: DateOrder | None) -> tuple[int, int, int]:
    if a.isalpha():
        return _year(c), _MONTHS[a], int(b)
    if len(a) == 4 or (order == "ymd" and len(c) <= 2):
        return _year(a), _MONTHS[b] if b.isalpha() else int(b), int(c)
    if b.isalpha():
        return _year(c), _MONTHS[b], int(a)
    first, second = int(a), int(b)
    if order not in ("dmy", "mdy"):
        if first != second and max(first, second) <= 12 and _year(c):
            raise Unreadable(IN_DOUBT)
        order = "dmy" if first > 12 else "mdy"
    return (_year(c), second, first) if order == "dmy" else (_year(c), first, second)


def _year(text: str) -> int:
    if len(text) == 2:
        return int(text) + (2000 if int(text) < 50 else 1900)
    if len(text) != 4:
        raise Unreadable(NOT_A_TIME)
    return int(text)


def _zone(parts: re.Match[str]) -> timezone | None:
    if parts["sign"]:
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
        return timezone(-offset if parts["sign"] == "-" else offset)
    return timezone(timedelta(hours=_ZONES[parts["zone"]])) if parts["zone"] else None
