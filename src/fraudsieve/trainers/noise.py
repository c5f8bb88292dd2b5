"""Three kinds of corruption of a feature matrix, to train with and to test any model under.

The residual CNN's paper gives the levels but no definitions, so these are ours. They are stated
for standardised columns and carried out on raw ones, so that every model can read the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal, Self

import numpy as np

from fraudsieve.schema.arrays import Floats, Mask, Matrix
from fraudsieve.schema.feature import Feature

Kind = Literal["gaussian", "salt_and_pepper", "dropout"]

LEVELS: Final[dict[Kind, tuple[float, ...]]] = {
    "gaussian": (5, 10, 20, 30),
    "salt_and_pepper": (0.01, 0.05, 0.10),
    "dropout": (0.05, 0.10, 0.20),
}
"""The paper's levels: a signal-to-noise ratio in decibels, or the share of cells that are hit."""


@dataclass(frozen=True)
class Noise:
    """Each column's statistics in training, which set the size of its noise."""

    category: Mask
    mean: Floats
    deviation: Floats
    low: Floats
    high: Floats

    @classmethod
    def measure(cls, features: Sequence[Feature], train: Matrix) -> Self:
        statistics = np.full((4, len(features)), np.nan)
        for column, values in enumerate(train.T):
            known = values[np.isfinite(values)].astype(np.float64)
            if len(known):
                statistics[:, column] = known.mean(), known.std(), known.min(), known.max()
        return cls(np.array([feature.levels is not None for feature in features]), *statistics)

    def corrupt(
        self, rows: Matrix, kind: Kind, level: float, random: np.random.Generator
    ) -> Matrix:
        """A noisy copy of `rows`.

        gaussian         adds deviation * 10^(-level / 20) * N to each number; a category has no
                         magnitude to add to, and stays
        salt_and_pepper  makes a cell its column's least or greatest value, or first or last level
        dropout          makes a cell 0 once standardised: the mean, or for a category a blank
        """
        if kind == "gaussian":
            spread = np.where(self.category, 0, self.deviation) * 10 ** (-level / 20)
            noisy = rows + spread * random.standard_normal(rows.shape)
        else:
            draw = random.random(rows.shape)
            if kind == "dropout":
                stray = np.where(self.category, np.nan, self.mean)
            else:
                stray = np.where(draw < level / 2, self.low, self.high)
            noisy = np.where(draw < level, stray, rows)
        most = np.finfo(np.float32).max
        corrupted: Matrix = noisy.clip(-most, most).astype(np.float32)
        return corrupted

    def mix(self, rows: Matrix, share: float, random: np.random.Generator) -> Matrix:
        """A copy in which about `share` of the rows each suffer one of the paper's corruptions."""
        cases = [(kind, level) for kind, levels in LEVELS.items() for level in levels]
        drawn = random.random(len(rows)) / share * len(cases)
        mixed = rows.copy()
        for case, (kind, level) in enumerate(cases):
            hit = np.floor(drawn) == case
            mixed[hit] = self.corrupt(rows[hit], kind, level, random)
        return mixed
