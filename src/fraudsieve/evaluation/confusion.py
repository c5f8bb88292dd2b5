"""Figures that follow from a confusion matrix: true classes down, predicted classes across."""

from collections.abc import Sequence

import msgspec
import numpy as np

from fraudsieve.evaluation.intervals import PRIOR, Estimate, from_draws, proportion, resample
from fraudsieve.schema.arrays import Floats, Ints


class ClassFigures(msgspec.Struct, frozen=True):
    """One class against the rest. Precision is None if it was never predicted, and so on."""

    name: str
    rows: int
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None
    specificity: Estimate | None


def cross_table(down: Ints, across: Ints, shape: tuple[int, int]) -> Ints:
    """How many rows have each pair of indices."""
    cells = np.ravel_multi_index((down, across), shape)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def class_figures(confusion: Ints, classes: Sequence[str]) -> list[ClassFigures]:
    total = confusion.sum()
    counts = zip(classes, confusion.diagonal(), confusion.sum(1), confusion.sum(0), strict=True)
    return [
        ClassFigures(
            name=name,
            rows=int(actual),
            precision=proportion(hits, predicted),
            recall=proportion(hits, actual),
            f1=_f1(hits, actual + predicted - hits),
            specificity=proportion(total - actual - predicted + hits, total - actual),
        )
        for name, hits, actual, predicted in counts
    ]


def macro_f1(confusion: Ints, seed: int = 0) -> Estimate | None:
    """The mean F1 of the classes that occur or are predicted. None unless two classes occur."""
    if np.count_nonzero(confusion.sum(1)) < 2:
        return None
    seen = confusion.sum(0) + confusion.sum(1) > 0
    counts = confusion[np.ix_(seen, seen)].astype(np.float64)
    hits, rng = np.eye(len(counts)), np.random.default_rng(seed)
    worse = resample(counts + PRIOR * (1 - hits) / (len(counts) - 1), rng)
    better = resample(counts + PRIOR * hits, rng)
    return from_draws(float(_macro_f1(counts)), _macro_f1(worse), _macro_f1(better))


def _macro_f1(counts: Floats) -> Floats:
    hits = counts.diagonal(axis1=-2, axis2=-1)
    return np.asarray((2 * hits / (counts.sum(-1) + counts.sum(-2))).mean(-1))


def _f1(hits: int, union: int) -> Estimate | None:
    """F1 rises with the share hits / union, so that share's interval carries over."""
    share = proportion(hits, union)
    if share is None:
        return None
    return Estimate(*(2 * end / (1 + end) for end in (share.value, share.low, share.high)))
