"""The notation of grammar rules.

pattern   sequence | sequence | ...
sequence  item item ...
item      [field:] (name | 'literal' | (pattern)) [? | * | +]
"""

import re

import msgspec

from fraudsieve.schema.errors import InputError

_LEXEME = re.compile(r"""'[^']+'|"[^"]+"|\w+:?|\S""")


class Name(msgspec.Struct, frozen=True):
    name: str


class Literal(msgspec.Struct, frozen=True):
    text: str


class Choice(msgspec.Struct, frozen=True):
    sequences: list[list["Item"]]


class Item(msgspec.Struct, frozen=True):
    """`field` names what the tokens of `body` are, or is empty. `repeat` is "", "?", "*" or "+"."""

    body: Name | Literal | Choice
    field: str
    repeat: str


def parse(pattern: str) -> Choice:
    ahead = _LEXEME.findall(pattern)[::-1]
    try:
        choice = _choice(ahead)
        if ahead:
            raise ValueError(ahead[-1])
    except (IndexError, ValueError) as error:
        raise InputError(
            f"The pattern {pattern!r} cannot be read: check its brackets and quotes."
        ) from error
    return choice


def _choice(ahead: list[str]) -> Choice:
    sequences = [[_item(ahead)]]
    while ahead and ahead[-1] != ")":
        if ahead[-1] == "|":
            ahead.pop()
            sequences.append([])
        sequences[-1].append(_item(ahead))
    return Choice(sequences)


def _item(ahead: list[str]) -> Item:
    field = ahead.pop()[:-1] if ahead[-1].endswith(":") else ""
    lexeme = ahead.pop()
    body: Name | Literal | Choice
    if lexeme == "(":
        body = _choice(ahead)
        ahead.pop()
    elif lexeme.isidentifier():
        body = Name(lexeme)
    elif len(lexeme) > 2 and lexeme[0] in "'\"":
        body = Literal(lexeme[1:-1])
    else:
        raise ValueError(lexeme)
    return Item(body, field, ahead.pop() if ahead and ahead[-1] in ("?", "*", "+") else "")
