"""Encoded events enter the log: the clock, each event's own features, and its place in time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fraudsieve.features.catalogue import Measure
from fraudsieve.features.layout import (
    AMOUNT_CELL,
    CLOCK_EVENTS,
    FACTS_CELL,
    FIRST_TOKEN,
    LATENESS,
    LEAD,
    NONE,
    OFFSET_CELL,
    TIME_CELL,
    UNPRICED,
    Log,
)
from fraudsieve.schema.arrays import Floats, Ints, Matrix, compiled, step
from fraudsieve.schema.times import DAY, HOUR

OWN = np.dtype([("measure", "i4"), ("cell", "i4"), ("column", "i4"), ("trail", "i4")])
"""How to make a feature of the row itself, and its place in the trail, if it has one."""
_LARGEST = float(np.finfo(np.float32).max)
_FIRST_WEEKDAY = 3  # 1970 began on a Thursday, and Monday is 0
_DOUBTED = CLOCK_EVENTS // 2
"""How many events can arrive ahead of the clock before it follows them."""


@step
def _own_value(measure: int, value: float, time: int, offset: int) -> float:
    if measure == Measure.HOUR.value:
        return float((time + offset) % DAY // HOUR)
    if measure == Measure.WEEKDAY.value:
        return float(((time + offset) // DAY + _FIRST_WEEKDAY) % 7)
    if measure == Measure.FRACTION.value:
        return float(np.rint((abs(value) - np.floor(abs(value))) * 1e4) % 1e4 / 1e4)
    if measure == Measure.ELAPSED.value:
        return (time - value) / DAY
    return math.copysign(_LARGEST, value) if abs(value) > _LARGEST else value


@step
def _tick(clock: Any, time: int) -> None:
    """Keep the clock at the highest median that recent times have had."""
    recent = clock.recent
    recent[clock.turn] = time
    clock.turn = (clock.turn + 1) % CLOCK_EVENTS
    later, earliest = 0, time
    for place in range(CLOCK_EVENTS):
        if recent[place] > clock.now:
            earliest = recent[place] if later == 0 else min(earliest, recent[place])
            later += 1
    # At most half were later before this one, so a majority now has the median as its earliest.
    if later > _DOUBTED:
        clock.now = earliest


@compiled
def wrongly_dated(log: Log, time: int) -> int:
    """A recent event that an event arriving with this time shows to be dated in the future."""
    clock = log.clock[0]
    for event in range(max(clock.size - _DOUBTED, 0), clock.size):
        if log.events[event].time > max(clock.now, time) + LEAD:
            return event
    return NONE


@compiled
def take_in(log: Log, own: NDArray[Any], cells: Ints, numbers: Floats, out: Matrix) -> int:
    """Append events and write their own features. `numbers` is `cells` seen as floats.

    Returns how many it took: it stops before one that shows an earlier one to be wrongly dated.
    """
    rules, clock = log.rules[0], log.clock[0]
    for row in range(len(cells)):
        time = cells[row, TIME_CELL]
        if wrongly_dated(log, time) != NONE:
            return row
        _tick(clock, time)
        event, amount = log.events[clock.size], numbers[row, AMOUNT_CELL]
        event.time = max(time, clock.now - LATENESS)
        event.facts = cells[row, FACTS_CELL] | UNPRICED * math.isnan(amount)
        units = 0.0 if math.isnan(amount) else np.rint(amount * rules.scale)
        event.amount = max(-rules.cap, min(rules.cap, units))
        for token in range(log.tokens.shape[1]):
            log.tokens[clock.size, token] = cells[row, FIRST_TOKEN + token]
        for place in range(len(own)):
            recipe = own[place]
            value = _own_value(
                recipe.measure, numbers[row, recipe.cell], time, cells[row, OFFSET_CELL]
            )
            out[row, recipe.column] = value
            if recipe.trail != NONE:
                log.trail[clock.size, recipe.trail] = value
        clock.size += 1
    return len(cells)
