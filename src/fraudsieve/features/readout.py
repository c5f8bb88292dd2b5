"""An entity's tallies as features. Amounts are in whole units until they are written."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.features.catalogue import Measure
from fraudsieve.features.cells import cell_of
from fraudsieve.features.layout import (
    BLANK,
    END,
    KNOWN_GOOD,
    LAST_TEN,
    NONE,
    UNPRICED,
    WINDOWS,
    Lane,
)
from fraudsieve.features.tallies import pair_key
from fraudsieve.schema.arrays import Matrix, step
from fraudsieve.schema.times import SECOND


class Reading(NamedTuple):
    """One event's view of one entity, and where its features go."""

    slot: int
    time: int
    amount: float
    columns: NDArray[np.int32]
    row: Matrix


@step
def _put(reading: Reading, measure: Measure, variant: int, value: float) -> None:
    column = reading.columns[measure.value, variant]
    if column >= 0:  # which also spares the test for an index from the end
        reading.row[column] = value


@step
def _ratio(above: float, below: float) -> float:
    return above / below if below != 0 else math.nan


@step
def amount_of(record: Any) -> float:
    return math.nan if record.facts & UNPRICED else float(record.amount)


@step
def _spread(window: Any) -> tuple[float, float]:
    """The mean and the population deviation of a window's amounts."""
    mean = window.total / window.priced  # NaN for no amounts
    squares = window.squares_high * 2.0**32 + window.squares_low
    variance = squares / window.priced - mean * mean
    return mean, 0.0 if variance < 0 else math.sqrt(variance)


@step
def _zscore(reading: Reading, window: Any, mean: float, deviation: float) -> float:
    # A floor of one unit keeps the score finite where all amounts were the same.
    return (reading.amount - mean) / max(deviation, 1.0) if window.priced > 1 else math.nan


@step
def _maximum(lane: Lane, window: Any) -> float:
    return math.nan if window.top == END else float(lane.links[window.top].amount)


@step
def _since(lane: Lane, reading: Reading, index: int) -> float:
    """Seconds since a link, which may be missing or beyond the horizon."""
    if index == END or index < lane.entities[reading.slot].oldest:
        return math.nan
    return float((reading.time - lane.links[index].time) / SECOND)


@step
def _amount_at(lane: Lane, reading: Reading, index: int) -> float:
    within = index >= lane.entities[reading.slot].oldest
    return amount_of(lane.links[index]) if within else math.nan


@step
def read_windows(lane: Lane, reading: Reading) -> None:
    unit = 1 / lane.rules.scale
    for number in range(WINDOWS):
        if lane.kind.tracked[number]:
            window = lane.windows[reading.slot, number]
            mean, deviation = _spread(window)
            _put(reading, Measure.COUNT, number, window.count)
            _put(reading, Measure.SUM, number, window.total * unit)
            _put(reading, Measure.MEAN, number, mean * unit)
            _put(reading, Measure.DEVIATION, number, deviation * unit)
            _put(reading, Measure.MAXIMUM, number, _maximum(lane, window) * unit)
            _put(reading, Measure.OVER_MEAN, number, _ratio(reading.amount, mean))
            _put(reading, Measure.ZSCORE, number, _zscore(reading, window, mean, deviation))
            _put(reading, Measure.FAILURE_RATE, number, _ratio(window.failures, window.resolved))


@step
def read_recent(lane: Lane, reading: Reading) -> None:
    entity = lane.entities[reading.slot]
    if lane.kind.tracked[LAST_TEN]:
        mean, deviation = _spread(lane.windows[reading.slot, LAST_TEN])
        _put(reading, Measure.LAST_MEAN, 0, mean / lane.rules.scale)
        _put(reading, Measure.LAST_DEVIATION, 0, deviation / lane.rules.scale)
        _put(reading, Measure.OVER_LAST_MEAN, 0, _ratio(reading.amount, mean))
    previous = _amount_at(lane, reading, entity.newest)
    _put(reading, Measure.OVER_PREVIOUS, 0, _ratio(reading.amount, previous))
    _put(reading, Measure.SINCE_PREVIOUS, 0, _since(lane, reading, entity.newest))
    _put(reading, Measure.AGE, 0, _since(lane, reading, entity.oldest))
    _put(reading, Measure.EVENTS, 0, entity.events)


@step
def read_labels(lane: Lane, reading: Reading) -> None:
    entity, good = lane.entities[reading.slot], lane.windows[reading.slot, KNOWN_GOOD]
    mean, deviation = _spread(good)
    for number in range(WINDOWS):
        window = lane.label_windows[reading.slot, number]
        peak = _maximum(lane, lane.windows[reading.slot, number])
        _put(reading, Measure.KNOWN, number, window.known)
        _put(reading, Measure.FRAUDS, number, window.frauds)
        _put(reading, Measure.FRAUD_RATE, number, _ratio(window.frauds, window.known))
        _put(reading, Measure.PEAK_OVER_GOOD, number, _ratio(peak, mean))
    fraud = entity.newest_fraud if lane.rules.at_once else entity.last_fraud
    run_first = entity.run_first if entity.run_length else NONE
    _put(reading, Measure.YOUNG_FRAUDS, 0, entity.young_frauds if lane.rules.at_once else 0)
    _put(reading, Measure.SINCE_FRAUD, 0, _since(lane, reading, fraud))
    _put(reading, Measure.FRAUD_AMOUNT, 0, _amount_at(lane, reading, fraud) / lane.rules.scale)
    _put(reading, Measure.RUN_LENGTH, 0, entity.run_length)
    _put(reading, Measure.RUN_AGE, 0, _since(lane, reading, run_first))
    _put(reading, Measure.CLEAN_SINCE, 0, entity.clean_since)
    _put(reading, Measure.SINCE_CLEAN, 0, _since(lane, reading, entity.last_clean))
    _put(reading, Measure.OVER_GOOD, 0, _ratio(reading.amount, mean))
    _put(reading, Measure.GOOD_ZSCORE, 0, _zscore(reading, good, mean, deviation))


@step
def read_pairs(lane: Lane, reading: Reading, event: int) -> None:
    entity = lane.entities[reading.slot]
    for pair in range(lane.kind.pair_count):
        token = lane.tokens[event, lane.kind.pairs[pair]]
        seen = (
            math.nan
            if token == BLANK
            else float(cell_of(lane, pair_key(entity, pair, token)).value)
        )
        _put(reading, Measure.NEW, pair, seen if token == BLANK else 1.0 - (seen > 0))
        _put(reading, Measure.SEEN, pair, seen)
        _put(reading, Measure.DISTINCT, pair, entity.distinct[pair])


@step
def read_flow(lane: Lane, reading: Reading, side: int) -> None:
    """What an account received and sent. For the sender, the ratio includes this payment."""
    leaving = reading.amount if side == 0 else 0.0
    for number in range(WINDOWS):
        window, variant = lane.windows[reading.slot, number], side * WINDOWS + number
        _put(reading, Measure.INFLOW, variant, window.inflow / lane.rules.scale)
        _put(reading, Measure.OUTFLOW, variant, window.outflow / lane.rules.scale)
        _put(reading, Measure.FLOW_RATIO, variant, _ratio(window.outflow + leaving, window.inflow))
    credit = lane.entities[reading.slot].last_credit
    over_credit = _ratio(reading.amount, _amount_at(lane, reading, credit))
    _put(reading, Measure.SINCE_CREDIT, side * WINDOWS, _since(lane, reading, credit))
    _put(reading, Measure.OVER_CREDIT, side * WINDOWS, over_credit)


@step
def read_sequence(lane: Lane, reading: Reading, trail: Matrix) -> None:
    """The entity's last events, newest first: each one's gap, then its own fields."""
    entity, fields = lane.entities[reading.slot], trail.shape[1]
    index = entity.newest
    for lag in range(lane.kind.steps):
        column = lane.kind.first_step_column + lag * (fields + 1)
        within = index >= entity.oldest
        reading.row[column] = _since(lane, reading, index)
        for field in range(fields):
            reading.row[column + 1 + field] = trail[index, field] if within else math.nan
        if within:
            index = lane.links[index].previous


@step
def read_nobody(lane: Lane, reading: Reading, side: int, fields: int) -> None:
    """A blank entity is no entity: all of its features are missing."""
    variants = reading.columns.shape[1] // lane.kind.sides
    for measure in range(reading.columns.shape[0]):
        for variant in range(side * variants, (side + 1) * variants):
            if reading.columns[measure, variant] != NONE:
                reading.row[reading.columns[measure, variant]] = math.nan
    for offset in range(lane.kind.steps * (fields + 1)):
        reading.row[lane.kind.first_step_column + offset] = math.nan
