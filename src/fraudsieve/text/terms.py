"""A text as the words that features count."""

from typing import NamedTuple

from fraudsieve.text.normalizer import Normalizer
from fraudsieve.text.spans import Span
from fraudsieve.text.tokens import Tokens, fold, is_number, tokenize

KIND = "<"
"""Starts the term that stands for a span. No word does."""


class Term(NamedTuple):
    """A word, or what stands for a span, and where it was written."""

    word: str
    start: int
    end: int


def read_terms(text: str, normalizer: Normalizer | None) -> tuple[list[Term], list[Span]]:
    """The terms of a text in order, and its spans. Without a normalizer there are no spans."""
    tokens = tokenize(text)
    spans = normalizer.spans_of(tokens) if normalizer else []
    terms: list[Term] = []
    place = 0
    for span in spans:
        first = tokens.offsets.index(span.start, place)
        terms += _words(tokens, place, first)
        place = tokens.offsets.index(span.end, first)
        if span.kind not in ("abbreviation", "currency"):
            terms.append(Term(f"{KIND}{span.kind}", span.start, span.end))
        if span.canonical is None:
            terms += _words(tokens, first, place)
        else:  # an abbreviation's meaning, a currency or a time zone
            names = filter(str.isalpha, span.canonical.split())
            terms += [Term(fold(name), span.start, span.end) for name in names]
    terms += _words(tokens, place, len(tokens.keys))
    synonyms = normalizer.grammar.synonyms if normalizer else {}
    return [
        term._replace(word=synonyms[term.word]) if term.word in synonyms else term for term in terms
    ], spans


def _words(tokens: Tokens, first: int, last: int) -> list[Term]:
    """All but spaces and ASCII punctuation. A long number is an identity: its length counts."""
    return [
        Term(f"{len(key)}digits" if len(key) > 6 and is_number(key) else key, start, end)
        for key, start, end in zip(
            tokens.keys[first:last],
            tokens.offsets[first:],
            tokens.offsets[first + 1 :],
            strict=False,
        )
        if key.isalnum() or not key.isascii() or key in "$#%"
    ]
