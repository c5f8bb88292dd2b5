"""Transactions after parsing: many as a frame, one as an `Event`.

A frame of records has the columns of `Spec.fields` under their own names (numbers as Float64,
categories and keys as canonical String, times as Int64, blanks as null) and all of these:
"""

from typing import Final

import msgspec

ID: Final = "@id"
"""String. The canonical id; null where the table has none."""
TIME: Final = "@time"
"""Int64. Microseconds, or any increasing number when `Spec.timing` is "order"; else null."""
LABEL: Final = "@label"
"""Int16. An index into `Spec.classes`, or UNLABELLED; null where the table has no labels."""
LABEL_TIME: Final = "@label_time"
"""Int64. When the label arrived; null where that is not known."""
FAILED: Final = "@failed"
"""Boolean. Whether the status is a failure; null where there is no status."""

UNLABELLED: Final = -1
"""The label of a row whose class is declared unknown, so that it never counts as normal."""
NORMAL: Final = 0
"""The index of the normal class."""

ACTIONS: Final = ("allow", "review", "block")
ALLOW, REVIEW, BLOCK = range(3)

Value = float | int | str | None


class Event(msgspec.Struct, gc=False):
    """One record. `values` follows `Spec.fields`, with the types of a frame's columns."""

    id: str | None
    time: int | None
    values: list[Value]
    failed: bool | None = None
