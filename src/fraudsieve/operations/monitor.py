"""Whether the serving model still fits the traffic, and the alarms if it does not."""

from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from fraudsieve.engine.changes import serving_model
from fraudsieve.evaluation.assessment import Assessment, percent
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import LABELLED
from fraudsieve.model.model import Model
from fraudsieve.operations.drift import Drift, Shift, drift
from fraudsieve.operations.performance import MOST_SCANNED, Period, performance
from fraudsieve.operations.surges import growth
from fraudsieve.operations.traffic import deployed_at, seq_at
from fraudsieve.operations.truth import moment_of
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.times import DAY

DAYS, ROWS = 7, 20_000
_OVERDUE_FRAUDS = 10
_PERIODS_JUDGED, _MOST_NAMED = 4, 5
_DEVIATIONS = 3.5


class Alarm(msgspec.Struct, frozen=True):
    kind: Literal["labels", "score", "feature", "surge", "recall", "precision"]
    message: str


class Monitoring(msgspec.Struct, frozen=True, kw_only=True):
    """Times are the log's own. `drift` is None until the serving model has made 200 decisions,
    and `last_label` where none came within the log's last two million rows."""

    model: str
    present: int
    alarms: list[Alarm]
    drift: Drift | None
    periods: list[Period]
    last_label: int | None


def monitor(ledger: Ledger, *, days: float = DAYS, rows: int = ROWS) -> Monitoring:
    """Drift is measured on a sample of at most `rows` of the last days' decisions."""
    if not (0 < days <= 3650 and rows > 0):
        raise InputError("Drift is measured on at least one row, and up to 3,650 days.", "days")
    model, head, deployed = serving_model(ledger), ledger.head()[0], deployed_at(ledger)
    spec = model.spec
    present = moment_of(ledger.after(head - 1, 1)[0], spec)
    drifted = drift(ledger, model, present, int(days * DAY), rows)
    periods = performance(ledger, spec, present, head)
    sql = f"SELECT seq FROM log WHERE kind = {LABELLED} AND seq > ? ORDER BY seq DESC LIMIT 1"
    floor = max(head - MOST_SCANNED, 0)
    labelled = [seq for (seq,) in ledger.database.run(sql, [floor])]
    alarms = list(_silence(ledger, model, max([floor, *labelled]), present, head))
    if model.test and not alarms:  # without labels, every flagged fraud would pass for good
        since = moment_of(ledger.after(deployed - 1, 1)[0], spec)
        own = [period for period in periods if period.mature and period.start >= since]
        alarms += _decline(model.test, own[-_PERIODS_JUDGED:])
    if drifted:
        alarms += _drifting(drifted)
    return Monitoring(
        model=model.version,
        present=present,
        alarms=alarms,
        drift=drifted,
        periods=periods,
        last_label=moment_of(ledger.after(labelled[0] - 1, 1)[0], spec) if labelled else None,
    )


def _silence(ledger: Ledger, model: Model, after: int, present: int, head: int) -> Iterator[Alarm]:
    """Quiet traffic may have no fraud to label, so silence is measured in frauds that are due."""
    spec, trained = model.spec, model.card.periods[-1]
    matured = seq_at(ledger, spec, present - max(spec.delay, DAY), head)
    sql = "SELECT count(*) FROM decisions WHERE seq > ? AND seq <= ?"
    ((unlabelled,),) = ledger.database.run(sql, [after, matured])
    due = unlabelled * trained.frauds / trained.rows
    if due >= _OVERDUE_FRAUDS:
        yield Alarm(
            "labels",
            f"Labels have stopped: {unlabelled:,} decisions have passed the label delay without "
            f"one, and about {due:,.0f} should be fraud. They count as normal until labelled.",
        )


def _decline(test: Assessment, periods: list[Period]) -> Iterator[Alarm]:
    """Mistakes are counted against all decisions, which blocks without a verdict do not skew."""
    decisions = sum(period.decisions for period in periods)

    def worse(mistakes: int, tested: float) -> str:
        if growth(np.array(mistakes), decisions, np.array(tested), test.rows) >= _DEVIATIONS:
            now, then = percent(mistakes / decisions), percent(tested / test.rows)
            return f"{now} of decisions, against {then} in the test"
        return ""

    if words := worse(sum(period.missed for period in periods), test.fraud.allowed):
        yield Alarm("recall", f"More fraud is getting through: {words}.")
    if words := worse(sum(period.good for period in periods), test.good.stopped):
        yield Alarm("precision", f"More good transactions are being stopped: {words}.")


def _drifting(drifted: Drift) -> Iterator[Alarm]:
    if drifted.score.alarming:
        yield Alarm("score", _moved(drifted.score))
    for shift in drifted.features[:_MOST_NAMED]:
        if shift.alarming:
            yield Alarm("feature", _moved(shift))
    for surge in drifted.surges:
        yield Alarm(
            "surge",
            f"{surge.rows:,} of {surge.among:,} recent transactions are of a kind where "
            f"{surge.where}; training would give about {surge.expected:,.0f}.",
        )


def _moved(shift: Shift) -> str:
    most = max(shift.bins, key=lambda part: part.recent - part.training)
    return (
        f"Drift in {shift.title}: {percent(most.recent)} are {most.values}, against "
        f"{percent(most.training)} in training."
    )
