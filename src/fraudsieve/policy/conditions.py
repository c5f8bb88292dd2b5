"""Conditions in SQL's expression language, run by SQLite on a database with nothing in it.

A condition is cut into tokens first. Only values, known names, operators and a few functions pass,
so it cannot become a query, and reaches no table or file.
"""

import math
import re
import sqlite3
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

import numpy as np

from fraudsieve.schema.arrays import Mask
from fraudsieve.schema.errors import InputError
from fraudsieve.tables.keys import category

LONGEST = 4000
_TOKEN = re.compile(
    r"""\s+ | (?P<text>'(?:[^'\0]|'')*') | (?P<name>"(?:[^"]|"")+"|[^\W\d]\w*)
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w))
    | (?P<sign><>|[<>!=]=|\|\||-(?!-)|/(?!\*)|[+*%<>=(),])""",
    re.VERBOSE,
)
_KEYWORDS = {"and", "or", "not", "in", "is", "null", "like", "between", "true", "false"}
_KEYWORDS |= {"case", "when", "then", "else", "end"}
FUNCTIONS = ("abs", "coalesce", "instr", "length", "max", "min", "mod", "nullif", "round", "substr")
_COMPARING = {"=", "==", "!=", "<>", "<", "<=", ">", ">=", "not", "is", "in", "between", "(", ","}
_BITS, _ROWS = 62, 64
"""Conditions whose results share one integer, and rows for one run of the statement."""


class Conditions:
    """`types` says of each name that a condition may use whether it holds text.

    Names and text match in any letter case. A comparison with a blank is not true, as in SQL.
    """

    def __init__(self, conditions: Sequence[str], types: Mapping[str, bool]) -> None:
        self.names: list[str] = []
        """The names that the conditions use, in the order that `match` takes their values."""
        self._types = types
        self._spellings = {name.casefold(): name for name in types}
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.create_function("mod", 2, _remainder, deterministic=True)
        self._count = len(conditions)
        flags = [
            f"CASE WHEN ({self._translated(condition)}) THEN {1 << number % _BITS} ELSE 0 END"
            for number, condition in enumerate(conditions)
        ]
        groups = (flags[start : start + _BITS] for start in range(0, len(flags), _BITS))
        self._select = ", ".join(f"group_concat({' + '.join(group)})" for group in groups)

    def match(self, columns: Sequence[Sequence[object]], rows: int) -> Mask:
        """(rows, conditions): which hold. `columns` has the values of each of `names`."""
        width = len(columns) + 1
        values = [value for row in zip(range(rows), *columns, strict=True) for value in row]
        packed = []
        for start in range(0, rows, _ROWS):
            part = values[start * width : (start + _ROWS) * width]
            table = ", ".join([f"({', '.join('?' * width)})"] * (len(part) // width))
            lists = self._database.execute(f"SELECT {self._select} FROM (VALUES {table})", part)
            packed.append([np.array(text.split(","), np.int64) for text in lists.fetchone()])
        numbers = np.arange(self._count)
        return np.asarray(np.hstack(packed).T[:, numbers // _BITS] >> numbers % _BITS & 1, bool)

    def _translated(self, condition: str) -> str:
        if not 0 < len(condition.strip()) <= LONGEST:
            raise InputError(f"A condition has from 1 to {LONGEST:,} characters.", "condition")
        pieces: list[tuple[int, str]] = []
        place = depth = 0
        while place < len(condition):
            token = _TOKEN.match(condition, place)
            if token is None:
                unclosed = condition[place] in "'\""
                raise _mistake(condition, place, "the quote is not closed" if unclosed else "")
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if depth < 0:
                raise _mistake(condition, place, "this bracket closes nothing")
            if token.lastgroup:
                pieces.append((place, self._piece(token, pieces[-1][1] if pieces else "")))
            place = token.end()
        if depth:
            raise _mistake(condition, place, "a bracket is not closed")
        self._check(condition, pieces)
        _check_text_against_numbers(condition, pieces)
        return " ".join(piece for _, piece in pieces)

    def _piece(self, token: re.Match[str], previous: str) -> str:
        written, following = token[0], token.string[token.end() :].lstrip()
        if token.lastgroup == "text":
            text = category(written[1:-1].replace("''", "'")) or ""
            return "'{}'".format(text.replace("'", "''"))
        if written == "%":  # SQLite's drops the fractions first
            raise _mistake(token.string, token.start(), "write a remainder as mod(amount, 100)")
        if written == "/":
            return "* 1.0 /"  # so that 1 / 2 is not 0
        if token.lastgroup != "name" or written.lower() in _KEYWORDS:
            if written.lower() == "null" and previous in ("=", "==", "!=", "<>"):
                raise _mistake(token.string, token.start(), "write IS NULL or IS NOT NULL")
            return written
        if following.startswith("("):
            if written.lower() not in FUNCTIONS:
                raise _mistake(
                    token.string, token.start(), f"the functions are {', '.join(FUNCTIONS)}"
                )
            return written
        bare = written[1:-1].replace('""', '"') if written[0] == '"' else written
        name = bare if bare in self._types else self._spellings.get(bare.casefold())
        if name is None:
            close = get_close_matches(bare, self._types, 1)
            hint = f"did you mean {close[0]}?" if close else "text goes in 'single quotes'"
            raise _mistake(
                token.string, token.start(), f"there is no such field or feature; {hint}"
            )
        if name not in self.names:
            self.names.append(name)
        return (
            f"CAST(column{self.names.index(name) + 2} AS {'TEXT' if self._types[name] else 'REAL'})"
        )

    def _check(self, condition: str, pieces: list[tuple[int, str]]) -> None:
        """SQLite does not say where a mistake is, so look for the shortest start that has it."""
        nulls = ", ".join(["NULL"] * (len(self.names) + 1))

        def error(count: int, ending: str) -> str:
            sql = " ".join(piece for _, piece in pieces[:count])
            try:
                self._database.execute(f"SELECT 1 FROM (VALUES ({nulls})) WHERE ({sql}{ending}")
            except sqlite3.Error as refusal:
                return str(refusal)
            return ""

        if cause := error(len(pieces), ")"):
            for count, (place, _) in enumerate(pieces, 1):
                if "syntax" in error(count, ""):
                    raise _mistake(condition, place, "")
            raise _mistake(
                condition, len(condition), "it is unfinished" if "syntax" in cause else cause
            )


def _remainder(value: object, divisor: object) -> float | None:
    if isinstance(value, int | float) and isinstance(divisor, int | float):
        return math.fmod(value, divisor) if divisor and math.isfinite(value) else None
    return None


def _check_text_against_numbers(condition: str, pieces: list[tuple[int, str]]) -> None:
    """In SQLite every number is less than any text, so `amount < '5,000'` would always hold."""
    number, text = False, None
    for place, piece in pieces:
        if piece.endswith("AS REAL)"):
            number = True
        elif piece[0] == "'":
            text = text if re.fullmatch(r"'-?[0-9]+(\.[0-9]+)?'", piece) else place
        elif piece.lower() not in _COMPARING:
            number, text = False, None
        if number and text is not None:
            raise _mistake(condition, text, "text cannot be compared with a number or a time")


def _mistake(condition: str, place: int, why: str) -> InputError:
    near = f" ({condition[place:].split()[0][:30]})" if condition[place:].strip() else ""
    sentence = (
        f"The condition is wrong at character {place + 1}{near}: {why or 'this cannot come here'}"
    )
    return InputError(sentence if sentence.endswith("?") else f"{sentence}.", "condition")
