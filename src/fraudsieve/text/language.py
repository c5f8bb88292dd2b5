"""The data files that grammars are compiled from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec

from fraudsieve.schema.errors import InputError
from fraudsieve.text.tokens import tokenize

BUILT_IN = tuple(sorted((Path(__file__).parent / "languages").glob("*.toml")))

DateOrder = Literal["dmy", "mdy"]
Item = TypeVar("Item")
Rule = tuple[Annotated[float, msgspec.Meta(gt=0, le=1000)], str]
"""A cost and a pattern."""


class Digits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Runs of digits, by inclusive bounds, and by whether they start with a zero."""

    length: tuple[int, int]
    value: tuple[int, int] | None = None
    padded: bool | None = None

    def holds(self, run: str) -> bool:
        return (
            self.length[0] <= len(run) <= self.length[1]
            and self.padded in (None, run[0] == "0")
            and (self.value is None or self.value[0] <= int(run) <= self.value[1])
        )


class Language(msgspec.Struct, forbid_unknown_fields=True):
    """One file, or the union of several. `words` holds table -> meaning -> spellings."""

    numbers: dict[str, Digits] = {}
    words: dict[str, dict[str, list[str]]] = {}
    parts: dict[str, list[str]] = {}
    rules: dict[str, list[Rule]] = {}
    loose: dict[str, list[Rule]] = {}

    def add(self, other: "Language") -> None:
        self.numbers |= other.numbers
        for table, meanings in other.words.items():
            _extend(self.words.setdefault(table, {}), meanings)
        _extend(self.parts, other.parts)
        _extend(self.rules, other.rules)
        _extend(self.loose, other.loose)

    def meanings(self, table: str) -> dict[tuple[str, ...], str]:
        """The meaning of each spelling in a table, by the keys of its tokens."""
        return {
            tuple(tokenize(spelling).keys): meaning
            for meaning, spellings in self.words[table].items()
            for spelling in spellings
        }


def read_languages(paths: Iterable[str | Path]) -> Language:
    union = Language()
    for path in paths:
        try:
            union.add(msgspec.toml.decode(Path(path).read_bytes(), type=Language))
        except (OSError, UnicodeDecodeError, msgspec.MsgspecError) as error:
            raise InputError(f"{path} cannot be read as a language file: {error}.") from error
    return union


def _extend(lists: dict[str, list[Item]], more: dict[str, list[Item]]) -> None:
    for name, items in more.items():
        lists.setdefault(name, []).extend(items)
