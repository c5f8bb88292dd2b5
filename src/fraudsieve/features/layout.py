"""The kernel's memory.

The log is an array of events. For each kind of entity, every event has a link in its entity's
chain, and each window is a pointer into that chain with running tallies of what lies after it.
Links are numbered in log order, so comparing two numbers tells which link came first.
"""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.schema.arrays import Ints, Matrix, Records
from fraudsieve.schema.times import DAY

NONE: Final = -1
"""No link: a pointer backwards that lies before every link."""
END: Final = 2**31 - 1
"""No link: a pointer forwards that lies after every link."""
BLANK: Final = 0
"""The token of a blank value, and the key of an empty cell."""
NEVER: Final = -(2**62)
FOREVER: Final = 2**62

WINDOWS: Final = 4
LAST_TEN: Final = WINDOWS
KNOWN_GOOD: Final = WINDOWS + 1
MOST_PARTS: Final = 4
MOST_PAIRS: Final = 8
VARIANTS: Final = 8
"""A measure has a variant for each window, each pair, or each window of each side."""

CLOCK_EVENTS: Final = 9
"""The clock follows the median of this many event times, so four wrong ones cannot move it."""
LEAD: Final = DAY
"""An event this far ahead of the clock and of the events after it was wrongly dated."""
LATENESS: Final = 7 * DAY
"""An event further behind the clock counts as this late, which bounds how much must be kept."""

# Facts about an event, as bits.
FRAUD: Final = 1
CLEAN: Final = 2
UNKNOWN: Final = 4
FAILED: Final = 8
PASSED: Final = 16
BLOCKED: Final = 32
UNPRICED: Final = 64
CREDIT: Final = 128
REPEAT: Final = 256
"""The log already holds this event: it gets its features, and is not counted again."""
LABEL_FACTS: Final = FRAUD | CLEAN | UNKNOWN
STATUS_FACTS: Final = FAILED | PASSED

# An encoded event is a row of 64-bit cells: these four, then its tokens, then its numbers.
TIME_CELL, OFFSET_CELL, FACTS_CELL, AMOUNT_CELL, FIRST_TOKEN = range(5)


def _record(**fields: object) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


RULES = _record(
    spans=("i8", (WINDOWS,)),
    delay="i8",
    horizon="i8",
    scale="f8",
    cap="i8",
    at_once="?",  # a confirmed fraud is visible before the delay has passed
)
CLOCK = _record(now="i8", size="i8", turn="i8", recent=("i8", (CLOCK_EVENTS,)))
EVENT = _record(time="i8", amount="i4", facts="i2")
AMENDMENT = _record(before="i8", event="i8", clear="i2", set="i2", unless="i2")
"""A label or outcome. It changes `event`'s facts just before the log reaches `before`, unless the
event already has one of the facts in `unless`."""

KIND = _record(
    sides="i8",  # 2 for accounts, where parts are the sender and the receiver
    parts=("i8", (MOST_PARTS,)),
    part_count="i8",
    pairs=("i8", (MOST_PAIRS,)),
    pair_count="i8",
    tracked=("u1", (WINDOWS + 1,)),
    labelled="?",
    steps="i8",
    first_step_column="i8",
    first_link="i8",
    first_entity="i8",
    entity_room="i8",
    entity_count="i8",
    first_cell="i8",
    cell_room="i8",
    cell_count="i8",
)
CELL = np.dtype([("key", "i8"), ("value", "i4")])
LINK = _record(
    time="i8",
    amount="i4",
    next="i4",
    previous="i4",
    below="i4",  # the stack of amounts that nothing later has exceeded, from which
    above="i4",  # each window reads its maximum
    facts="i2",
)
ENTITY = _record(
    key="i8",
    first="i4",
    oldest="i4",  # within the horizon
    newest="i4",
    peak="i4",
    events="i4",
    last_credit="i4",
    frontier="i4",  # the first link still younger than the label delay
    young_frauds="i4",
    newest_fraud="i4",
    last_fraud="i4",  # among those past the frontier
    last_clean="i4",
    run_length="i4",
    run_first="i4",
    clean_since="i4",
    distinct=("i4", (MOST_PAIRS,)),
)
WINDOW = _record(
    tail="i4",
    top="i4",
    count="i4",
    priced="i4",
    resolved="i4",
    failures="i4",
    total="i8",
    squares_high="i8",  # a sum of squares needs more than 64 bits to stay exact
    squares_low="i8",
    inflow="i8",
    outflow="i8",
)
LABEL_WINDOW = _record(tail="i4", known="i4", frauds="i4")


class Log(NamedTuple):
    """What all kinds share. `trail` keeps the fields that sequence models read back."""

    rules: Records
    clock: Records
    events: Records
    tokens: Ints
    trail: Matrix


class State(NamedTuple):
    """Every kind's tallies, end to end. `columns[kind, measure, variant]` is a column or NONE."""

    kinds: Records
    columns: NDArray[np.int32]
    cells: Records
    links: Records
    entities: Records
    windows: Records
    label_windows: Records


class Lane(NamedTuple):
    """One kind's part of the state. Lanes share nothing, so threads can run one each."""

    rules: np.record
    kind: np.record
    events: Records
    tokens: Ints
    cells: Records
    links: Records
    entities: Records
    windows: Records
    label_windows: Records
