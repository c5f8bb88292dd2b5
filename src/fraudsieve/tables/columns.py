"""Parsing a table's columns by their kinds."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl

from fraudsieve.schema.records import FAILED, ID, LABEL_TIME, TIME
from fraudsieve.schema.spec import Column, Spec
from fraudsieve.tables.cells import Parsed, as_text
from fraudsieve.tables.keys import category, identifier, key, long_identifier, prose, texts
from fraudsieve.tables.moments import clock_for, joined, repeats_an_hour, second_pass
from fraudsieve.tables.numbers import A_CARD, CARD_SIZED, currencies, holds_card, numbers
from fraudsieve.tables.sources import Raw
from fraudsieve.tables.statuses import is_failure
from fraudsieve.tables.table import Faults

BLANK = "is blank"


def other_currency(expected: str) -> str:
    return f"is not in {expected.upper()} like the other amounts"


def parse_columns(raw: Raw, spec: Spec, faults: Faults) -> dict[str, pl.Series]:
    """The columns of the records that this table has, all but the label."""
    roles = {TIME: spec.time, ID: spec.id, LABEL_TIME: spec.label_time, FAILED: spec.status}
    sources = {target: name for target, name in roles.items() if name}
    sources |= {name: spec.columns[name].within or name for name in spec.fields}
    cells = {
        target: joined(spec, name, raw.cells)
        for target, name in sources.items()
        if spec.parts(name)[0] in raw.columns
    }
    # Polars releases the interpreter while it works, so columns are parsed side by side.
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        parsed = list(pool.map(partial(_parse, spec, raw.whole), cells, cells.values()))
    for target, column in zip(cells, parsed, strict=True):
        if column.causes:
            faults.add(sources[target], cells[target], column.causes)
    return {target: column.values for target, column in zip(cells, parsed, strict=True)}


def _parse(spec: Spec, whole: bool, target: str, cells: pl.Series) -> Parsed:
    if target == TIME:
        times = _required(clock_for(spec, spec.time or "").moments(cells))
        if not (whole and repeats_an_hour(spec)):
            return times
        return Parsed(second_pass(times.values, spec.timezone), times.causes)
    if target == LABEL_TIME:
        return clock_for(spec, cells.name).moments(cells)
    if target == ID:
        return texts(
            cells, long_identifier if spec.columns[cells.name].long_numbers else identifier
        )
    if target == FAILED:
        status = texts(cells, category)
        failures = [text for text in status.values.drop_nulls().unique() if is_failure(spec, text)]
        return Parsed(
            status.values.is_in(pl.Series(failures, dtype=pl.String).implode()), status.causes
        )
    column = spec.columns[target]
    if target == spec.amount:
        return _amounts(spec, cells)
    if column.within:
        return Parsed(currencies(cells))
    if column.kind == "number":
        return _numbers(cells, column)
    if column.kind == "time":
        return clock_for(spec, target).moments(cells)
    if target in spec.text:
        return texts(cells, prose)
    return texts(cells, key if column.kind == "key" else category)


def _numbers(cells: pl.Series, column: Column) -> Parsed:
    parsed = numbers(cells, column.decimal)
    if column.long_numbers:
        return parsed
    values = parsed.values
    cards = [row for row in (values >= CARD_SIZED[0]).arg_true() if holds_card(values[row])]
    if not cards:
        return parsed
    return Parsed(values.clone().scatter(cards, None), parsed.causes | dict.fromkeys(cards, A_CARD))


def _amounts(spec: Spec, cells: pl.Series) -> Parsed:
    column = spec.columns[cells.name]
    # Widened as it stands, a 32-bit 12.3 would gain digits that its CSV spelling lacks.
    amounts = _numbers(as_text(cells) if cells.dtype == pl.Float32 else cells, column)
    if spec.currency is None and cells.dtype == pl.String:
        signs = currencies(cells)
        if signs.null_count() < len(signs):
            expected = column.currency or signs.drop_nulls().mode().sort()[0]
            foreign = dict.fromkeys((signs != expected).arg_true(), other_currency(expected))
            amounts = Parsed(amounts.values, foreign | amounts.causes)
    if column.sides:
        amounts = Parsed(amounts.values.abs(), amounts.causes)
    return amounts if column.optional else _required(amounts)


def _required(parsed: Parsed) -> Parsed:
    if not parsed.values.has_nulls():
        return parsed
    blanks = dict.fromkeys(parsed.values.is_null().arg_true(), BLANK)
    return Parsed(parsed.values, blanks | parsed.causes)
