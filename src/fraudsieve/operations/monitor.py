"""Whether the serving model still fits the traffic, and the alarms if it does not."""

from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from fraudsieve.engine.changes import serving_model
from fraudsieve.evaluation.assessment import Assessment, percent
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import LABELLED, Entry
from fraudsieve.model.model import Model
from fraudsieve.operations.drift import Drift, Shift, drift
from fraudsieve.operations.performance import MOST_SCANNED, Period, decided_between, performance
from fraudsieve.operations.surges import growth
from fraudsieve.operations.traffic import deployed_at, moment_at, seq_at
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
    and `last_label` until a label has come."""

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
    present = moment_at(ledger, spec, head)
    drifted = drift(ledger, model, present, int(days * DAY), rows)
    periods = performance(ledger, spec, present, head)
    alarms = [alarm] if (alarm := silence(ledger, model)) else []
    if model.test and not alarms:  # without labels, every flagged fraud would pass for good
        since = moment_at(ledger, spec, deployed)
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
        last_label=moment_of(last, spec) if (last := _last_label(ledger)) else None,
    )


def silence(ledger: Ledger, model: Model) -> Alarm | None:
    """Quiet traffic may have no fraud to label, so silence is measured in frauds that are due."""
    spec, trained, head = model.spec, model.card.periods[-1], ledger.head()[0]
    last = _last_label(ledger)
    matured = seq_at(ledger, spec, moment_at(ledger, spec, head) - max(spec.delay, DAY), head)
    after = max(last.seq if last else 0, matured - MOST_SCANNED)
    count, _, _ = decided_between(ledger, after, matured)
    due = count * trained.frauds / trained.rows
    if due < _OVERDUE_FRAUDS:
        return None
    return Alarm(
        "labels",
        f"Labels have stopped: {count:,} decisions have passed the label delay without one, "
        f"and about {due:,.0f} should be fraud. They count as normal until labelled.",
    )


def _last_label(ledger: Ledger) -> Entry | None:
    sql = f"SELECT * FROM log WHERE kind = {LABELLED} ORDER BY seq DESC LIMIT 1"
    return next(map(Entry._make, ledger.database.run(sql)), None)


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
