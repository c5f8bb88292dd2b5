"""Numbers and amounts, however they are written: `$1,234.50`, `1.234,56 €`, `(20.00)`."""

import re
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fraudsieve.schema.spec import DecimalMark
from fraudsieve.tables.cards import is_card
from fraudsieve.tables.cells import ABSENT, Parsed, Unreadable, patch, sample, spell, tidy, where
from fraudsieve.tables.names import vocabulary

LARGEST = 1e30
"""Features are 32-bit floats, and anything past this would overflow them."""
CARD_SIZED = (1e14, 1e16)
"""A number this long that passes for a card's was typed into the wrong field."""
A_CARD = "is a card number"

_SIGNS = {
    "$": "usd", "us$": "usd", "€": "eur", "£": "gbp", "¥": "jpy", "円": "jpy", "元": "cny",
    "₹": "inr", "rs": "inr", "₦": "ngn", "₩": "krw", "₽": "rub", "руб": "rub", "₺": "try",
    "tl": "try", "₴": "uah", "₪": "ils", "₫": "vnd", "₱": "php", "฿": "thb", "₿": "btc",
    "r$": "brl", "c$": "cad", "ca$": "cad", "a$": "aud", "au$": "aud", "nz$": "nzd", "hk$": "hkd",
    "s$": "sgd", "mx$": "mxn", "zł": "pln", "kč": "czk", "ft": "huf", "fr": "chf", "sfr": "chf",
    "kr": "kr", "ksh": "kes", "rp": "idr", "rm": "myr", "lei": "ron", "fcfa": "cfa", "cfa": "cfa",
    "euro": "eur", "euros": "eur", "dollars": "usd",
}  # fmt: skip
_CODES = vocabulary("""
    aed afn all amd ang aoa ars aud awg azn bam bbd bdt bgn bhd bif bmd bnd bob brl bsd btc btn bwp
    byn bzd cad cdf chf clp cnh cny cop crc cup cve czk djf dkk dop dzd egp ern etb eth eur fjd gbp
    gel ghs gip gmd gnf gtq gyd hkd hnl hrk htg huf idr ils inr iqd irr isk jmd jod jpy kes kgs khr
    kmf krw kwd kyd kzt lak lbp lkr lrd lsl lyd mad mdl mga mkd mmk mnt mop mru mur mvr mwk mxn myr
    mzn nad ngn nio nok npr nzd omr pab pen pgk php pkr pln pyg qar rmb ron rsd rub rwf sar sbd scr
    sdg sek sgd sle sos srd ssp stn syp szl thb tjs tmt tnd top try ttd twd tzs uah ugx usd usdc
    usdt uyu uzs ves vnd vuv wst xaf xcd xof xpf yer zar zmw zwg
""")
_WRITTEN = re.compile(
    r"(?P<open>\()? ?(?P<sign>[-+])? ?(?P<before>[^-+\d\s().,]{1,7}\.??)?? ?(?P<inner>[-+(])? ?"
    r"(?P<digits>[0-9](?:[0-9.,' ]*[0-9])?(?:\.(?!-))?|(?<![a-z])[.,][0-9]+)"
    r"(?P<exponent>e[-+]?[0-9]{1,3})?"
    r"(?:[.,]--?)? ?(?P<close>[-+)])? ?(?P<after>[^-+\d\s().,]{1,7})?\.? ?(?P<last>[-)]|cr|dr)?"
).fullmatch
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:([., '])(?:[0-9]{2,3}\1)*[0-9]{3})").fullmatch
_DOUBTFUL = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}").fullmatch
_PLAIN = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]{1,20})?").fullmatch
_TYPOGRAPHY = str.maketrans("−–’", "--'")


def number(value: Any, decimal: DecimalMark | None = None) -> float | None:
    """A value's number. `decimal` settles only what the value leaves open, such as 1,234."""
    if type(value) is str and decimal != "," and _PLAIN(value):
        return float(value)
    if isinstance(value, bool | np.bool_):
        raise Unreadable("is not a number")
    if isinstance(value, str):
        parts = _parts(value)
        if parts is None:
            return None
        found = _magnitude(parts["digits"], parts["exponent"] or "", decimal)
        marks = (parts["open"], parts["sign"], parts["inner"], parts["close"], parts["last"])
        if "-" in marks or "(" in marks or "dr" in (parts["after"], parts["last"]):
            found = -found
    elif value is None:
        return None
    else:
        try:
            found = float(spell(value))
        except ValueError:
            raise Unreadable("is not a number") from None
    if not abs(found) <= LARGEST:
        raise Unreadable("is out of range" if found == found else "is not a number")
    return found


def holds_card(value: float) -> bool:
    return CARD_SIZED[0] <= value < CARD_SIZED[1] and value % 1 == 0 and is_card(str(int(value)))


def currency_of(value: Any) -> str | None:
    """The code of the currency whose sign stands beside an amount."""
    parts = _parts(value) if isinstance(value, str) and not _PLAIN(value) else None
    if parts is None:
        return None
    return currency_code(parts["after"]) or currency_code(parts["before"])


def currency_code(sign: str | None) -> str | None:
    """The code for a lower-case sign or code; None if it is neither."""
    sign = (sign or "").rstrip(".")
    return sign if sign in _CODES else _SIGNS.get(sign)


def numbers(cells: pl.Series, decimal: DecimalMark | None) -> Parsed:
    if not cells.dtype.is_numeric():
        cells = cells.cast(pl.String)
    if cells.dtype == pl.String and decimal == ",":
        fast = where(cells.str.contains(r"^-?[0-9]+(?:,[0-9]+)?$"), cells)
        fast = fast.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    else:
        fast = cells.cast(pl.Float64, strict=False)
    return patch(cells, where(fast.abs() <= LARGEST, fast), partial(number, decimal=decimal))


def currencies(cells: pl.Series) -> pl.Series:
    """`currency_of` each cell; null where there is no sign or no number."""
    signed = cells.cast(pl.String)
    signed = where(signed.cast(pl.Float64, strict=False).is_null(), signed)
    return patch(signed, signed.clear(len(signed)), currency_of).values


def decimal_marks(cells: pl.Series) -> tuple[DecimalMark | None, str | None]:
    """The decimal mark that a column's values prove, and a value that depends on it."""
    if cells.dtype != pl.String:
        return None, None
    votes: Counter[DecimalMark] = Counter()
    doubtful = None
    whole = sample(cells).cast(pl.Int64, strict=False).is_not_null().all()
    marked = cells.filter(cells.cast(pl.Int64, strict=False).is_null()) if whole else cells
    for cell in sample(marked):
        try:
            parts = _parts(cell)
        except Unreadable:
            continue
        if parts is None:
            continue
        digits = parts["digits"]
        if _DOUBTFUL(digits) and not parts["exponent"]:
            doubtful = doubtful or cell
        elif mark := _last_mark(digits):
            votes["." if (mark == ".") == (digits.count(mark) == 1) else ","] += 1
            if votes.total() >= 25:
                break
    return (votes.most_common(1)[0][0] if votes else None), doubtful


def _parts(text: str) -> re.Match[str] | None:
    text = tidy(text).casefold().translate(_TYPOGRAPHY).strip("'\"")
    if text in ABSENT:
        return None
    parts = _WRITTEN(text)
    if (
        not parts
        or text.count("(") != text.count(")")
        or (parts["before"] and not currency_code(parts["before"]))
        or (parts["after"] not in (None, "%", "cr", "dr") and not currency_code(parts["after"]))
    ):
        raise Unreadable("is not a number")
    return parts


def _last_mark(digits: str) -> str:
    place = max(digits.rfind("."), digits.rfind(","))
    return digits[place] if place >= 0 else ""


def _magnitude(digits: str, exponent: str, decimal: DecimalMark | None) -> float:
    mark, whole, fraction = _last_mark(digits), digits, ""
    groups = mark != (decimal or ".") and _DOUBTFUL(digits) and not exponent
    if mark and digits.count(mark) == 1 and not groups:
        whole, fraction = digits.split(mark)
    if whole and not whole.isdigit():
        grouped = _GROUPED(whole)
        if not grouped:
            raise Unreadable("is not a number")
        whole = whole.replace(grouped[1], "")
    if fraction and not fraction.isdigit():
        raise Unreadable("is not a number")
    return float(f"{whole}.{fraction}{exponent}")
