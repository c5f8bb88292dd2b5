"""Records as the kernel's cells, a frame at a time or one event at a time.

A token is Python's hash of a canonical value. It differs between processes, which does no harm
because state is never stored: each process replays the records for itself.
"""

import math
import struct
from collections.abc import Callable
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from fraudsieve.features import layout
from fraudsieve.features.cells import look_up
from fraudsieve.features.layout import (
    AMENDMENT,
    AMOUNT_CELL,
    BLANK,
    CELL,
    FACTS_CELL,
    FIRST_TOKEN,
    LABEL_FACTS,
    OFFSET_CELL,
    TIME_CELL,
)
from fraudsieve.features.plan import Plan
from fraudsieve.features.wiring import Wiring
from fraudsieve.schema.arrays import Ints, Records
from fraudsieve.schema.records import FAILED, LABEL, LABEL_TIME, NORMAL, TIME, Event, Value
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.threads import in_parallel
from fraudsieve.schema.times import MINUTE, SECOND, to_datetime

_QUARTER = 15 * MINUTE
"""Zones change their offset only on the quarter hour."""
FACTS = "@facts"
"""A column that records may have, with more facts than their label and status give."""
STATUS_FACT = {None: 0, True: layout.FAILED, False: layout.PASSED}


def label_fact(label: int) -> int:
    return layout.FRAUD if label > NORMAL else layout.CLEAN if label == NORMAL else layout.UNKNOWN


def _token(value: Value) -> int:
    # Numbers hash by their remainder, so 0.0 would look blank and -1.0 like -2.0.
    return BLANK if value is None else hash((value, value == -1) if type(value) is float else value)


def stakes(spec: Spec, rates: dict[str, float], records: pl.DataFrame) -> pl.Series:
    """Amounts in the main currency; null without an amount, or in a currency without a rate."""
    if spec.amount is None:
        return pl.repeat(None, len(records), dtype=pl.Float64, eager=True)
    if spec.currency is None:
        return records[spec.amount]
    rate = records[spec.currency].replace_strict(rates, default=None, return_dtype=pl.Float64)
    return records[spec.amount] * rate


class Encoder:
    """Fills the cells that a wiring asks for."""

    def __init__(self, spec: Spec, plan: Plan, wiring: Wiring) -> None:
        self._spec, self._plan, self._wiring = spec, plan, wiring
        self.width = FIRST_TOKEN + len(wiring.tokens) + len(wiring.numbers)
        self._codes = {
            field: {level: float(code) for code, level in enumerate(levels)}
            for field, levels in plan.levels.items()
        }
        zone = ZoneInfo(spec.timezone)

        @lru_cache(maxsize=1024)
        def offset(quarter: int) -> int:
            shift = to_datetime(quarter * _QUARTER).astimezone(zone).utcoffset()
            return int(shift.total_seconds()) * SECOND if shift else 0

        self._offset = offset if spec.timing == "clock" and spec.timezone != "UTC" else None

    def many(self, records: pl.DataFrame, position: int) -> tuple[Ints, Records]:
        """The cells of records that start at a position, and the labels that arrive later."""
        # Each column is contiguous. Padding them spreads them over the cache, and gives every
        # slice one type in compiled code.
        cells = np.zeros((self.width, len(records) + 8), np.int64)[:, : len(records)].T
        numbers, tokens = cells.view(np.float64), self._wiring.tokens
        if self._spec.timing == "clock":
            cells[:, TIME_CELL] = records[TIME].to_numpy()
        if self._offset:
            _by_value(records[TIME] // _QUARTER, self._offset, cells[:, OFFSET_CELL])
        numbers[:, AMOUNT_CELL] = stakes(self._spec, self._plan.rates, records).to_numpy()

        def write(cell: int, field: str) -> None:
            column = records[field]
            if cell < FIRST_TOKEN + len(tokens):
                _by_value(column, hash if column.dtype == pl.String else _token, cells[:, cell])
            elif codes := self._codes.get(field):
                coded = column.replace_strict(codes, default=None, return_dtype=pl.Float64)
                numbers[:, cell] = coded.to_numpy()
            else:
                numbers[:, cell] = column.cast(pl.Float64).to_numpy()

        fields = enumerate([*tokens, *self._wiring.numbers], FIRST_TOKEN)
        in_parallel(lambda item: write(*item), fields)
        labels, status = np.empty((2, len(records)), np.int64)
        facts = (
            (records[LABEL], label_fact, labels),
            (records[FAILED], STATUS_FACT.__getitem__, status),
        )
        in_parallel(lambda job: _by_value(*job), facts)
        # A label that arrives later matters only if it changes what the event counts as.
        later = (labels == layout.FRAUD) | (labels == layout.CLEAN) & (status == layout.FAILED)
        later &= self._spec.label_time is not None and self._spec.timing == "clock"
        cells[:, FACTS_CELL] = np.where(later, 0, labels) | status
        if FACTS in records.columns:
            cells[:, FACTS_CELL] |= records[FACTS].fill_null(0).to_numpy()
        rows = np.flatnonzero(later)
        arrivals = np.zeros(len(rows), AMENDMENT)
        if len(rows):
            late = records.select(TIME, LABEL_TIME)[rows]
            arrivals["before"] = (
                late[LABEL_TIME].fill_null(late[TIME] + self._spec.delay).to_numpy()
            )
            arrivals["event"], arrivals["set"] = position + rows, labels[rows]
            arrivals["unless"] = LABEL_FACTS
        return cells, arrivals

    def packer(self) -> Callable[[Event, int, memoryview, int], None]:
        """A function that writes an event, with extra facts, at a byte offset in a buffer."""
        spec, wiring, offset, nan = self._spec, self._wiring, self._offset, math.nan
        place = {field: index for index, field in enumerate(spec.fields)}
        pack = struct.Struct(f"qqqd{len(wiring.tokens)}q{len(wiring.numbers)}d").pack_into
        tokens = [place[field] for field in wiring.tokens]
        numbers = [(place[field], self._codes.get(field)) for field in wiring.numbers]
        amount_at, currency_at = place.get(spec.amount or ""), place.get(spec.currency or "")
        rates: dict[Value, float] = dict(self._plan.rates.items())
        clocked = spec.timing == "clock"

        def write(event: Event, facts: int, buffer: memoryview, start: int) -> None:
            values: list = event.values  # type: ignore[type-arg]
            time = event.time if clocked and event.time else 0
            amount = None if amount_at is None else values[amount_at]
            if amount is None:
                amount = nan
            elif currency_at is not None:
                amount *= rates.get(values[currency_at], nan)
            cells: list[float] = [_token(values[index]) for index in tokens]
            for index, codes in numbers:
                value = values[index]
                cells.append(nan if value is None else codes.get(value, nan) if codes else value)
            shift = offset(time // _QUARTER) if offset else 0
            pack(buffer, start, time, shift, facts | STATUS_FACT[event.failed], amount, *cells)

        return write


def _by_value(column: pl.Series, function: Callable[..., int], out: Ints) -> None:
    """Apply a function once to each different value, and give 0 for a blank. Hashes are far
    quicker to match than text."""
    hashes = column.hash().rechunk()
    firsts = hashes.arg_unique()
    results = [0 if value is None else function(value) for value in column[firsts].to_list()]
    table = np.zeros(1 << (2 * len(firsts)).bit_length(), CELL)
    keys = hashes.reinterpret(signed=True).to_numpy()
    look_up(table, keys, np.array(results, np.int64), out)
