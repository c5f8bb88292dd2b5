"""Ids that come twice. With the same values the later row is a copy, and otherwise a clash."""

import numpy as np
import polars as pl

from fraudsieve.schema.records import FAILED, ID, LABEL, LABEL_TIME
from fraudsieve.tables.cells import blank

CLASH = "is also the id of an earlier row with other values"


def find_repeats(records: pl.DataFrame, good: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Among the good rows: for each copy, the row that it repeats; and the rows that clash."""
    repeats = blank(pl.UInt32, len(records))
    ids = records[ID]
    hashes = np.sort(ids.drop_nulls().hash().to_numpy())
    if (hashes[1:] != hashes[:-1]).all():
        return repeats, pl.Series(dtype=pl.UInt32)
    rows = (ids.is_duplicated() & ids.is_not_null() & good).arg_true()
    shared = records[rows]
    first = shared.select(ID).with_row_index().select(pl.first("index").over(ID)).to_series()
    same = pl.repeat(True, len(rows), eager=True)
    for values in shared.drop(LABEL, LABEL_TIME, FAILED):
        same &= values.eq_missing(values.gather(first))
    later = rows.gather(first) != rows
    repeats.scatter(rows.filter(later & same), rows.gather(first).filter(later & same))
    return repeats, rows.filter(later & ~same)
