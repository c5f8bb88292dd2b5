"""The one spelling of each kind of span, written from the fields that a rule captured.

Every digit written comes from the text or from a table of words (a month's number, a scale).
"""

import re
from collections.abc import Callable, Mapping
from datetime import date
from decimal import Context, Decimal

Fields = Mapping[str, str]

_EXACT = Context(prec=2000)
_LAST_CENTURY = "69"
"""From here on a year of two digits is of the 1900s, as in POSIX."""
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])(\d{2,3}\1)*\d{3}")


def _number(fields: Fields) -> Decimal:
    """A point or comma before exactly three digits marks thousands, unless a scale follows."""
    written = fields["number"]
    whole, point, fraction = written.replace(",", ".").rpartition(".")
    decimal_despite_three = "scale" in fields and "." not in whole
    if not point or (_THOUSANDS.fullmatch(written) and not decimal_despite_three):
        whole, fraction = written, ""
    digits = re.sub(r"\D", "", whole)
    exact = Decimal(f"0{digits}.{fields.get('cents', fraction)}")
    return _EXACT.multiply(exact, Decimal(fields.get("scale", 1))).normalize(_EXACT)


def _amount(fields: Fields) -> str:
    return f"{_number(fields):f} {fields.get('currency', '')}".rstrip()


def _date(fields: Fields) -> str:
    year = fields.get("year", "XXXX")
    if "era" in fields:
        return f"{year} {fields['era']}"
    if len(year) == 2:
        year = f"19{year}" if year >= _LAST_CENTURY else f"20{year}"
    if "quarter" in fields:
        return f"Q{fields['quarter']} {year}"
    if "day" in fields:
        # Raises for a day that the month lacks. An unknown year may be a leap year, as 2000 was.
        date(int(year) if "year" in fields else 2000, int(fields["month"]), int(fields["day"]))
    return "-".join([year, *(fields[part].zfill(2) for part in ("month", "day") if part in fields)])


def _time(fields: Fields) -> str:
    hour = int(fields["hour"])
    if "half" in fields:
        hour = hour % 12 + 12 * (fields["half"] == "pm")
    seconds = f":{fields['second']}" if "second" in fields else ""
    seconds += f".{fields['fraction']}" if "fraction" in fields else ""
    return f"{hour:02}:{fields.get('minute', '00')}{seconds} {fields.get('zone', '')}".rstrip()


def _phone(fields: Fields) -> str:
    return re.sub(r"^00(?=\d{10})", "+", fields["code"])


def _reference(fields: Fields) -> str:
    code = fields["code"]
    return f"#{code.lstrip('0') or '0'}" if code.isdigit() else f"#{code.upper()}"


_WRITERS: dict[str, Callable[[Fields], str]] = {
    "amount": _amount,
    "currency": lambda fields: fields["currency"],
    "date": _date,
    "time": _time,
    "phone": _phone,
    "reference": _reference,
    "abbreviation": lambda fields: fields["meaning"].replace("_", " "),
}


def write(kind: str, fields: Fields) -> str | None:
    """None for what cannot be, such as the 31st of February, or where the fields do not suffice."""
    try:
        return _WRITERS[kind](fields) if fields else None
    except (KeyError, ValueError, ArithmeticError):
        return None
