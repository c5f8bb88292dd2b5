"""Several splits of one table, on which every model of a comparison is trained and tested."""

from itertools import pairwise
from typing import Final

import numpy as np

from fraudsieve.evaluation.splits import HELD_OUT, MOST_HELD_OUT, Split
from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.spec import Spec

MOST_FOLDS: Final = 50
TESTED: Final = 0.5
"""The share of the rows, the latest, that folds forward in time test between them."""
_VALIDATION = 0.2
_LEAST_TRAINING_SHARE = 0.15


def make_folds(rows: Ints, times: Ints, labels: Ints, spec: Spec, count: int) -> list[Split]:
    """Folds of `rows`, which index `times` and `labels` and are in time order.

    No row is tested twice. A fold may lack a class: see `can_train` and `has_both_kinds`.
    """
    if not 2 <= count <= MOST_FOLDS:
        raise InputError(f"--folds is {count}; choose from 2 to {MOST_FOLDS}.")
    if len(rows) < 4 * count:
        raise InputError(f"There are only {len(rows)} usable rows; {count} folds need {4 * count}.")
    why = "there is no time."
    if spec.timing != "none":
        for first_gap, second_gap, how in _ladder(spec):
            folds = _forward(rows, times, count, first_gap, second_gap, f"Forward in time. {how}")
            sound = sum(can_train(f, labels) and has_both_kinds(labels[f.test]) for f in folds)
            if (
                len(folds[0].train) >= _LEAST_TRAINING_SHARE * len(rows)
                and 2 * sound >= count
                and all(len(fold.test) for fold in folds)
            ):
                return folds
        why = "too few periods hold fraud for folds forward in time, so the figures may flatter."
    return _stratified(rows, labels, count, spec.seed, f"Stratified at random: {why}")


def has_both_kinds(labels: Ints) -> bool:
    return bool(np.any(labels == NORMAL) and np.any(labels > NORMAL))


def can_train(fold: Split, labels: Ints) -> bool:
    return has_both_kinds(labels[fold.train]) and has_both_kinds(labels[fold.validation])


def _ladder(spec: Spec) -> list[tuple[int, int, str]]:
    """The gaps before validation and before the test, from the most honest down."""
    if spec.timing == "order":
        return [(0, 0, "The time has no unit, so there is no gap for labels.")]
    gap, delay = spec.delay, f"the label delay ({spec.label_delay})"
    return [
        (gap, gap, f"A gap of {delay} comes before each validation and each test."),
        (0, gap, f"A gap of {delay} comes before each test."),
        (0, 0, f"There are too few days or frauds for {delay}, so the figures may flatter."),
    ]


def _forward(
    rows: Ints, times: Ints, count: int, first_gap: int, second_gap: int, how: str
) -> list[Split]:
    """Each fold tests the next stretch, and learns from all before. Equal times stay together."""
    moments = times[rows]
    first = int((1 - TESTED) * len(rows))
    starts = moments[np.linspace(first, len(rows), count, endpoint=False).astype(np.int64)]
    folds = []
    for start, stop in pairwise([*np.searchsorted(moments, starts), len(rows)]):
        known = int(np.searchsorted(moments, moments[start] - second_gap))
        opening = moments[known - min(int(_VALIDATION * known), MOST_HELD_OUT)]
        learned, held = np.searchsorted(moments[:known], [opening - first_gap, opening])
        folds.append(Split(rows[:learned], rows[held:known], rows[start:stop], how))
    return folds


def _stratified(rows: Ints, labels: Ints, count: int, seed: int, how: str) -> list[Split]:
    """Rows are dealt to the folds class by class, so a class smaller than `count` misses some."""
    random = np.random.default_rng(seed)
    shuffled = random.permutation(rows)
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    folds = []
    for number in range(count):
        test = np.sort(dealt[number::count])
        rest = random.permutation(np.setdiff1d(rows, test, assume_unique=True))
        classes = (rest[labels[rest] == label] for label in np.unique(labels[rest]))
        held = [
            members[: max(round(HELD_OUT * len(members)), len(members) > 1)] for members in classes
        ]
        validation = np.sort(np.concatenate(held))
        folds.append(Split(np.setdiff1d(rest, validation), validation, test, how))
    return folds
