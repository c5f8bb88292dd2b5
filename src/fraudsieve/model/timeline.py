"""Which records count, and in what order."""

import polars as pl

from fraudsieve.features.layout import CLOCK_EVENTS, LATENESS, LEAD
from fraudsieve.schema.records import ID, TIME
from fraudsieve.schema.spec import Spec
from fraudsieve.tables import Table

ROW = "@row"
"""A record's row in its table; null for a stored record."""
_MEDIAN = CLOCK_EVENTS // 2
OPENING = _MEDIAN + 1
"""Which stored records count depends on this many of a table's first, and on their ties."""


def in_order(table: Table) -> pl.DataFrame:
    """The rows that are neither broken nor repeats, by time and then by position."""
    records = table.records.with_row_index(ROW)
    counted = table.faults.is_null() & table.repeats.is_null()
    return by_time(records if counted.all() else records.filter(counted))


def memory_span(spec: Spec) -> int:
    """How far behind the clock a record can still change a feature."""
    return spec.horizon_span + LATENESS + LEAD


def recent(records: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """What later events can see of records in order. Row numbers are not ids beyond their file."""
    records = records.drop(ROW, strict=False)
    if spec.timing != "clock":
        return records.clear()
    clock = records[TIME][max(len(records) - 1 - _MEDIAN, 0)]
    records = records.filter(pl.col(TIME) > clock - memory_span(spec))
    return (
        records.with_columns(pl.lit(None, pl.String).alias(ID))
        if spec.id_is_row_number
        else records
    )


def after_stored(stored: pl.DataFrame, records: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """A table's records in order, after the stored ones that precede it.

    The table is taken to begin at its fifth record, so that a few wrong dates in the past do not
    hide what is stored. A stored record that the table holds too is counted only in the table.
    """
    if stored.is_empty() or records.is_empty():
        return records
    opening = records.head(OPENING)
    stored = stored.filter(pl.col(TIME) <= opening[TIME][-1]).with_row_index(ROW)
    has_ids = stored[ID].is_not_null().all() and opening[ID].is_not_null().all()
    same = [TIME, ID] if has_ids else [TIME, *spec.fields]
    overlap = stored.filter(pl.col(TIME) >= opening[TIME][0])
    copies = overlap.join(opening.tail(1), on=same, how="semi", nulls_equal=True)[ROW]
    if len(copies):
        stored = stored.head(copies[0])
    tied = records.filter(pl.col(TIME) <= opening[TIME][-1])
    copies = overlap.join(tied, on=same, how="semi", nulls_equal=True)[ROW]
    stored = stored.filter(~pl.col(ROW).is_in(copies.implode()))
    stored = stored.with_columns(pl.lit(None, records[ROW].dtype).alias(ROW))
    return by_time(pl.concat([stored.select(records.columns), records]))


def by_time(records: pl.DataFrame) -> pl.DataFrame:
    """Records with equal times keep their order."""
    return records if records[TIME].is_sorted() else records.sort(TIME, maintain_order=True)
