"""The decisions of a period as a table."""

import msgspec
import polars as pl

from fraudsieve.engine.decision import Decision
from fraudsieve.ledger.ledger import BLOCK, LAST_SEQ, Ledger
from fraudsieve.ledger.records import LABELLED, Label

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
    (SELECT body FROM log WHERE id = e.id AND kind = {LABELLED} ORDER BY seq DESC LIMIT 1)
FROM decisions d JOIN log e ON e.seq = d.seq
WHERE d.seq > ? AND coalesce(d.time, e.at) >= ? AND coalesce(d.time, e.at) < ?
ORDER BY d.seq LIMIT {BLOCK}
"""


def decisions_between(ledger: Ledger, since: int | None, until: int | None) -> pl.DataFrame:
    """From `since` up to but without `until`, by the transaction's own time if it has one."""
    bounds = [-LAST_SEQ if since is None else since, LAST_SEQ if until is None else until]
    blocks, seq = [pl.DataFrame(schema=_COLUMNS)], 0
    while rows := ledger.database.run(_QUERY, [seq, *bounds]):
        blocks.append(pl.DataFrame([_row(*row[1:]) for row in rows], _COLUMNS, orient="row"))
        seq = rows[-1][0]
    return pl.concat(blocks).with_columns(
        pl.col("time", "decided_at").cast(pl.Datetime("us", "UTC"))
    )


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
