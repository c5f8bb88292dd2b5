"""Figures with 95% intervals.

Every interval treats rows as independent. Fraud comes in bursts, so read them as the least that
a figure could move on another period of the same size.
"""

import math
from typing import Final, Self

import msgspec
import numpy as np

from fraudsieve.schema.arrays import Floats, Mask

Z: Final = 1.959963984540054
"""The normal quantile that leaves 2.5% in each tail."""
RESAMPLES: Final = 500
PRIOR: Final = 0.5
"""Jeffreys' half a row for an outcome not seen, so that three rows out of three is no certainty."""


class Estimate(msgspec.Struct, frozen=True):
    """A measured figure and the bounds of its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, low: float, high: float) -> Self:
        """An estimate whose interval is widened, if need be, to hold its value."""
        return cls(float(value), float(min(low, value)), float(max(high, value)))

    @property
    def digits(self) -> int:
        """Decimals to print: three, or more where those would round a near miss to 0 or 1."""
        margin = min(abs(self.value), abs(1 - self.value))
        return min(max(3, 1 - math.floor(math.log10(margin or 1))), 6)

    def __str__(self) -> str:
        value, low, high = (f"{end:.{self.digits}f}" for end in (self.value, self.low, self.high))
        return f"{value} ({low} to {high})"


def proportion(hits: float, total: float) -> Estimate | None:
    """A share with Wilson's interval, which stays sound near 0 and 1. None for a share of none."""
    if total <= 0:
        return None
    centre = (hits + Z**2 / 2) / (total + Z**2)
    reach = Z * math.sqrt(hits * (total - hits) / total + Z**2 / 4) / (total + Z**2)
    return Estimate.around(hits / total, max(centre - reach, 0), min(centre + reach, 1))


def weighted_proportion(hit: Mask, weights: Floats) -> Estimate | None:
    """The share of all weight that is hit. A few heavy rows count as a small sample (Kish)."""
    if not weights.any():
        return None
    weights = weights / weights.max()
    effective_rows = weights.sum() ** 2 / np.square(weights).sum()
    share = min(weights[hit].sum() / weights.sum(), 1)
    return proportion(share * effective_rows, effective_rows)


def mean_loss(losses: Floats) -> Estimate | None:
    """The mean of values that cannot be negative, with a normal interval. None for under two."""
    if len(losses) < 2:
        return None
    mean, reach = losses.mean(), Z * losses.std(ddof=1) / math.sqrt(len(losses))
    return Estimate.around(mean, max(mean - reach, 0), mean + reach)


def resample(counts: Floats, rng: np.random.Generator) -> Floats:
    """Bayesian bootstrap of rows counted in cells: an array of shape (RESAMPLES, *counts.shape).

    Each row gets an exponential weight, so a cell gets one gamma draw however many rows it holds.
    """
    return rng.standard_gamma(counts, (RESAMPLES, *counts.shape))


def from_draws(value: float, worse: Floats, better: Floats) -> Estimate:
    """The percentile interval of a figure between 0 and 1.

    The lower bound comes from draws with `PRIOR` rows added against the model, and the upper from
    draws with them added in its favour. One set for both would pull the figure towards chance.
    """
    low, high = np.quantile(worse, 0.025), np.quantile(better, 0.975)
    return Estimate.around(value, max(float(low), 0), min(float(high), 1))
