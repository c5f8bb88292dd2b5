"""A transaction among its entity's others: the timeline, what is usual, and who else is linked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fraudsieve.console.desk import Desk, Transaction
from fraudsieve.console.index import BLANK
from fraudsieve.console.rendering import number
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.spec import Spec

EARLIER, LATER = 100, 8
_MOST_SHARED, _LINKS_SHOWN = 5000, 5
_FEWEST_FOR_A_RANGE = 3


class Habit(NamedTuple):
    """One field's `value` here, against the earlier transactions. `odd` says how it differs."""

    field: str
    value: Any
    usual: str
    odd: str


class Link(NamedTuple):
    value: str
    transactions: int
    frauds: int


class Links(NamedTuple):
    """The `total` other entities that used the same `value` of a field, the worst first."""

    field: str
    value: str
    total: int
    some: list[Link]


def timeline(desk: Desk, field: str, value: str, seq: int) -> list[Transaction]:
    """An entity's transactions around the one at `seq`, oldest first."""
    rows = desk.index.having(field, value).nonzero()[0]
    place = int(np.searchsorted(desk.index["seq"][rows], seq))
    return desk.transactions(rows[max(place - EARLIER, 0) : place + LATER + 1])


def habits(
    spec: Spec, values: dict[str, Any], earlier: Sequence[Transaction], entity: str
) -> Iterator[Habit]:
    fields = [name for name in spec.of_kind("number", "category", "key") if name not in spec.text]
    for name in sorted(fields, key=lambda name: name != spec.amount):
        value = values.get(name)
        seen = [each.values[name] for each in earlier if each.values.get(name) is not None]
        if name == entity or not seen:
            continue
        if spec.columns[name].kind == "number":
            low, median, high = np.percentile(seen, [10, 50, 90], method="nearest").tolist()
            comparable = value is not None and len(seen) >= _FEWEST_FOR_A_RANGE
            odd = "" if not comparable else "highest yet" * (value > max(seen))
            odd = odd or ("lowest yet" if comparable and value < min(seen) else "")
            yield Habit(name, value, f"{number(median)} ({number(low)} to {number(high)})", odd)
        else:
            ((commonest, count),) = Counter(seen).most_common(1)
            odd = "new" if value is not None and value not in seen else ""
            yield Habit(name, value, f"{commonest} ({count} of {len(seen)})", odd)


def links(desk: Desk, values: dict[str, Any], entity: str) -> Iterator[Links]:
    """Others of the entity's kind that share a device, a counterparty or the like with this row."""
    index = desk.index
    others = index.entity(entity)
    for field in index.entities:
        if field == entity or values.get(field) is None:
            continue
        shared = index.having(field, values[field]) & ~index.having(entity, values[entity])
        rows = (shared & (others != BLANK)).nonzero()[0][-_MOST_SHARED:]
        _, first, groups, counts = np.unique(others[rows], True, True, True)
        frauds = np.bincount(groups, index["label"][rows] > NORMAL, len(first)).astype(int)
        worst = np.lexsort((-counts, -frauds))[:_LINKS_SHOWN]
        some = [
            Link(found.values[entity], int(counts[group]), int(frauds[group]))
            for group in worst
            for found in desk.transactions(rows[first[[group]]])
        ]
        yield Links(field, values[field], len(first), some)
