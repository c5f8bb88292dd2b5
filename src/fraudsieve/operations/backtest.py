"""What a rule would have matched, caught and cost on recent traffic."""

import re

import msgspec
import numpy as np
import polars as pl

from fraudsieve.engine.changes import canonical_rule, serving_model
from fraudsieve.evaluation.assessment import money_text, percent
from fraudsieve.evaluation.intervals import Estimate, proportion
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import BACKFILLED
from fraudsieve.model.fields import FrameFields
from fraudsieve.operations.traffic import (
    MOST_REPLAYED,
    moment_at,
    seq_at,
    seq_before_events,
    traffic,
)
from fraudsieve.operations.truth import KIND, MOMENT, SEQ, TRUTH, Hindsight
from fraudsieve.policy.rules import SCORE, Rule
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ACTIONS, ALLOW, ID, NORMAL
from fraudsieve.schema.times import DAY

DAYS, ROWS = 30, 50_000
_EXAMPLES = 10
_COLUMNS = {
    "id": pl.String,
    "time": pl.Int64,
    "imported": pl.Boolean,
    "truth": pl.Int16,
    "amount": pl.Float64,
    "matched": pl.Boolean,
    "action": pl.Int64,
}


class Tally(msgspec.Struct, frozen=True):
    """Transactions by what they turned out to be, and their absolute amounts."""

    rows: int
    frauds: int
    good: int
    unknown: int
    fraud_money: float
    good_money: float


class Example(msgspec.Struct, frozen=True):
    """`action` is what was decided; None for imported history, which has no case to open."""

    id: str
    time: int
    amount: float | None
    fraud: bool | None
    action: str | None


class Backtest(msgspec.Struct, frozen=True, kw_only=True):
    """`changed` has the matches that were decided otherwise than the rule says; imported history
    counts as allowed. `precision` and `recall` are of the transactions whose truth is known."""

    rule: Rule
    start: int | None
    end: int | None
    imported: int
    total: Tally
    matched: Tally
    changed: Tally
    precision: Estimate | None
    recall: Estimate | None
    examples: list[Example]

    def sentences(self) -> list[str]:
        total, matched, changed = self.total, self.matched, self.changed
        if not total.rows:
            return ["The ledger holds no transaction to try this rule on."]
        lines = [
            f"Matches {matched.rows:,} of the last {total.rows:,} transactions "
            f"({percent(matched.rows / total.rows)}): {matched.frauds:,} of the {total.frauds:,} "
            f"known frauds, {matched.good:,} good ones, and {matched.unknown:,} not yet known."
        ]
        if changed.rows:
            fraud, good = (
                f" worth {money_text(money)}" if money else ""
                for money in (changed.fraud_money, changed.good_money)
            )
            lines.append(
                f"It would {self.rule.action} {changed.rows:,} that were handled otherwise: "
                f"{changed.frauds:,} frauds{fraud}, and {changed.good:,} good ones{good}."
            )
        if self.imported:
            lines.append(f"{self.imported:,} of all are imported history, and count as allowed.")
        if self.imported and _reads_score(self.rule):
            lines.append("The model may have been trained on those, which flatters its score.")
        return lines


def backtest(
    ledger: Ledger,
    rule: Rule,
    *,
    days: float = DAYS,
    rows: int = ROWS,
    most_replayed: int | None = MOST_REPLAYED,
) -> Backtest:
    """Try a rule by itself on the log's last days, up to a number of transactions.

    Raises InputError for a bad rule, and where its features need too long a replay.
    """
    if not (0 < days <= 3650 and rows > 0):
        raise InputError("A backtest covers at least one row, and up to 3,650 days.", "days")
    model, head = serving_model(ledger), ledger.head()[0]
    rule = canonical_rule(rule)
    spec, rulebook, scored = model.spec, model.rulebook([rule], {}), _reads_score(rule)
    start = moment_at(ledger, spec, head) - int(days * DAY)
    after = max(seq_at(ledger, spec, start, head), seq_before_events(ledger, rows, head))
    hindsight = Hindsight.between(ledger, spec, after, head)
    sql = "SELECT seq, action FROM decisions WHERE seq > ? AND action > 0"
    flagged = {row[0]: row[1] for row in ledger.database.run(sql, [after])}
    wanted = rulebook.wanted | model.judge.scorer.used() if scored else rulebook.wanted
    parts = [pl.DataFrame(schema=_COLUMNS)]
    for some in traffic(ledger, model, wanted, hindsight, (after, head), most_replayed):
        records, scores = some.records, np.zeros(len(some.records))
        if scored:
            scores = 1 - model.judge.decide(some.features, some.amounts)[0][:, NORMAL]
        matches = rulebook.apply(some.features, scores, FrameFields(records, spec.fields)).matched
        columns = [
            records[ID],
            records[MOMENT],
            records[KIND] == BACKFILLED,
            records[TRUTH],
            pl.Series(some.amounts, nan_to_null=True),
            pl.Series(np.isin(np.arange(len(records)), list(matches))),
            pl.Series([flagged.get(seq, ALLOW) for seq in records[SEQ]]),
        ]
        parts.append(pl.DataFrame(dict(zip(_COLUMNS, columns, strict=True))))
    return _summary(rule, pl.concat(parts).filter(pl.col("time") > start))


def _reads_score(rule: Rule) -> bool:
    return bool(re.search(rf"\b{SCORE}\b", rule.condition, re.IGNORECASE))


def _summary(rule: Rule, rows: pl.DataFrame) -> Backtest:
    hits = rows.filter("matched")
    total, matched = _tally(rows), _tally(hits)
    shown = hits.reverse().select("id", "time", "amount", "truth", "action", "imported")
    return Backtest(
        rule=rule,
        start=rows["time"][0] if len(rows) else None,
        end=rows["time"][-1] if len(rows) else None,
        imported=int(rows["imported"].sum()),
        total=total,
        matched=matched,
        changed=_tally(hits.filter(pl.col("action") != ACTIONS.index(rule.action))),
        precision=proportion(matched.frauds, matched.frauds + matched.good),
        recall=proportion(matched.frauds, total.frauds),
        examples=[
            Example(
                identity,
                time,
                amount,
                truth > NORMAL if truth >= NORMAL else None,
                None if imported else ACTIONS[action],
            )
            for identity, time, amount, truth, action, imported in shown[:_EXAMPLES].iter_rows()
        ],
    )


def _tally(rows: pl.DataFrame) -> Tally:
    frauds, good = (
        rows["amount"].filter(kind).abs()
        for kind in (rows["truth"] > NORMAL, rows["truth"] == NORMAL)
    )
    unknown = len(rows) - len(frauds) - len(good)
    return Tally(len(rows), len(frauds), len(good), unknown, float(frauds.sum()), float(good.sum()))
