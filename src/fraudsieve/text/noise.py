"""Damage done to a text after labelling, so that the student cannot learn it by heart."""

import random
import string
from collections.abc import Sequence

from fraudsieve.text.spans import OUTSIDE, continues

TYPOS = 0.2
"""The share of longer words that the student sees misspelt."""
DROPPED = 0.15
STRANGERS = 0.25
"""Shares of the tokens outside spans that are left out, and of the words made random letters."""
STRANGE_ENDINGS = 0.03
"""The share of words that continue a span made random letters, as an unknown currency would be."""


def rearrange(tags: Sequence[int], rng: random.Random) -> list[int]:
    """Places of tokens in a new order, with every span whole: some dropped, and half the time the
    end moved to the front."""
    kept = [at for at, tag in enumerate(tags) if tag != OUTSIDE or rng.random() > DROPPED] or [0]
    cuts = [index for index, at in enumerate(kept) if not continues(tags[at])]
    cut = rng.choice(cuts) if cuts and rng.random() < 0.5 else 0
    return kept[cut:] + kept[:cut]


def garble(word: str, tag: int, rng: random.Random) -> str:
    share = STRANGERS if tag == OUTSIDE else STRANGE_ENDINGS * continues(tag)
    if word.isalpha() and rng.random() < share:
        return "".join(rng.choices(string.ascii_lowercase, k=len(word)))
    return misspell(word, TYPOS, rng)


def misspell(word: str, chance: float, rng: random.Random) -> str:
    """With this chance, drop, double, swap or replace one letter of a longer word."""
    if len(word) < 4 or not word.isalpha() or rng.random() >= chance:
        return word
    at = rng.randrange(1, len(word))
    before, letter, after = word[:at], word[at], word[at + 1 :]
    slips = [before, before + letter * 2, before[:-1] + letter + before[-1]]
    return rng.choice([*slips, before + rng.choice(string.ascii_lowercase)]) + after
