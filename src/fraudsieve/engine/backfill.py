"""Adding events to the log without deciding them."""

from hashlib import blake2b

import msgspec
import polars as pl

from fraudsieve.engine.decider import Decider
from fraudsieve.engine.replay import absorb
from fraudsieve.features.layout import LATENESS
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import BACKFILLED, LAST_EVENT_KIND, Entry, now
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import FAILED, ID, LABEL, LABEL_TIME, TIME
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.times import to_datetime

BODY = "@body"
ROWS_AT_ONCE = 5000
"""Few enough that a server beside an ingest is not kept waiting."""


def with_bodies(records: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """Each record's id, time and body. A record without a real id gets one made from its values,
    so that the same file ingested twice counts once."""
    ids = records[ID]
    if spec.id_is_row_number or ids.has_nulls():
        values = _as_json([TIME, *sorted(spec.fields)])
        copies = pl.int_range(pl.len()).over(values)
        texts = records.select(pl.concat_str(values, copies)).to_series()
        made = [f"row-{blake2b(text.encode(), digest_size=10).hexdigest()}" for text in texts]
        ids = (
            pl.Series(made, dtype=pl.String)
            if spec.id_is_row_number
            else ids.fill_null(pl.Series(made))
        )
    body = _as_json([TIME, LABEL, LABEL_TIME, FAILED, *spec.fields])
    return records.select(ids.alias(ID), TIME, body.alias(BODY))


def _as_json(names: list[str]) -> pl.Expr:
    return pl.struct(pl.selectors.by_name(names)).struct.json_encode()


def not_on_record(ledger: Ledger, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows whose id the log does not have at that time, and has not erased."""
    known = {
        (identity, msgspec.json.decode(entry.body).get(TIME))
        for identity, entries in ledger.about(rows[ID].to_list(), erased=True).items()
        for entry in entries
        if entry.kind <= LAST_EVENT_KIND
    }
    return rows.filter([pair not in known for pair in rows.select(ID, TIME).iter_rows()])


def check_not_too_late(rows: pl.DataFrame, clock: int) -> None:
    """The log only grows at its end, and rows far behind it would all count as one moment. A few
    can only be wrongly dated."""
    if (rows[TIME] < clock - LATENESS).sum() > 4:
        raise InputError(
            "These rows begin over 7 days before the ledger's latest traffic "
            f"({to_datetime(clock):%Y-%m-%d}); ingest before going live, and the oldest file first."
        )


def append_backfill(ledger: Ledger, decider: Decider, seq: int, rows: pl.DataFrame) -> int:
    """Append rows after `seq`, inside `ledger.writing()`, and return the last one's seq."""
    position, at = decider.history.position, now()
    pairs = list(enumerate(rows.select(ID, BODY).iter_rows()))

    def entries(clock: int) -> list[Entry]:
        return [
            Entry(seq + 1 + n, BACKFILLED, identity, position + n, clock, at, body)
            for n, (identity, body) in pairs
        ]

    absorb(decider, entries(0))
    ledger.append(entries(decider.history.clock))
    return seq + len(rows)
