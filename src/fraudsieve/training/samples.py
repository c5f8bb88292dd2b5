"""Weighted samples of a table's rows."""

import numpy as np

from fraudsieve.schema.arrays import Floats, Ints
from fraudsieve.trainers.rows import class_quotas


def sample(rows: Ints, labels: Ints, most: int, seed: int) -> tuple[Ints, Floats]:
    """At most `most` of the rows, in order, and how many rows each stands for.

    Rare classes stay whole, and the rows to leave out are taken from the largest classes.
    """
    classes = np.maximum(labels[rows], 0)
    counts, random = np.bincount(classes), np.random.default_rng(seed)
    quotas = class_quotas(counts, most)
    kept = np.zeros(len(rows), bool)
    for label, quota in enumerate(quotas):
        kept[random.choice(np.flatnonzero(classes == label), quota, replace=False)] = True
    return rows[kept], (counts / np.maximum(quotas, 1))[classes[kept]]
