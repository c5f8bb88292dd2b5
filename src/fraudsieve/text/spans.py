"""Stretches of text with a class, and their form as one tag for each token."""

from collections.abc import Iterable, Sequence

import msgspec

from fraudsieve.text.tokens import Tokens

KINDS = ("amount", "currency", "date", "time", "phone", "reference", "abbreviation")
OUTSIDE = 0
TAGS = 1 + 2 * len(KINDS)
"""Tag 0 is outside any span; 2k + 1 begins a span of KINDS[k], and 2k + 2 continues one."""


class Span(msgspec.Struct, frozen=True, gc=False):
    """`text[start:end]` is of this kind.

    `canonical` is its one spelling, or None where no rule parses it. `value` is an amount's number.
    """

    kind: str
    start: int
    end: int
    canonical: str | None = None
    value: float | None = None


def continues(tag: int) -> bool:
    return tag != OUTSIDE and tag % 2 == 0


def to_tags(tokens: Tokens, spans: Iterable[Span]) -> list[int]:
    """One tag for each visible token."""
    starts = [tokens.offsets[place] for place in tokens.visible()]
    tags = [OUTSIDE] * len(starts)
    for span in spans:
        begin = 1 + 2 * KINDS.index(span.kind)
        for index, start in enumerate(starts):
            if span.start <= start < span.end:
                tags[index] = begin + (start > span.start)
    return tags


def from_tags(tokens: Tokens, tags: Sequence[int]) -> list[Span]:
    """The reverse of `to_tags`. A tag that continues nothing begins a span."""
    spans: list[Span] = []
    continuing = OUTSIDE
    for place, tag in zip(tokens.visible(), tags, strict=True):
        if tag == OUTSIDE:
            continuing = OUTSIDE
            continue
        start = spans.pop().start if tag == continuing else tokens.offsets[place]
        kind = (tag - 1) // 2
        spans.append(Span(KINDS[kind], start, tokens.offsets[place + 1]))
        continuing = 2 * kind + 2
    return spans
