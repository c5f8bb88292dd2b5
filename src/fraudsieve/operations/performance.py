"""Precision and recall of live decisions, period by period, as their labels mature."""

from itertools import pairwise

import msgspec
import polars as pl

from fraudsieve.engine.replay import records_of
from fraudsieve.evaluation.intervals import Estimate, proportion
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import DECIDED, LABELLED
from fraudsieve.operations.traffic import seq_at
from fraudsieve.operations.truth import SEQ, TRUTH, Hindsight
from fraudsieve.schema.records import NORMAL, TIME
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.times import DAY

PERIOD, PERIODS = 7 * DAY, 12
MOST_SCANNED, _MOST_READ = 2_000_000, 20_000
"""The log's last rows that are searched, and the flagged and the frauds that are read from them."""
_FLAGGED = """SELECT d.seq, e.id FROM decisions d JOIN log e ON e.seq = d.seq
    WHERE d.seq > ? AND d.action > 0 ORDER BY d.seq DESC LIMIT ?"""
_FRAUDS = f"""SELECT seq, id FROM log WHERE seq > ? AND kind = {LABELLED} AND body NOT LIKE ?
    ORDER BY seq DESC LIMIT ?"""
_NORMAL_LABEL = f'{{"index":{NORMAL},%'


class Period(msgspec.Struct, frozen=True, kw_only=True):
    """The decisions of up to a week. A flagged one was reviewed or blocked: it was a fraud that was
    `caught`, or `good`, or is still `unknown`. A `missed` fraud was allowed.

    Until the period is `mature`, `precision` rests on early verdicts, and there is no `recall`.
    """

    start: int
    end: int
    mature: bool
    decisions: int
    caught: int
    good: int
    unknown: int
    missed: int
    precision: Estimate | None
    recall: Estimate | None


def performance(ledger: Ledger, spec: Spec, present: int, head: int) -> list[Period]:
    """The periods with decisions, oldest first. The last holds those within the label delay."""
    edges = [present - spec.delay - weeks * PERIOD for weeks in range(PERIODS, -1, -1)]
    seqs = [*(seq_at(ledger, spec, edge, head) for edge in edges), head]
    after = max(seqs[0], head - MOST_SCANNED)
    flagged = ledger.database.run(_FLAGGED, [after, _MOST_READ])
    frauds = ledger.database.run(_FRAUDS, [after, _NORMAL_LABEL, _MOST_READ])
    after = max([after, *(rows[-1][0] for rows in (flagged, frauds) if len(rows) == _MOST_READ)])
    about = ledger.about({identity for _, identity in flagged + frauds if identity})
    entries = [entry for some in about.values() for entry in some]
    events = [entry for entry in entries if entry.kind == DECIDED]
    rows = Hindsight.of(ledger, spec, entries).settle(events, records_of(events, spec))
    is_flagged = pl.col(SEQ).is_in(pl.Series([seq for seq, _ in flagged], dtype=pl.Int64).implode())
    rows = rows.select(SEQ, TRUTH, flagged=is_flagged)
    periods = []
    for number, (low, high) in enumerate(pairwise(max(seq, after) for seq in seqs)):
        sql = "SELECT count(*), min(seq), max(seq) FROM decisions WHERE seq > ? AND seq <= ?"
        ((count, first, last),) = ledger.database.run(sql, [low, high])
        if count:
            start, end = (_moment(ledger, spec, seq) for seq in (first, last))
            some = rows.filter(pl.col(SEQ).is_between(first, last))
            periods.append(_period(some, count, start, end, mature=number < PERIODS))
    return periods


def _moment(ledger: Ledger, spec: Spec, seq: int) -> int:
    (event,) = ledger.after(seq - 1, 1)
    return int(records_of([event], spec)[TIME][0]) if spec.timing == "clock" else event.at


def _period(rows: pl.DataFrame, decisions: int, start: int, end: int, *, mature: bool) -> Period:
    flagged = rows[TRUTH].filter(rows["flagged"])
    caught, good = int((flagged > NORMAL).sum()), int((flagged == NORMAL).sum())
    missed = int((rows[TRUTH] > NORMAL).sum()) - caught
    return Period(
        start=start,
        end=end,
        mature=mature,
        decisions=decisions,
        caught=caught,
        good=good,
        unknown=len(flagged) - caught - good,
        missed=missed,
        precision=proportion(caught, caught + good),
        recall=proportion(caught, caught + missed) if mature else None,
    )
