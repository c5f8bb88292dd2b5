"""One text column as a fixed number of numeric columns."""

import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Self
from zlib import crc32

import msgspec
import numpy as np
import polars as pl

from fraudsieve.schema.arrays import Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.feature import Feature
from fraudsieve.text import extra
from fraudsieve.text.language import Language
from fraudsieve.text.normalizer import Normalizer
from fraudsieve.text.spans import KINDS, Span
from fraudsieve.text.terms import KIND, Term, read_terms
from fraudsieve.text.tokens import LIMIT, utf8

FORMAT = 1
MANIFEST, STUDENT = "text.json", "student"

COMMON = 64
"""The most words that get a column to themselves."""
RAREST = 20
"""A word needs this many training rows for a column of its own."""
SAMPLE = 50_000
"""The most training rows in which words are counted."""
STEMS, PAIRS = 48, 16
"""Hashed columns, shared by the other words and by pairs of neighbouring words."""
STEM = 5
"""Other words are hashed by their first letters, which survive most endings and many slips."""
LARGEST = 1e15
QUOTED = 60

_CARD_NUMBER = re.compile(r"(?:\d[ -]?){9,}(?=(?:[ -]?\d){4})")


class Recipe(msgspec.Struct, frozen=True):
    """All that encoding depends on. It holds the grammars' rules, or None for plain text, so that
    neither an upgrade nor what happens to be installed changes a saved model."""

    format: int
    column: str
    words: list[str]
    language: Language | None
    student: bool


class TextFeatures:
    """Counts of words and word pairs, and with the grammars, of spans, and the amount quoted.

    With the grammars an abbreviation counts as the word it stands for, and a number as its kind.
    """

    def __init__(self, column: str, words: list[str], normalizer: Normalizer | None) -> None:
        self.column = column
        self.words = words
        self.normalizer = normalizer
        self._own = {word: index for index, word in enumerate(words)}
        self._stems = len(words)
        self._pairs = self._stems + STEMS
        self._length = self._pairs + PAIRS
        self._kinds = {kind: self._length + 1 + index for index, kind in enumerate(KINDS)}
        self._amount = self._length + 1 + len(KINDS)
        self._word_column = lru_cache(maxsize=1 << 14)(self._find_word_column)

        named = [(f"says_{word}", f'the word "{word}"') for word in words]
        named += [(f"words_{index}", f"rarer words, set {index}") for index in range(STEMS)]
        named += [(f"pairs_{index}", f"phrases, set {index}") for index in range(PAIRS)]
        named += [("length", "number of words")]
        if normalizer:
            named += [(f"{kind}_count", f"mentions of any {kind}") for kind in KINDS]
            named += [("amount", "largest amount quoted")]
        self.features = [
            Feature(f"{column}.{name}", f"{title} in {column}", "text", column)
            for name, title in named
        ]

    @classmethod
    def fit(
        cls,
        column: str,
        texts: pl.Series,
        student: Path | None = None,
        normalize: bool | None = None,
    ) -> Self:
        """Choose the common words from training rows.

        `normalize=None` uses the grammars if they are installed; a student always needs them.
        """
        if student and normalize is False:
            raise InputError("A text model has no use on plain text: leave out one of the two.")
        if normalize is None:
            normalize = bool(student) or extra.installed(extra.GRAMMARS)
        normalizer = Normalizer(student) if normalize else None
        written = _clipped(texts).drop_nulls()
        sample = written.gather_every(len(written) // SAMPLE + 1).rename("text")
        rows: Counter[str] = Counter()
        for text, count in sample.value_counts().iter_rows():
            terms, _ = read_terms(text, normalizer)
            # Long numbers get no column, so that no part of a card number is saved as a name.
            rows.update({w: count for w, _, _ in terms if len(w) < 4 or not w.isdigit()})
        common = [word for word, count in rows.items() if count >= RAREST and word[0] != KIND]
        common.sort(key=lambda word: (-rows[word], word))
        return cls(column, common[:COMMON], normalizer)

    def encode(self, text: str | None, out: Matrix) -> None:
        """Fill one row, of length `len(features)`. No text is the same as empty text."""
        terms, spans = read_terms(text or "", self.normalizer)
        out[:] = np.bincount([index for index, _, _ in self._hits(terms, spans)], None, len(out))
        if self.normalizer:
            values = [span.value for span in spans if span.value is not None]
            out[self._amount] = min(max(values), LARGEST) if values else np.nan

    def encode_many(self, texts: pl.Series) -> Matrix:
        filled = _clipped(texts).fill_null("")
        distinct = filled.unique().sort()
        rows = np.empty((len(distinct), len(self.features)), np.float32)
        for text, row in zip(distinct, rows, strict=True):
            self.encode(text, row)
        return rows[filled.rank("dense").to_numpy().astype(np.int64) - 1]

    def quote(self, text: str | None, index: int) -> str:
        """The words of `text` behind feature `index`, as written; empty if there are none.

        Anything as long as a card number keeps only its last four digits.
        """
        text = (text or "")[: LIMIT + 1]
        terms, spans = read_terms(text, self.normalizer)
        places = [(start, end) for hit, start, end in self._hits(terms, spans) if hit == index]
        if index == self._length:
            places = [(0, len(text))]
        elif index == self._amount:
            amounts = [
                (span.value, span.start, span.end) for span in spans if span.value is not None
            ]
            places = [max(amounts)[1:]] if amounts else []
        safe = _CARD_NUMBER.sub(lambda digits: "•" * len(digits[0]), text)
        words = ", ".join(dict.fromkeys(" ".join(safe[start:end].split()) for start, end in places))
        words = utf8(words).decode()
        return words if len(words) <= QUOTED else f"{words[: QUOTED - 1]}…"

    def save(self, folder: Path) -> None:
        """Write into `folder`, which is this column's alone and is made if need be."""
        language = self.normalizer.language if self.normalizer else None
        student = self.normalizer.student if self.normalizer else None
        folder.mkdir(parents=True, exist_ok=True)
        recipe = Recipe(FORMAT, self.column, self.words, language, student is not None)
        (folder / MANIFEST).write_bytes(msgspec.json.encode(recipe))
        if student:
            (folder / STUDENT).mkdir(exist_ok=True)
            for name, content in student.files.items():
                (folder / STUDENT / name).write_bytes(content)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            recipe = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Recipe)
        except (OSError, msgspec.MsgspecError) as error:
            raise InputError(f"{folder / MANIFEST} is missing or damaged: train again.") from error
        if recipe.format != FORMAT:
            raise InputError(f"{folder} was written by another version: train again.")
        if recipe.language is None:
            return cls(recipe.column, recipe.words, None)
        student = folder / STUDENT if recipe.student else None
        return cls(recipe.column, recipe.words, Normalizer(student, languages=recipe.language))

    def _hits(self, terms: list[Term], spans: list[Span]) -> list[tuple[int, int, int]]:
        """Each thing that is counted: its column, and where in the text it starts and ends."""
        hits = [(self._length, start, end) for _, start, end in terms]
        hits += [
            (self._word_column(word), start, end) for word, start, end in terms if word[0] != KIND
        ]
        hits += [
            (self._pairs + crc32(utf8(f"{left.word} {right.word}")) % PAIRS, left.start, right.end)
            for left, right in pairwise(terms)
        ]
        return hits + [(self._kinds[span.kind], span.start, span.end) for span in spans]

    def _find_word_column(self, word: str) -> int:
        return self._own.get(word, self._stems + crc32(utf8(word[:STEM])) % STEMS)


def _clipped(texts: pl.Series) -> pl.Series:
    """One character past the limit is kept, by which a reader knows that the text was cut."""
    return texts.cast(pl.String).str.head(LIMIT + 1)
