"""The rows of the log, and of the decisions beside it."""

import time
from typing import Final, NamedTuple

import msgspec

ERASED: Final = -1
"""An erased event. It keeps its position, its time and its id."""
BACKFILLED: Final = 0
"""An event that was not decided here: a model's stored history, or an ingested file."""
DECIDED: Final = 1
REPEATED: Final = 2
"""A decision on an event that was backfilled before, and so is not counted again."""
LABELLED: Final = 3
RESOLVED: Final = 4
CHANGE: Final = 5
LISTED: Final = 6
"""A change of a list. These can be very many, and most readers of the setup need none of them."""
LAST_EVENT_KIND: Final = REPEATED
KINDS: Final = {
    ERASED: "erased",
    BACKFILLED: "backfilled",
    DECIDED: "decided",
    REPEATED: "repeated",
    LABELLED: "labelled",
    RESOLVED: "resolved",
    CHANGE: "change",
    LISTED: "listed",
}

BLOCKED: Final = "@blocked"
"""In an event's body: it was blocked, so without a label it never counts as normal."""
WAS_DECIDED: Final = "@decided"
"""In an erased event's body: whether it had a decision."""


class Entry(NamedTuple):
    """A row of the log. Each new row takes the next `seq`; archiving and erasing leave gaps.

    `position` counts events only: an event's own, or that of the event which a label or outcome is
    about. `clock` is the log's time once the row was applied, and `at` the wall's. An event's
    `body` is a JSON object with the columns of a record; the others' are the structs below, and
    those of `changes`.
    """

    seq: int
    kind: int
    id: str | None
    position: int | None
    clock: int
    at: int
    body: str


class Decided(NamedTuple):
    """What a decided event was answered and why. It has the `seq` of the event.

    `action` is what was decided, even if it was only observed. `setup` is the seq of the last
    change before it, which fixes model, thresholds, rules and lists. `rules` is a JSON list of
    those that matched, if any. `answer` and `sent` are JSON as it went out and came in, with card
    numbers as tokens. `features` has the model's used columns as little-endian float32.
    """

    seq: int
    time: int | None
    action: int
    score: float
    amount: float | None
    setup: int
    rules: str | None
    answer: str
    sent: str
    features: bytes


class Label(msgspec.Struct, frozen=True, omit_defaults=True):
    """`index` is 0 for normal and UNLABELLED for unknown. A later label corrects an earlier one."""

    index: int
    name: str | None
    who: str = ""
    note: str = ""


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    failed: bool
    who: str = ""


def now() -> int:
    return time.time_ns() // 1000


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
