"""The canonical text of ids, keys and categories: `123`, `123.0` and `" 123"` are one value."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraudsieve.tables.cards import DIGIT_RUN, SHORTEST, SMALLEST, mask_text
from fraudsieve.tables.cells import (
    ABSENT,
    BLANKS,
    SAMPLE,
    Parsed,
    Unreadable,
    patch,
    spell,
    tidy,
    where,
)
from fraudsieve.tables.limits import LONGEST_VALUE

_FRACTIONAL = r"-?[0-9]+\.[0-9]+(?:[eE][+-]?[0-9]{1,2})?|-?[0-9][eE][+-][0-9]{2}"
_IS_FRACTIONAL = re.compile(_FRACTIONAL).fullmatch
_WRAPPED = re.compile(r"""=?"([^"]*)"|'([^']*)'|'([0-9]+)""").fullmatch
# Whatever a scalar function might change besides its case: odd characters and spaces, quotes, a
# last stop, fractions and blanks. It is written for one value or for one on each line.
_UNTIDY = (
    rf"""(?m)[^ -~\n]|  |^[ '"=]|[ .]$|^(?:{_FRACTIONAL})$|"""
    rf"^(?i:{'|'.join(re.escape(word) for word in sorted(ABSENT) if word.isascii())})$"
)


def long_identifier(value: Any) -> str | None:
    """A transaction's id. It keeps its case, since many systems issue ids that differ only so."""
    text = _written(value, exact=True)
    return None if len(text) < 10 and text.casefold() in ABSENT else text


def identifier(value: Any) -> str | None:
    """An id among ids that are not long numbers, where a card number is therefore a real one."""
    text = long_identifier(value)
    return text and mask_text(text)


def key(value: Any) -> str | None:
    """The name of a customer, card or other thing. "unknown" names nothing."""
    if type(value) is int and 0 <= value < SMALLEST:
        return str(value)
    text = _written(value).casefold()
    return None if text in ABSENT else mask_text(text)


def category(value: Any) -> str | None:
    text = _written(value).casefold()
    return None if text in BLANKS else mask_text(text)


def prose(value: Any) -> str | None:
    """Free text of any length. A number at the cut goes whole, as it may be part of a card's."""
    if isinstance(value, str) and len(value) > LONGEST_VALUE:
        value = value[:LONGEST_VALUE].rstrip("0123456789 -\u00a0")
    return category(value)


def readable(value: Any) -> str:
    """A category as it was written, for the names of classes."""
    text = mask_text(_written(value))
    return text.lower() if text.lower() in ("true", "false") else text


def texts(cells: pl.Series, scalar: Callable[[Any], str | None]) -> Parsed:
    """A column through one of the functions above."""
    if cells.dtype == pl.Float64:
        whole = where((cells == cells.floor()) & (cells.abs() < SMALLEST) & (cells != 0), cells)
        return patch(cells, whole.cast(pl.Int64).cast(pl.String), scalar)
    text = cells.cast(pl.String)
    if cells.dtype.is_integer():
        short = cells.cast(pl.Float64).abs() < SMALLEST
        return patch(text, text if scalar is long_identifier else where(short, text), scalar)
    if len(text) > SAMPLE and 10 * text.head(SAMPLE).n_unique() <= SAMPLE:
        distinct = text.unique()
        if len(distinct) <= SAMPLE and texts(distinct, scalar).values.equals(distinct):
            return Parsed(text)
    untidy = _UNTIDY if scalar is long_identifier else f"{_UNTIDY}|{DIGIT_RUN}"
    folds = scalar in (key, category, prose)
    # One search of all the values together is several times quicker than one of each.
    lines = text.str.join("\n")
    codes = np.frombuffer(lines.cast(pl.Binary)[0], np.uint8)
    breaks = np.count_nonzero(codes == ord("\n"))
    sizes = text.str.len_bytes()
    short = sizes <= LONGEST_VALUE
    if breaks < len(text) - text.null_count() and short.all():
        figures = breaks + _among(codes, "0", "9") == len(codes)
        if figures and sizes.is_between(1, SHORTEST - 1).all():
            return Parsed(text)
        if not lines.str.contains(untidy)[0]:
            return Parsed(text.str.to_lowercase() if folds and _among(codes, "A", "Z") else text)
    clean = short & ~text.str.contains(f"{untidy}|\n")
    return patch(text, where(clean, text.str.to_lowercase() if folds else text), scalar)


def _among(codes: NDArray[np.uint8], low: str, high: str) -> int:
    """How many bytes are in a range. Those below it wrap round to above it."""
    return int(np.count_nonzero(codes - np.uint8(ord(low)) <= ord(high) - ord(low)))


def _written(value: Any, exact: bool = False) -> str:
    """With `exact`, 1.10 and 1.1 stay apart."""
    text = value if type(value) is str else spell(value)
    if text is not value and text.lower().lstrip("-") in ("nan", "inf", "infinity"):
        raise Unreadable("is not a finite number")
    if text.isascii() and text.isalnum() and len(text) <= LONGEST_VALUE:
        return text
    text = tidy(text)
    if text[:1] in "='\"" and (wrapped := _WRAPPED(text)):
        text = wrapped[wrapped.lastindex or 0].strip()
    if _IS_FRACTIONAL(text):
        if "e" in text.lower():
            text = f"{Decimal(text):f}"
        whole, _, fraction = text.partition(".")
        kept = fraction.rstrip("0")
        return f"{whole}.{fraction if exact else kept}" if kept else whole
    return text[:-1] if text[-1:] == "." and text[:-1].isalpha() else text
