"""Column names: their words, and finding one that was written another way."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import FAILED, ID, LABEL, LABEL_TIME, TIME
from fraudsieve.tables.cards import mask_text

FILE, ROW, FAULT = "@file", "@row", "@fault"
"""Columns that a reader adds: where a row came from, and what is wrong with its layout."""
UNNAMED = "unnamed"

_RESERVED = (ID, TIME, LABEL, LABEL_TIME, FAILED, FILE, ROW, FAULT)
_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W\d_]+|\d+")


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare)


def words(name: str) -> list[str]:
    """`nameOrig` and `Name (orig.)` are both ["name", "orig"]."""
    return _WORD.findall(_BOUNDARY.sub(" ", unaccented(name)).casefold())


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(unaccented(text).casefold().split())


def plain(name: str) -> str:
    """What stays the same when a name is written in another case, or with other spacing."""
    return "".join(words(name)) or name


def headings(cells: Iterable[object]) -> list[str]:
    """Distinct, tidy names for the cells of a header."""
    names: dict[str, None] = dict.fromkeys(_RESERVED)
    for place, cell in enumerate(cells, 1):
        text = unicodedata.normalize("NFC", "" if cell is None else str(cell))
        name = first = mask_text(" ".join(text.replace("\ufeff", "").split()))
        if name.startswith("^") or name == "*":
            # Polars would take such a name for a pattern.
            name = first = name.lstrip("^*")
        if not name:
            name = first = f"{UNNAMED} {place}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{first} {copy}"
        names[name] = None
    return list(names)[len(_RESERVED) :]


def matches(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """For each wanted name that is present, how it is written there. Exact names come first."""
    wanted, spare = list(wanted), dict.fromkeys(present)
    found = {name: name for name in wanted if name in spare}
    loose = {plain(name): name for name in reversed(spare) if name not in found}
    for name in wanted:
        if name not in found and plain(name) in loose:
            found[name] = loose.pop(plain(name))
    return found


def no_such_column(source: str, name: str, present: list[str], use: str) -> InputError:
    close = get_close_matches(name, present, n=1)
    listed = ", ".join(column[:40] for column in present[:12]) + (", ..." * (len(present) > 12))
    hint = f"did you mean {close[0]!r}?" if close else f"its columns are {listed}."
    return InputError(f"{source} has no column {name!r} {use}; {hint}", name)
