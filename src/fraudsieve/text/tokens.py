"""Cutting text into the pieces that grammars and networks both tag."""

import re
import unicodedata
from functools import lru_cache
from itertools import accumulate, pairwise

import msgspec

LIMIT = 1000
"""How many characters of a text are read. It bounds the time that any one cell can take."""
SPACE = " "

_PIECE = re.compile(r"[0-9]+|[^\W\d_](?:[^\W\d_]|[\u0300-\u036f])*|\s+|.")


class Tokens(msgspec.Struct, gc=False):
    """Runs of digits, runs of letters, runs of white space and single symbols, in order.

    Token i is `text[offsets[i]:offsets[i + 1]]`, and `keys[i]` is that without case or accents.
    """

    text: str
    keys: list[str]
    offsets: list[int]

    def visible(self) -> list[int]:
        """The places of the tokens that are not white space."""
        return [place for place, key in enumerate(self.keys) if key != SPACE]

    def spaced(self) -> list[tuple[str, bool]]:
        """The key of each visible token, and whether white space or the start comes before it."""
        pairs = pairwise([SPACE, *self.keys])
        return [(key, before == SPACE) for before, key in pairs if key != SPACE]

    def keys_between(self, start: int, end: int) -> list[str]:
        """The keys of the tokens that make up `text[start:end]`."""
        return self.keys[self.offsets.index(start) : self.offsets.index(end)]

    def written(self, place: int) -> str:
        return self.text[self.offsets[place] : self.offsets[place + 1]]


def tokenize(text: str) -> Tokens:
    pieces = _PIECE.findall(text, 0, LIMIT)
    return Tokens(text, list(map(fold, pieces)), list(accumulate(map(len, pieces), initial=0)))


@lru_cache(maxsize=1 << 14)
def fold(piece: str) -> str:
    if piece.isspace():
        return SPACE
    if piece.isascii():
        return piece.lower()
    parts = unicodedata.normalize("NFKD", piece.replace("’", "'")).casefold()
    bare = "".join(part for part in parts if not unicodedata.combining(part))
    # "²" and "½" decompose into digits that the writer did not write.
    return bare if bare.strip() and not any(map(str.isdigit, bare)) else piece


def is_number(key: str) -> bool:
    return "0" <= key[0] <= "9"


def utf8(text: str) -> bytes:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace")
