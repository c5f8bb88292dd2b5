"""What all kinds of value share: how one is spelled and refused, and how a column is parsed.

Each kind has one scalar function that defines its canonical value. A column takes a vectorised
path for the cells that are plainly clean, and `patch` sends the others through that function.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, time
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from fraudsieve.tables.cards import mask_text
from fraudsieve.tables.limits import LONGEST_VALUE, PIECE_ROWS, tolerated

BLANKS = frozenset({"", "null", "(null)", "nan", "n/a", "#n/a", "\\n", "<na>", "nat"})
ABSENT = BLANKS | {"na", "none", "nil", "-", "--", "–", "—", "?", "unknown", "undefined"}
"""Also blank as a number, time or key. As a category or label these may mean something."""
SAMPLE = 1_000

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\u200e\u200f\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Unreadable(ValueError):
    """A value that is not of its kind. The message follows the value: "is not a number"."""


@dataclass(frozen=True)
class Parsed:
    """A column's canonical values, null where `causes` says what is wrong with that row's cell."""

    values: pl.Series
    causes: dict[int, str] = field(default_factory=dict)


def tidy(text: str) -> str:
    """The text in one Unicode form, with single spaces and nothing invisible."""
    if len(text) > LONGEST_VALUE:
        raise Unreadable(f"is longer than {LONGEST_VALUE:,} characters")
    if not (text.isascii() and text.isprintable()):
        if _SURROGATE.search(text):
            raise Unreadable("is not valid Unicode")
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def spell(value: Any) -> str:
    """A single value as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int) and value.bit_length() > 1024:
        raise Unreadable("is out of range")
    if isinstance(value, int | float | Decimal | np.number | np.datetime64 | date | time):
        return str(value)
    raise Unreadable("is not a single value")


def shown(value: Any) -> str:
    """A value as a message may quote it: short, on one line, and with no card number."""
    try:
        text = spell(value)
    except Unreadable:
        return f"(a {type(value).__name__})"
    text = mask_text(" ".join(unicodedata.normalize("NFKC", text[:200]).split()))
    return repr(text if len(text) <= 40 else text[:37] + "...")


def as_text(cells: pl.Series) -> pl.Series:
    """A column of any type as strings that mean the same under either decimal mark."""
    text = cells.cast(pl.String)
    if cells.dtype.is_float() or cells.dtype.is_decimal():
        return text.str.replace(r"\.[0-9]{3}$", "${0}0")
    return text


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    """A column of Python values. Mixed ones become text, so that no long id is rounded."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} and all(abs(n) < 2**53 for n in values if type(n) is int):
        return pl.Series(name, values, dtype=pl.Float64 if float in kinds else pl.Int64)
    return pl.Series(name, [_text_of(value) for value in values], dtype=pl.String)


def sample(cells: pl.Series) -> pl.Series:
    """Filled cells from all over a column."""
    filled = cells.drop_nulls()
    if len(filled) <= SAMPLE:
        return filled
    return filled.gather(np.sort(np.random.default_rng(0).choice(len(filled), SAMPLE, False)))


def blank(dtype: type[pl.DataType], rows: int) -> pl.Series:
    return pl.repeat(None, rows, dtype=dtype, eager=True)


def patch(cells: pl.Series, fast: pl.Series, scalar: Callable[[Any], Any]) -> Parsed:
    """Fill the nulls of `fast` by calling `scalar` once for each distinct cell there.

    It stops early once so many are unreadable that the table will be refused. A column short
    enough to be a piece of a longer one cannot show that.
    """
    if fast.null_count() == cells.null_count():
        return Parsed(fast)
    rows = (fast.is_null() & cells.is_not_null()).arg_true()
    left = cells.gather(rows)
    distinct = left.unique(maintain_order=True)
    values: list[Any] = [None] * len(distinct)
    causes: dict[int, str] = {}
    enough = tolerated(len(cells)) if len(cells) > PIECE_ROWS else len(cells)
    for index, cell in enumerate(distinct.to_list()):
        try:
            values[index] = scalar(cell)
        except Unreadable as error:
            causes[index] = str(error)
            if len(causes) > enough:
                break
    places = left.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    filled = fast.clone().scatter(rows, pl.Series(values, dtype=fast.dtype).gather(places))
    bad = places.is_in(list(causes))
    found = zip(rows.filter(bad), places.filter(bad), strict=True)
    return Parsed(filled, {row: causes[place] for row, place in found})


def where(clean: pl.Series, values: pl.Series) -> pl.Series:
    """`values`, null where they are not `clean`."""
    return values if clean.all() else pl.select(pl.when(clean).then(values)).to_series()


def _text_of(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text + "0" if isinstance(value, float | Decimal) and text[-4:-3] == "." else text
