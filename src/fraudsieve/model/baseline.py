"""What a model's inputs and scores looked like in training, to measure drift against."""

from collections.abc import Sequence
from itertools import pairwise

import msgspec
import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.feature import Feature

_EMPTY_BIN = 0.5
"""The rows that every bin is given, so that an empty one has a logarithm."""


class Histogram(msgspec.Struct, frozen=True):
    """Each edge closes a bin. Then come a bin for greater values, and one for blanks.

    `wander` is how far it moved within training, as a stability index. It is None for a feature
    that must go on moving, such as a count over more days than training had seen.
    """

    name: str
    edges: list[float]
    counts: list[int]
    wander: float | None


class Baseline(msgspec.Struct, frozen=True):
    """`own` has the features of the row itself, and `history` those that read earlier rows.

    `counts` has the rows in each combination of bins of the `joined` features that had any, and
    `cells` those combinations' flat indices in an array with an axis for each feature.
    """

    score: Histogram
    own: list[Histogram]
    history: list[Histogram]
    joined: list[str]
    cells: list[int]
    counts: list[int]


def bins_of(values: Floats | Matrix, edges: Sequence[float]) -> Ints:
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


def count_bins(values: Floats | Matrix, edges: Sequence[float]) -> Ints:
    return np.bincount(bins_of(values, edges), minlength=len(edges) + 2)


def bin_names(feature: Feature, edges: Sequence[float]) -> list[str]:
    if feature.levels is not None:
        return [*feature.levels[: len(edges)], "another known value", "blank or new"]
    if not edges:
        return ["not blank", "blank"]
    said = [f"{edge:,.0f}" if abs(edge) >= 1000 else f"{edge:.3g}" for edge in edges]
    between = [f"{low} to {high}" for low, high in pairwise(said)]
    return [f"up to {said[0]}", *between, f"over {said[-1]}", "blank"]


def instability(before: Ints, after: Ints) -> float:
    """The population stability index of two sets of counts, less what chance alone gives it."""
    seen = (before + after) > 0
    sizes = max(before.sum(), 1), max(after.sum(), 1)
    old, new = (
        (counts[seen] + _EMPTY_BIN * size / min(sizes)) / size
        for counts, size in zip((before, after), sizes, strict=True)
    )
    chance = (seen.sum() - 1) * (1 / sizes[0] + 1 / sizes[1])
    return max(float(np.sum((new - old) * np.log(new / old)) - chance), 0.0)
