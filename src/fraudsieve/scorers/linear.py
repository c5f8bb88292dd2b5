"""A weighted sum of terms, each a simple function of one feature."""

import math
from pathlib import Path
from typing import Any, ClassVar, Final, Self

import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Mask, Matrix, Records, compiled, step

VALUE, LOG, ABOVE, LEVEL, BLANK = range(5)

TERM: Final = np.dtype(
    [
        ("column", np.int32),
        ("form", np.int32),
        ("at", np.float64),
        ("low", np.float64),
        ("high", np.float64),
        ("fill", np.float64),
        ("mean", np.float64),
    ]
)
"""A term of the feature x in `column`, less its training `mean`. By `form`:

VALUE   x / at, with x clipped to [low, high] and `fill` in place of a blank
LOG     sign(x) log2(1 + |x| / at), clipped and filled likewise
ABOVE   1 if x > at
LEVEL   1 if x = at
BLANK   1 if x is missing
"""


@step
def _term_value(term: Any, row: Matrix) -> float:
    x = np.float64(row[term.column])
    if term.form == ABOVE:
        value = 1.0 if x > term.at else 0.0
    elif term.form == LEVEL:
        value = 1.0 if x == term.at else 0.0
    elif term.form == BLANK:
        value = 1.0 if math.isnan(x) else 0.0
    else:
        value = (term.fill if math.isnan(x) else min(max(x, term.low), term.high)) / term.at
        if term.form == LOG:
            value = math.copysign(np.log2(1.0 + abs(value)), value)
    centred: float = value - term.mean
    return centred


@compiled
def _fill_terms(terms: Records, rows: Matrix, out: Floats) -> None:
    for i in range(len(rows)):
        for t in range(len(terms)):
            out[i, t] = _term_value(terms[t], rows[i])


@compiled
def _fill_margins(terms: Records, weights: Floats, rows: Matrix, out: Floats) -> None:
    for i in range(len(rows)):
        for label in range(weights.shape[1]):
            out[i, label] = weights[0, label]
        for t in range(len(terms)):
            value = _term_value(terms[t], rows[i])
            for label in range(1, weights.shape[1]):
                out[i, label] += value * weights[t + 1, label]


@compiled
def _add_contributions(
    terms: Records, weights: Floats, rows: Matrix, targets: Ints, out: Floats
) -> None:
    for i in range(len(rows)):
        for t in range(len(terms)):
            out[i, terms[t].column] += _term_value(terms[t], rows[i]) * weights[t + 1, targets[i]]


def term_values(terms: Records, rows: Matrix) -> Floats:
    """(rows, terms): the design matrix. Training and scoring share this one definition."""
    out = np.empty((len(rows), len(terms)))
    _fill_terms(terms, rows, out)
    return out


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
