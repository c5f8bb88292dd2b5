"""What trainers share about rows: smaller weighted samples, and how well margins fit."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax

from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.findings import Epoch
from fraudsieve.trainers.contract import Rows


def class_quotas(counts: Ints, most: int) -> Ints:
    """How many rows of each class make `most` in all, taken from the largest classes first."""
    quotas = counts.copy()
    left = most
    for place, label in enumerate(np.argsort(counts)):
        quotas[label] = min(counts[label], left // (len(counts) - place))
        left -= quotas[label]
    return quotas


def rare_rows(rows: Rows) -> int:
    """How many rows lie outside the largest class. That, not the table's size, limits a model."""
    return int(len(rows.y) - np.bincount(rows.y).max())


def thinned(rows: Rows, most: int, seed: int) -> Rows:
    """At most `most` rows, in order. Rare classes stay whole, and each class keeps its weight."""
    if len(rows.y) <= most:
        return rows
    random = np.random.default_rng(seed)
    weight = np.zeros(len(rows.y))
    for label, quota in enumerate(class_quotas(np.bincount(rows.y), most)):
        if quota:
            members = np.flatnonzero(rows.y == label)
            kept = random.choice(members, quota, replace=False)
            weight[kept] = rows.weight[kept] * rows.weight[members].sum() / rows.weight[kept].sum()
    keep = weight > 0
    return Rows(rows.x[keep], rows.y[keep], weight[keep])


def log_loss(margins: Floats, rows: Rows) -> float:
    truth = log_softmax(margins, axis=1)[np.arange(len(rows.y)), rows.y]
    return float(-np.average(truth, weights=rows.weight))


def accuracy(margins: Floats, rows: Rows) -> float:
    return float(np.average(margins.argmax(axis=1) == rows.y, weights=rows.weight))


def curve_point(
    number: int, margins: Callable[[Matrix], Floats], train: Rows, validation: Rows | None
) -> Epoch:
    """Loss and accuracy at the natural rate of the classes."""
    seen = margins(train.x)
    if validation is None:
        return Epoch(number, log_loss(seen, train), None, accuracy(seen, train))
    unseen = margins(validation.x)
    return Epoch(
        number,
        train_loss=log_loss(seen, train),
        validation_loss=log_loss(unseen, validation),
        train_accuracy=accuracy(seen, train),
        validation_accuracy=accuracy(unseen, validation),
    )
