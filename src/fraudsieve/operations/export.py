"""The decisions of a period as a table."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
import polars as pl

from fraudsieve.engine.decision import Decision
from fraudsieve.ledger.ledger import BLOCK, LAST_SEQ, Ledger
from fraudsieve.ledger.records import LABELLED, REPEATED, Label
from fraudsieve.tables.output import write_pieces

_COLUMNS = {
    "id": pl.String,
    "time": pl.Int64,
    "decided_at": pl.Int64,
    "amount": pl.Float64,
    "score": pl.Float64,
    "predicted": pl.String,
    "action": pl.String,
    "observed": pl.String,
    "reasons": pl.String,
    "label": pl.String,
    "model": pl.String,
    "event": pl.String,
}
_QUERY = f"""
SELECT d.seq, d.time, e.at, d.amount, d.answer, d.sent,
    (SELECT body FROM log WHERE id = e.id AND kind = {LABELLED}
        AND (position = e.position OR e.kind = {REPEATED}) ORDER BY seq DESC LIMIT 1)
FROM decisions d JOIN log e ON e.seq = d.seq
WHERE d.seq > ? AND coalesce(d.time, e.at) >= ? AND coalesce(d.time, e.at) < ?
ORDER BY d.seq LIMIT {BLOCK}
"""


def export(
    ledger: Ledger, out: Path, since: int | None, until: int | None, doubts: Mapping[str, str]
) -> int:
    """Write a period's decisions, and return how many they were. `doubts` says by id why some
    cannot be verified."""
    sizes = []

    def pieces() -> Iterator[pl.DataFrame]:
        for piece in _pieces(ledger, since, until):
            sizes.append(len(piece))
            if doubts:
                why = pl.Series([doubts.get(identity) for identity in piece["id"]], dtype=pl.String)
                piece = piece.with_columns(unverifiable=why)
            yield piece

    write_pieces(pieces(), out)
    return sum(sizes)


def _pieces(ledger: Ledger, since: int | None, until: int | None) -> Iterator[pl.DataFrame]:
    """From `since` up to but without `until`, by the transaction's own time if it has one. They
    come in pieces, of which the last is empty."""
    bounds = [-LAST_SEQ if since is None else since, LAST_SEQ if until is None else until]
    seq: int | None = 0
    while seq is not None:
        rows = ledger.database.run(_QUERY, [seq, *bounds])
        piece = pl.DataFrame([_row(*row[1:]) for row in rows], _COLUMNS, orient="row")
        yield piece.with_columns(pl.col("time", "decided_at").cast(pl.Datetime("us", "UTC")))
        seq = rows[-1][0] if rows else None


def _row(
    time: int | None, at: int, amount: float | None, answer: str, sent: str, label: str | None
) -> tuple[object, ...]:
    decision = msgspec.json.decode(answer, type=Decision)
    return (
        decision.id,
        time,
        at,
        amount,
        decision.score,
        decision.predicted,
        decision.action,
        decision.observed,
        "; ".join(decision.reasons),
        label and msgspec.json.decode(label, type=Label).name,
        decision.model,
        sent,
    )
