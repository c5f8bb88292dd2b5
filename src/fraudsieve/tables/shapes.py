"""What a column's name and values look like, before anything is decided about it."""

import re
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from math import isfinite
from typing import Any, Literal

import polars as pl

from fraudsieve.tables import vocabulary as known
from fraudsieve.tables.cards import DIGIT_RUN, SMALLEST, is_card
from fraudsieve.tables.cells import ABSENT, SAMPLE, Unreadable, sample, tidy
from fraudsieve.tables.dates import IN_DOUBT, written_date
from fraudsieve.tables.limits import LONGEST_VALUE
from fraudsieve.tables.moments import EPOCH_SECONDS, SERIAL_DAYS
from fraudsieve.tables.names import words
from fraudsieve.tables.numbers import holds_card, number

MOSTLY = 0.9
"""The share of a column's values that must read as a kind for the column to be of that kind."""

_TIME_OF_DAY = re.compile(r"\d\d?[:h]\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?", re.IGNORECASE).fullmatch
_ADDRESS = re.compile(r"\S+@\S+|(?:\d+\.){3}\d+|0x[0-9a-f]{16,}|[a-z]{2}\d\d[0-9a-z ]{11,}", re.I)
_LETTERED = re.compile(r"[A-Za-z]+-?[0-9]+").fullmatch
"""A code such as FT1234, though it could also be read as so many forints."""
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]{1,9})?[eE]\+?1[1-9]").fullmatch
_RUN = re.compile(DIGIT_RUN)


class Shape:
    """One column. Each fact is worked out when first asked for, most of them from a sample."""

    def __init__(self, cells: pl.Series) -> None:
        self.cells = cells
        self.name = cells.name
        self.filled = len(cells) - cells.null_count()

    @cached_property
    def words(self) -> set[str]:
        """The words of the name without its numbers, with compounds such as Kundennummer split."""
        parts = (part for word in words(self.name) for part in _split(word) or [word])
        return {part for part in parts if not part.isdigit()}

    @cached_property
    def texts(self) -> list[str]:
        """A sample of the filled values."""
        texts = sample(self.cells).cast(pl.String).str.head(LONGEST_VALUE + 1).str.strip_chars()
        return texts.filter(~texts.str.to_lowercase().is_in(list(ABSENT))).to_list()

    @cached_property
    def distinct(self) -> int:
        return self.cells.n_unique() - self.cells.has_nulls()

    @cached_property
    def constant(self) -> bool:
        few = {text.casefold() for text in self.texts}
        return len(few) <= 1 and self.distinct == 1 and self.filled == len(self.cells)

    @cached_property
    def numbers(self) -> list[float]:
        """The sampled values that are numbers."""
        if self.cells.dtype.is_numeric():
            return sample(self.cells).cast(pl.Float64).to_list()
        values = pl.Series(self.texts, dtype=pl.String).cast(pl.Float64, strict=False)
        if values.is_finite().sum() == len(values):
            return values.to_list()
        return [value for text in self.texts if (value := _tried(number, text)) is not None]

    @cached_property
    def type(self) -> Literal["empty", "number", "date", "clock", "text"]:
        if self.cells.dtype.is_numeric() and self.filled:
            return "number"
        if not self.texts:
            return "empty" if not self.filled or self.distinct == 1 else "text"
        if self._mostly(_LETTERED) and not any(self.words & names for names in known.AMOUNTS):
            return "text"
        if self._mostly(lambda text: _tried(number, text) is not None):
            return "number"
        if self._mostly(_is_date):
            return "date"
        return "clock" if self._mostly(_TIME_OF_DAY) else "text"

    @cached_property
    def whole(self) -> bool:
        return self.type == "number" and all(value % 1 == 0 for value in self.numbers)

    @cached_property
    def coded(self) -> bool:
        """Whether these are figures that name rather than measure: zero-padded, or very long."""
        if not self.whole:
            return False
        padded = any(text[0] == "0" and text[1:2].isdigit() for text in self.texts)
        return padded or 2 * sum(value >= SMALLEST for value in self.numbers) > len(self.numbers)

    @cached_property
    def cards(self) -> bool:
        digits = [re.sub(r"\.0$|[ '-]", "", text) for text in self.texts[:200]]
        found = sum(text.isascii() and text.isdigit() and is_card(text) for text in digits)
        return found > 0.6 * len(digits)

    @cached_property
    def long_numbers(self) -> bool:
        """Whether the values hold long numbers, of which only a chance few pass for cards."""
        runs = [re.sub(r"\D", "", run[0]) for run in map(_RUN.search, self.texts[:200]) if run]
        return 5 * len(runs) > len(self.texts[:200]) and sum(map(is_card, runs)) <= 0.6 * len(runs)

    @cached_property
    def often_card_sized(self) -> bool:
        return sum(value >= SMALLEST and not holds_card(value) for value in self.numbers) >= 3

    @cached_property
    def rounded(self) -> bool:
        """Whether long numbers have lost their last digits, as in 4.11111E+15."""
        if self.cells.dtype.is_float():
            return bool((self.cells.abs() > 2**53).any())
        return self.cells.dtype == pl.String and any(map(_ROUNDED, self.texts))

    @cached_property
    def mixed(self) -> bool:
        """Whether too many values of a column of numbers or dates are neither, to be slips."""
        if self.type == "date":
            return not self._mostly(_is_date, 0.98)
        if self.type != "number":
            return False
        odd = len(self.texts) - sum(map(isfinite, self.numbers))
        return odd > max(2, len(self.texts) // 100)

    @cached_property
    def blanks(self) -> float:
        """About how many cells are empty, or hold a word such as n/a."""
        share = len(self.texts) / min(self.filled, SAMPLE) if self.filled else 0
        return len(self.cells) - self.filled * share

    @cached_property
    def addresses(self) -> bool:
        """Whether the values are e-mail or network addresses, wallets or IBANs."""
        return self.type == "text" and self._mostly(_ADDRESS.fullmatch)

    @cached_property
    def serial(self) -> bool:
        return self._between(SERIAL_DAYS[0] + 3650, SERIAL_DAYS[1] - 10_000)

    @cached_property
    def dated(self) -> bool:
        """Whether the values are real moments: written dates, or numbers under a time's name."""
        if self.type != "number":
            return self.type == "date"
        if not self.words & (known.TIME_MARKS | {"dob", "at"}):
            return False
        return self.epochs or (self.serial and bool(self.words & known.DATE or not self.whole))

    @cached_property
    def epochs(self) -> bool:
        """Whether the numbers could be epochs, or dates such as 20240131."""
        if any(self._between(*(end * 1000**n for end in EPOCH_SECONDS)) for n in range(4)):
            return True
        return self.whole and self._mostly(lambda text: _is_date(text.removesuffix(".0")))

    @cached_property
    def has_clock(self) -> bool:
        if self.type == "number":
            return not (self.whole and max(self.numbers) < EPOCH_SECONDS[0])
        return any(re.search(r"\d[:h]\d\d", re.sub("00:00:00.*", "", text)) for text in self.texts)

    @cached_property
    def clock_digits(self) -> int:
        """6 if these are times of day such as 93005, 4 if such as 930, and otherwise 0."""
        if not self.whole or min(self.numbers) < 0 or max(self.numbers) < 100:
            return 0
        digits = 6 if max(self.numbers) > 2400 else 4
        padded = [f"20000101 {value:0{digits}.0f}" for value in self.numbers[:200]]
        return digits * (sum(map(_is_date, padded)) >= 0.98 * len(padded))

    def counts_rows(self, starts: int) -> bool:
        """Whether this counts from 0 or 1 without gaps, perhaps afresh in each of several files."""
        if not self.whole or self.coded or len(self.cells) < 3:
            return False
        values = self.cells.cast(pl.Float64, strict=False).drop_nulls()
        if len(values) < MOSTLY * len(self.cells) or values.min() not in (0, 1):
            return False
        if (values.diff() != 1).sum() < starts:
            return True
        return values.max() in (len(values) - 1, len(values)) and self.distinct >= len(values)

    def _between(self, low: float, high: float) -> bool:
        if self.type != "number":
            return False
        return sum(low <= value < high for value in self.numbers) >= MOSTLY * len(self.numbers)

    def _mostly(self, test: Callable[[str], object], share: float = MOSTLY) -> bool:
        """A small column is allowed one odd value, which is then a broken row."""
        texts = self.texts[:: len(self.texts) // 100 + 1]
        allowed = max((1 - share) * len(texts), len(texts) > 3)
        misses = (text for text in texts if not test(text))
        return bool(texts) and next(islice(misses, int(allowed), None), None) is None


def _split(word: str) -> list[str] | None:
    """The known words that make up a word, each perhaps with a linking letter after it."""
    if word in known.NAME_WORDS:
        return [word]
    shortest = 3 if word.isascii() else 1
    for end in range(min(len(word) - 1, 20), shortest - 1, -1):
        if word[:end] in known.NAME_WORDS and len(word) <= 40:
            rests = (word[end:], word[end + 1 :]) if word[end] in "sn" else (word[end:],)
            for rest in rests:
                if len(rest) >= min(shortest, 2) and (tail := _split(rest)):
                    return [word[:end], *tail]
    return None


def _tried(parse: Callable[[str], Any], text: str) -> Any:
    try:
        return parse(text)
    except Unreadable:
        return None


def _is_date(text: str) -> bool:
    try:
        written_date(tidy(text).casefold(), None)
    except Unreadable as error:
        return str(error) == IN_DOUBT
    return True
