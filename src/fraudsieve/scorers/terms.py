"""Terms: the simple functions of one feature that linear, kernel and neural models read."""

import math
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from fraudsieve.schema.arrays import Floats, Matrix, Records, compiled, step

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
        ("scale", np.float64),
    ]
)
"""A term of the feature x in `column`, less its training `mean`, times `scale`. By `form`:

VALUE   x / at, with x clipped to [low, high] and `fill` in place of a blank
LOG     sign(x) log2(1 + |x| / at), clipped and filled likewise
ABOVE   1 if x > at
LEVEL   1 if x = at
BLANK   1 if x is missing
"""


@step
def term_value(term: Any, row: Matrix) -> float:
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
    centred: float = (value - term.mean) * term.scale
    return centred


@compiled
def _fill_terms(terms: Records, rows: Matrix, out: NDArray[Any]) -> None:
    for i in range(len(rows)):
        for t in range(len(terms)):
            out[i, t] = term_value(terms[t], rows[i])


def term_values(terms: Records, rows: Matrix) -> Floats:
    """(rows, terms): the design matrix. Training and scoring share this one definition."""
    out = np.empty((len(rows), len(terms)))
    _fill_terms(terms, rows, out)
    return out


def single_term_values(terms: Records, rows: Matrix) -> Matrix:
    """The same in single precision, as networks take it."""
    out = np.empty((len(rows), len(terms)), dtype=np.float32)
    _fill_terms(terms, rows, out)
    return out
