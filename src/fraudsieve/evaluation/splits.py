"""The most honest split into training, validation and test rows that a table allows."""

from dataclasses import dataclass

import numpy as np

from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.spec import Spec

HELD_OUT = 0.15
"""The share of rows for validation, and again for the test."""
MOST_HELD_OUT = 400_000
_LEAST_TRAINING_SHARE = 0.4
_LEAST_IN_TRAINING, _LEAST_HELD_OUT = 20, 8
"""Of frauds, and of normal rows, for a split by time to be worth making."""
FEWEST = 3


@dataclass(frozen=True)
class Split:
    """Each part holds rising row numbers. `how` says in a sentence which split this is."""

    train: Ints
    validation: Ints
    test: Ints
    how: str


def split_rows(rows: Ints, times: Ints, labels: Ints | None, spec: Spec) -> Split:
    """Split `rows`, which index `times` and `labels` and are in time order."""
    if labels is not None:
        _check_enough(labels[rows], spec)
    elif len(rows) < 20:
        raise InputError(f"There are only {len(rows)} usable rows; at least 20 are needed.")
    delay = spec.label_delay
    ladder = [(0, 0, "By time.")]
    if spec.timing == "order":
        ladder = [(0, 0, "In order of time. The time has no unit, so there is no gap for labels.")]
    elif spec.delay and labels is not None:
        too_few = "There are too few days or frauds for"
        ladder = [
            (spec.delay, spec.delay, f"By time, with the label delay ({delay}) as a gap twice."),
            (0, spec.delay, f"By time, with a gap of {delay} before the test. {too_few} another."),
            (0, 0, f"By time. {too_few} a gap of {delay}, so the test figures may flatter."),
        ]
    if spec.timing == "none":
        return _at_random(rows, labels, spec.seed, "At random within each class: there is no time.")
    for first_gap, second_gap, how in ladder:
        earlier, test = _cut(rows, times, len(rows), second_gap)
        train, validation = _cut(earlier, times, len(rows), first_gap)
        split = Split(train, validation, test, how)
        if _is_sound(split, len(rows), labels):
            return split
    return _at_random(
        rows,
        labels,
        spec.seed,
        "At random within each class: some periods hold too few frauds for a split by time, "
        "so the test figures may flatter.",
    )


def _cut(rows: Ints, times: Ints, total: int, gap: int) -> tuple[Ints, Ints]:
    """The last rows, and those at least a gap before them. Equal times stay together."""
    if not len(rows):
        return rows, rows
    count = min(max(int(HELD_OUT * total), 1), MOST_HELD_OUT, len(rows))
    start = times[rows[-count]]
    return rows[times[rows] < start - gap], rows[times[rows] >= start]


def _is_sound(split: Split, total: int, labels: Ints | None) -> bool:
    if len(split.train) < _LEAST_TRAINING_SHARE * total:
        return False
    least = (_LEAST_IN_TRAINING, _LEAST_HELD_OUT, _LEAST_HELD_OUT)
    return labels is None or all(
        min(np.sum(labels[part] == NORMAL), np.sum(labels[part] != NORMAL)) >= enough
        for part, enough in zip((split.train, split.validation, split.test), least, strict=True)
    )


def _at_random(rows: Ints, labels: Ints | None, seed: int, how: str) -> Split:
    random = np.random.default_rng(seed)
    classes = np.zeros(len(rows), np.int64) if labels is None else labels[rows]
    part = np.zeros(len(rows), np.int64)
    for label in np.unique(classes):
        members = random.permutation(np.flatnonzero(classes == label))
        share = min(HELD_OUT, MOST_HELD_OUT / len(rows))
        count = max(round(share * len(members)), 1) if len(members) >= FEWEST else 0
        part[members[:count]], part[members[count : 2 * count]] = 1, 2
    return Split(rows[part == 0], rows[part == 1], rows[part == 2], how)


def _check_enough(labels: Ints, spec: Spec) -> None:
    counts = np.bincount(labels, minlength=len(spec.classes))
    for label in (NORMAL, 1 + int(counts[1:].argmax())):
        if counts[label] < FEWEST:
            raise InputError(
                f"Column {spec.label!r} has {counts[label]} usable rows of class "
                f"{spec.classes[label]!r}; bring at least {FEWEST}, or use --model anomaly."
            )
