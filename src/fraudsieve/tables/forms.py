"""Settling, for one table, the forms that a single value leaves open: 1,234 and 01/02/2024.

What the values prove comes first, then what training saw. In training a flag comes before both.
"""

import polars as pl
from msgspec.structs import replace

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Column, DateOrder, DecimalMark, Spec
from fraudsieve.tables.cells import sample, shown
from fraudsieve.tables.dates import IN_DOUBT
from fraudsieve.tables.moments import joined
from fraudsieve.tables.numbers import currencies, decimal_marks
from fraudsieve.tables.shapes import Shape
from fraudsieve.tables.sources import Raw

_YEAR_LAST = r"^\s*(?:[A-Za-z]+,? )?([0-9]{1,2})[-/. ] ?([0-9]{1,2})[-/. ] ?([0-9]{4}|[0-9]{2})"


def settle(spec: Spec, raw: Raw, training: bool) -> Spec:
    """The spec with each column's forms as this table has them."""
    if spec.id in raw.columns and Shape(raw.cells[spec.id]).long_numbers:
        ids = replace(spec.columns[spec.id], long_numbers=True)
        spec = replace(spec, columns=spec.columns | {spec.id: ids})
    spec = replace(spec, columns=spec.columns | _decimals(spec, raw, training))
    return replace(spec, columns=spec.columns | _dates(spec, raw, training))


def learn_currency(spec: Spec, raw: Raw) -> Spec:
    """Signs beside the amounts become a currency column if they differ, and are noted if not."""
    if not spec.amount or spec.currency or raw.cells[spec.amount].dtype != pl.String:
        return spec
    signs = currencies(raw.cells[spec.amount]).drop_nulls().unique()
    if len(signs) > 1:
        name = f"{spec.amount} currency"
        column = Column("category", within=spec.amount)
        return replace(spec, currency=name, columns=spec.columns | {name: column})
    amount = replace(spec.columns[spec.amount], currency=signs[0] if len(signs) else "")
    return replace(spec, columns=spec.columns | {spec.amount: amount})


def _decimals(spec: Spec, raw: Raw, training: bool) -> dict[str, Column]:
    names = [name for name in spec.of_kind("number") if name in raw.columns]
    if spec.time in raw.columns and (spec.timing == "order" or spec.time_unit):
        names.append(spec.time)
    marks = {name: decimal_marks(raw.cells[name]) for name in names}
    proven = {mark for mark, _ in marks.values() if mark}
    if raw.separators != {""} and any(dtype.is_float() for dtype in raw.cells.dtypes):
        proven.add(".")
    shared = next(iter(proven)) if len(proven) == 1 else None
    columns = {}
    for name, (mark, doubtful) in marks.items():
        column = spec.columns[name]
        mark = (spec.decimal if training else None) or mark
        if raw.cells[name].dtype.is_float() and raw.separators != {""}:
            mark = "."
        mark = mark or shared or column.decimal or spec.decimal
        if mark is None and doubtful:
            mark = _likely_mark(raw, name, doubtful)
        columns[name] = replace(column, decimal=mark)
    return columns


def _likely_mark(raw: Raw, name: str, doubtful: str) -> DecimalMark:
    """Every mark in the column has three digits after it, and no other column helps."""
    cells = raw.cells[name]
    if "." in doubtful and ";" not in raw.separators:
        return "."
    if "," in doubtful and not sample(cells).str.contains(",").all():
        return "."
    raise InputError(
        f"{raw.place(cells.index_of(doubtful) or 0)}: {name} {shown(doubtful)} could have a "
        "decimal mark or a thousands mark; train with --decimal . or --decimal , to say which.",
        name,
    )


def _dates(spec: Spec, raw: Raw, training: bool) -> dict[str, Column]:
    names = [name for name in (spec.time, spec.label_time, *spec.of_kind("time")) if name]
    times = {
        spec.parts(name)[0]: joined(spec, name, raw.cells)
        for name in names
        if spec.parts(name)[0] in raw.columns
    }
    known = {name: spec.columns[name].date_order or spec.date_order for name in times}
    orders = {name: _date_order(cells, known[name]) for name, cells in times.items()}
    proven = {order for order, _ in orders.values() if order}
    shared = next(iter(proven)) if len(proven) == 1 else None
    columns = {}
    for name, (order, doubtful) in orders.items():
        column = spec.columns[name]
        order = (spec.date_order if training else None) or order or shared or known[name]
        if order is None and doubtful is not None:
            value = times[name][doubtful]
            if "." in value[:3]:
                order = "dmy"
            elif training and column.kind == "time" and name not in spec.keep:
                columns[name] = Column("unused", f"its dates {IN_DOUBT}")
                continue
            else:
                raise InputError(
                    f"{raw.place(doubtful)}: {name} {shown(value)} {IN_DOUBT}; train with "
                    "--date-order dmy or mdy, or write it as 2024-01-31.",
                    name,
                )
        serial = column.serial or Shape(times[name]).serial
        columns[name] = replace(column, date_order=order, serial=serial)
    return columns


def _date_order(cells: pl.Series, known: DateOrder | None) -> tuple[DateOrder | None, int | None]:
    """The order that a column's dates prove; failing that, the first row that depends on it."""
    if cells.dtype != pl.String or not sample(cells).str.contains(_YEAR_LAST).any():
        return None, None
    for part in (sample(cells), cells):
        found = part.str.extract_groups(_YEAR_LAST).struct.unnest()
        first, second, years = found.cast(pl.Int16)
        # In 24/01/31 the year may come first: it is the part that hardly changes.
        if (years <= 31).all() and (second <= 12).all():
            steady = first.n_unique() <= 3 and years.n_unique() > 2 * first.n_unique() + 3
            if steady or known == "ymd":
                return "ymd", None
        days_first = ((first > 12) & (first <= 31) & (second <= 12)).sum()
        months_first = ((second > 12) & (second <= 31) & (first <= 12)).sum()
        if max(days_first, months_first) >= (1 if part is cells else 10):
            return ("dmy" if days_first >= months_first else "mdy"), None
    doubtful = (first != second).arg_true()
    return None, doubtful[0] if len(doubtful) else None
