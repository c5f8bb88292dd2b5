"""Precision and recall of live decisions, period by period, as their labels mature."""

from itertools import pairwise

import msgspec
import polars as pl

from fraudsieve.engine.replay import records_of
from fraudsieve.evaluation.intervals import Estimate, proportion
from fraudsieve.ledger.database import Row
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import DECIDED, LABELLED, LAST_EVENT_KIND, REPEATED
from fraudsieve.operations.traffic import seq_at
from fraudsieve.operations.truth import SEQ, TRUTH, Hindsight
from fraudsieve.schema.records import NORMAL, TIME
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.times import DAY

PERIOD, PERIODS = 7 * DAY, 12
MOST_SCANNED, _MOST_READ = 2_000_000, 20_000
"""The rows of the log that are searched, and the flagged decisions that are read from them. Mature
periods have limits of their own, or heavy traffic within the label delay would use them up."""
_FLAGGED = """SELECT d.seq, e.id FROM decisions d JOIN log e ON e.seq = d.seq
    WHERE d.seq > ? AND d.seq <= ? AND d.action > 0 ORDER BY d.seq DESC LIMIT ?"""
_LAST_POSITION = f"""(SELECT position FROM log WHERE seq <= ? AND kind <= {LAST_EVENT_KIND}
    ORDER BY seq DESC LIMIT 1)"""
_FRAUDS = f"""SELECT seq, id FROM log WHERE seq > ? AND kind = {LABELLED} AND body NOT LIKE ?
    AND position > coalesce({_LAST_POSITION}, -1) AND position <= {_LAST_POSITION}"""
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
    mature = _periods(ledger, spec, seqs[:-1], mature=True)
    return mature + _periods(ledger, spec, seqs[-2:], mature=False)


def decided_between(ledger: Ledger, after: int, until: int) -> Row:
    """How many decisions have a seq in (after, until], and the first and the last of those seqs.
    The log's rows are a fifth of the size of the decisions'."""
    sql = f"""SELECT count(*), min(seq), max(seq) FROM log
        WHERE seq > ? AND seq <= ? AND kind IN ({DECIDED}, {REPEATED})"""
    return ledger.database.run(sql, [after, until])[0]


def _periods(ledger: Ledger, spec: Spec, seqs: list[int], *, mature: bool) -> list[Period]:
    """Between each seq and the next, as far back from the last as the limits reach."""
    after, until = max(seqs[0], seqs[-1] - MOST_SCANNED), seqs[-1]
    flagged = ledger.database.run(_FLAGGED, [after, until, _MOST_READ])
    after = flagged[-1][0] if len(flagged) == _MOST_READ else after
    frauds = ledger.database.run(_FRAUDS, [after, _NORMAL_LABEL, after, until])
    about = ledger.about({identity for _, identity in flagged + frauds if identity})
    entries = [entry for some in about.values() for entry in some]
    events = [entry for entry in entries if entry.kind == DECIDED]
    rows = Hindsight.of(ledger, spec, entries).settle(events, records_of(events, spec))
    is_flagged = pl.col(SEQ).is_in(pl.Series([seq for seq, _ in flagged], dtype=pl.Int64).implode())
    rows = rows.select(SEQ, TRUTH, flagged=is_flagged)
    periods = []
    for low, high in pairwise(max(seq, after) for seq in seqs):
        count, first, last = decided_between(ledger, low, high)
        if count:
            start, end = (_moment(ledger, spec, seq) for seq in (first, last))
            some = rows.filter(pl.col(SEQ).is_between(first, last))
            periods.append(_period(some, count, start, end, mature=mature))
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
