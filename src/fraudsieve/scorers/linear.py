"""A weighted sum of terms, each a simple function of one feature."""

from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Mask, Matrix, Records, compiled
from fraudsieve.scorers.terms import term_value


@compiled
def _fill_margins(terms: Records, weights: Floats, rows: Matrix, out: Floats) -> None:
    for i in range(len(rows)):
        for label in range(weights.shape[1]):
            out[i, label] = weights[0, label]
        for t in range(len(terms)):
            value = term_value(terms[t], rows[i])
            for label in range(1, weights.shape[1]):
                out[i, label] += value * weights[t + 1, label]


@compiled
def _add_contributions(
    terms: Records, weights: Floats, rows: Matrix, targets: Ints, out: Floats
) -> None:
    for i in range(len(rows)):
        for t in range(len(terms)):
            out[i, terms[t].column] += term_value(terms[t], rows[i]) * weights[t + 1, targets[i]]


class Linear:
    """`weights` is (1 + terms, classes), intercepts first. The normal class's column is zero.

    Terms are centred, so a contribution is exactly how far a feature moves the log-odds from
    those of the average training row.
    """

    kind: ClassVar[str] = "linear"

    def __init__(self, terms: Records, weights: Floats, features: int) -> None:
        self.terms = terms
        self.weights = np.ascontiguousarray(weights)
        self.features = features

    def margins(self, rows: Matrix) -> Floats:
        out = np.empty((len(rows), self.weights.shape[1]))
        _fill_margins(self.terms, self.weights, rows, out)
        return out

    def contributions(self, rows: Matrix, targets: Ints) -> Floats:
        out = np.zeros(rows.shape)
        _add_contributions(self.terms, self.weights, rows, targets, out)
        return out

    def used(self) -> Mask:
        return np.isin(np.arange(self.features), self.terms["column"])

    def save(self, folder: Path) -> None:
        np.savez(
            folder / "linear.npz", terms=self.terms, weights=self.weights, features=self.features
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "linear.npz") as saved:
            return cls(saved["terms"], saved["weights"], int(saved["features"]))
