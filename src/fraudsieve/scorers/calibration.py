"""Margins to calibrated probabilities, or to ranks for a model that had no labels."""

import math
from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, compiled
from fraudsieve.schema.records import NORMAL


class Calibration(msgspec.Struct, frozen=True, dict=True):
    """A softmax of `slope * margins + biases`.

    With `quantiles`, the second class instead gets its margin's rank among held-out rows.
    `emphasis` is for `predicted_class`, and changes no probability.
    """

    slope: float = 1.0
    biases: tuple[float, ...] = ()
    quantiles: tuple[float, ...] = ()
    emphasis: tuple[float, ...] = ()

    @property
    def ranked(self) -> bool:
        return bool(self.quantiles)

    @cached_property
    def _numbers(self) -> Floats:
        return np.array(self.quantiles or self.biases)

    def apply(self, margins: Floats) -> Floats:
        """Turn margins into probabilities, in place."""
        if self.quantiles:
            ranks = np.linspace(0, 1, len(self.quantiles))
            margins[:, 1] = np.interp(margins[:, 1], self._numbers, ranks)
            margins[:, 0] = 1 - margins[:, 1]
        else:
            _softmax(margins, self.slope, self._numbers)
        return margins


def predicted_class(probabilities: Floats, emphasis: Sequence[float] = ()) -> Ints:
    """The likeliest class. Where that is not the normal one, `emphasis` weighs the kinds of attack,
    so that a rare kind is not always outvoted by a common one that looks the same."""
    likeliest = np.asarray(probabilities.argmax(axis=1))
    if not emphasis:
        return likeliest
    return np.where(
        likeliest == NORMAL, NORMAL, (probabilities[:, 1:] * emphasis).argmax(axis=1) + 1
    )


@compiled
def _softmax(margins: Floats, slope: float, biases: Floats) -> None:
    for index in range(len(margins)):
        row, highest, total = margins[index], -math.inf, 0.0
        for label in range(len(row)):
            row[label] = slope * row[label] + biases[label]
            highest = max(highest, row[label])
        for label in range(len(row)):
            row[label] = math.exp(row[label] - highest)
            total += row[label]
        for label in range(len(row)):
            row[label] /= total
