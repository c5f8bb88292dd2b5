"""Parsing one piece of a table that is too long to hold, on any machine.

A piece's rows are records with the columns below. What only the whole table can settle is left to
`survey`, which needs nothing but each piece's `Summary`.
"""

from collections import Counter

import msgspec
import polars as pl
from msgspec.structs import replace

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ID, LABEL, TIME
from fraudsieve.schema.spec import Column, Spec
from fraudsieve.tables.cards import fingerprint
from fraudsieve.tables.cells import blank
from fraudsieve.tables.forms import settle
from fraudsieve.tables.moments import landmarks, repeats_an_hour
from fraudsieve.tables.names import FAULT, ROW
from fraudsieve.tables.numbers import currencies
from fraudsieve.tables.reading import checked, has_tokens, parsed
from fraudsieve.tables.repeats import CLASH, find_repeats
from fraudsieve.tables.sources import Raw
from fraudsieve.tables.table import Fault, Faults, refusal

REPEATS = "@repeats"
"""Int64. For a copy, the ROW that it repeats. ROW counts from 0 through the whole table."""
COUNTED = pl.col(FAULT).is_null() & pl.col(REPEATS).is_null()
"""The rows that are neither broken nor copies. FAULT says what is wrong with a row."""


class Breakage(msgspec.Struct, frozen=True):
    """The rows with one kind of fault, and the sentence that refuses a table for having many."""

    kind: str
    rows: int
    refusal: str


class Summary(msgspec.Struct, frozen=True):
    """`forms` are the columns that this piece reads otherwise than its spec does.

    With a `doubt` about a form, the piece was not parsed. `id_type` names the type of the id
    column, if there is one, and `secret` identifies what made its card numbers tokens.
    """

    place: str
    rows: int
    doubt: str = ""
    forms: dict[str, Column] = {}
    labelled: bool = False
    id_type: str = ""
    secret: str = ""
    broken: list[Breakage] = []
    notes: list[str] = []
    landmarks: list[tuple[int, int | None]] = []


def parse_piece(raw: Raw, spec: Spec) -> tuple[pl.DataFrame, Summary]:
    """The records with FAULT. `Survey.placed` adds the other columns."""
    raw = checked(raw, spec)
    try:
        settled = _with_currency(settle(spec, raw, training=False), raw)
    except InputError as doubt:
        return pl.DataFrame(), Summary(raw.place(0), len(raw.cells), str(doubt))
    faults = Faults(raw, spec)
    table = parsed(raw, spec, settled, faults)
    records, times = table.records, table.records[TIME]
    firsts = {fault.kind: row for row, fault in sorted(faults.rows.items(), reverse=True)}
    marks = landmarks(times, spec.timezone).to_list() if repeats_an_hour(spec) else []
    summary = Summary(
        raw.place(0),
        len(records),
        forms={name: form for name, form in settled.columns.items() if form != spec.columns[name]},
        labelled=records[LABEL].null_count() < len(records),
        id_type="" if table.ids is None else str(table.ids.dtype),
        secret=fingerprint() if any(map(has_tokens, records)) else "",
        broken=[
            Breakage(
                kind, rows, str(refusal(spec, raw.place(firsts[kind]), faults.rows[firsts[kind]]))
            )
            for kind, rows in table.causes().items()
        ],
        notes=table.notes,
        landmarks=list(zip(marks, times.gather(marks), strict=True)),
    )
    return records.with_columns(table.faults.alias(FAULT)), summary


def _with_currency(spec: Spec, raw: Raw) -> Spec:
    """Where training saw no sign beside the amounts, the commonest one is a form like any other."""
    name = spec.amount
    if not name or spec.currency or spec.columns[name].currency:
        return spec
    if raw.cells[name].dtype != pl.String:
        return spec
    signs = Counter(currencies(raw.cells[name]).drop_nulls()).most_common(1)
    amount = replace(spec.columns[name], currency=signs[0][0] if signs else "")
    return replace(spec, columns=spec.columns | {name: amount})


def with_repeats(rows: pl.DataFrame, spec: Spec) -> tuple[pl.DataFrame, list[Breakage]]:
    """Mark the copies and clashes among rows in order of ROW, which hold every use of their ids."""
    if not spec.id or spec.id_is_row_number:
        return rows, []
    repeats, clashes = find_repeats(rows.drop(ROW, FAULT, REPEATS), rows[FAULT].is_null())
    faults = [Fault(CLASH, spec.id, value) for value in rows[ID].gather(clashes)]
    said = pl.Series(list(map(str, faults)), dtype=pl.String)
    rows = rows.with_columns(
        rows[ROW].gather(repeats).alias(REPEATS),
        pl.col(FAULT).fill_null(blank(pl.String, len(rows)).scatter(clashes, said)),
    )
    if not faults:
        return rows, []
    error = refusal(spec, f"Transaction {rows[ROW][clashes[0]] + 1:,} of the table", faults[0])
    return rows, [Breakage(faults[0].kind, len(faults), str(error))]


def spread(results: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Results by ROW, for each of `rows`: a copy gets its original's, and a broken row blanks."""
    wanted = rows.select(pl.coalesce(REPEATS, ROW).alias(ROW))
    if not wanted[ROW].equals(results[ROW]):
        results = wanted.join(results, on=ROW, how="left", maintain_order="left")
    return results.drop(ROW)
