"""Kinds of transaction that have become much more common than they were in training.

A new fraud is too small a share of the traffic to move any one feature. It shows first where it
crowds into a rare combination, such as an hour with a channel and a type of payment.
"""

from itertools import combinations
from typing import Final

import msgspec
import numpy as np

from fraudsieve.model.baseline import Baseline, bin_names, bins_of
from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.feature import Feature

RATIO: Final = 1.5
DEVIATIONS: Final = 5.0
"""High, because thousands of combinations are tried and transactions come in bursts."""
_FEWEST, _MOST_JOINED, _MOST = 20, 3, 3


class Surge(msgspec.Struct, frozen=True):
    """`rows` of the `among` that were looked at are of a kind, where training gives `expected`."""

    where: str
    rows: int
    among: int
    expected: float


def growth(after: Floats | Ints, rows: int, before: Floats | Ints, trained: int) -> Floats:
    """By how many deviations each count among `rows` exceeds its share among `trained`; 0 where it
    has grown too little to matter. The root of a count varies by a half, whatever its size."""
    expected = (before + 1) * rows / trained
    deviations = 2 * (np.sqrt(after) - np.sqrt(expected)) / np.sqrt(1 + rows / trained)
    return np.where((after >= RATIO * expected) & (after >= _FEWEST), deviations, 0.0)


def surges(
    baseline: Baseline, features: dict[str, Feature], values: dict[str, Matrix]
) -> list[Surge]:
    """The surest first, leaving out any that shares a condition with a surer one."""
    joined = [histogram for histogram in baseline.own if histogram.name in baseline.joined]
    if not joined:
        return []
    shape = np.array([len(histogram.counts) for histogram in joined])
    old = np.array(np.unravel_index(baseline.cells, shape.tolist()))
    new = np.array([bins_of(values[histogram.name], histogram.edges) for histogram in joined])
    rows, trained = new.shape[1], sum(baseline.counts)
    found = []
    for size in range(1, _MOST_JOINED + 1):
        for chosen in map(list, combinations(range(len(joined)), size)):
            sides = shape[chosen].tolist()
            before, after = (
                np.bincount(
                    np.ravel_multi_index(tuple(bins[chosen]), sides), counts, np.prod(sides)
                )
                for bins, counts in ((old, baseline.counts), (new, None))
            )
            sureness = growth(after, rows, before, trained)
            for cell in np.flatnonzero(sureness >= DEVIATIONS):
                parts = list(zip(chosen, np.unravel_index(cell, sides), strict=True))
                found.append((-sureness[cell], parts, after[cell], before[cell] * rows / trained))
    names = [
        [f"{features[h.name].title} is {name}" for name in bin_names(features[h.name], h.edges)]
        for h in joined
    ]
    kept: list[Surge] = []
    named: set[str] = set()
    for _, parts, count, expected in sorted(found):
        conditions = [names[feature][place] for feature, place in parts]
        if named.isdisjoint(conditions):
            named.update(conditions)
            kept.append(Surge(" and ".join(conditions), int(count), rows, float(expected)))
    return kept[:_MOST]
