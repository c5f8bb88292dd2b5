"""One amount from a statement's two columns, of money out and money in.

It is the size of whichever is filled. Both columns stay inputs, and so tell the direction.
"""

import re
from dataclasses import replace as replace_fields
from itertools import product
from typing import Any

import polars as pl

from fraudsieve.schema.spec import Spec
from fraudsieve.tables import vocabulary as known
from fraudsieve.tables.cells import as_text
from fraudsieve.tables.names import matches
from fraudsieve.tables.roles import guess_amount
from fraudsieve.tables.shapes import MOSTLY, Shape
from fraudsieve.tables.sources import Raw

_NOT_ZERO = "[1-9]"


def find_sides(spec: Spec, cells: pl.DataFrame) -> tuple[str, ...]:
    """The two columns of `--amount Debit+Credit`, or those that hold a table's only amount."""
    if spec.amount:
        parts = spec.amount.split("+")
        found = matches(parts, cells.columns)
        both = len(parts) == len(found) == 2 and spec.amount not in cells.columns
        return tuple(found[part] for part in parts) if both else ()
    if spec.columns:
        return ()
    dropped = matches(spec.drop, cells.columns).values()
    shapes = [Shape(column) for column in cells if column.name not in dropped]
    debits, credits = (
        [shape for shape in shapes if shape.words & side and shape.type == "number"]
        for side in (known.DEBIT, known.CREDIT)
    )
    for pair in product(debits, credits):
        debit, credit = (shape.cells for shape in pair)
        if (_filled(debit) != _filled(credit)).sum() >= MOSTLY * len(cells):
            others = [s for s in shapes if s not in debits + credits and s.words & known.AMOUNTS[0]]
            return () if guess_amount(others) else (debit.name, credit.name)
    return ()


def with_amount(raw: Raw, name: str, sides: tuple[str, ...]) -> Raw:
    """The table with one more column, which has each row's filled side as it was written."""
    if not sides or not set(sides) <= set(raw.cells.columns):
        return raw
    debit, credit = (raw.cells[side] for side in sides)
    if debit.dtype != credit.dtype:
        debit, credit = as_text(debit), as_text(credit)
    amount = debit.zip_with(_filled(debit) | credit.is_null(), credit)
    return replace_fields(raw, cells=raw.cells.with_columns(amount.alias(name)))


def either(debit: Any, credit: Any) -> Any:
    """`with_amount` for one event."""
    return debit if credit is None or re.search(_NOT_ZERO, str(debit)) else credit


def _filled(cells: pl.Series) -> pl.Series:
    filled = cells != 0 if cells.dtype.is_numeric() else as_text(cells).str.contains(_NOT_ZERO)
    return filled.fill_null(False)
