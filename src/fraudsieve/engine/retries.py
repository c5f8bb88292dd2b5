"""What it means when an event's id is known already."""

from collections.abc import Sequence

from fraudsieve.schema.errors import ConflictError
from fraudsieve.schema.records import Event, Value


def conflict(event: Event) -> ConflictError:
    return ConflictError(
        f"id {event.id!r} was sent before with another body; give each transaction its own id.",
        "id",
    )


def repeats_backfill(event: Event, time: int | None, values: Sequence[Value]) -> bool:
    """Whether an event is the backfilled record that has its id, and so must not count again.

    At another time it is another event: exports often number their rows afresh.
    """
    if event.time == time and event.values != list(values):
        raise conflict(event)
    return event.time == time
