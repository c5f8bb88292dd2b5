"""The inputs of a model that cannot be read off, and reasons found by probing it."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Mask, Matrix, Records
from fraudsieve.scorers.terms import single_term_values

SUSPECTS = 6
"""How many features of a row are probed. Explaining a row costs twice as many evaluations."""
ROWS_AT_ONCE = 512


class Inputs:
    """`typical` is the terms of an ordinary normal row. `slopes` is (classes, terms): a linear
    imitation of the model, which only picks the features that are worth probing."""

    def __init__(self, terms: Records, features: int, typical: Matrix, slopes: Matrix) -> None:
        self.terms, self.features, self.typical, self.slopes = terms, features, typical, slopes
        self._columns, self._owners = np.unique(terms["column"], return_inverse=True)
        self._membership = np.eye(len(self._columns))[self._owners]
        self._suspects = count = min(SUSPECTS, len(self._columns))
        # A round trip from the row: make the suspects typical one by one, then restore them in
        # the same order. Each is thus measured once after those above it, and once before them.
        probe, rank = np.ogrid[: 2 * count, : len(self._columns)]
        self._replaced = (rank < count) & (probe - count <= rank) & (rank < probe)

    def encode(self, rows: Matrix) -> Matrix:
        return single_term_values(self.terms, rows)

    def used(self) -> Mask:
        return np.isin(np.arange(self.features), self._columns)

    def contributions(
        self, rows: Matrix, targets: Ints, margins: Callable[[Matrix], Floats]
    ) -> Floats:
        """How far the log-odds of the target fall when a suspect is given a typical value.

        `margins` takes encoded rows. The shares add up to the fall when all suspects are typical,
        and equal their Shapley values if they interact at most in pairs. Other features get 0.
        """
        out = np.zeros(rows.shape)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            encoded, wanted = self.encode(rows[part]), targets[part]
            each = np.arange(len(encoded))
            suspicion = ((encoded - self.typical) * self.slopes[wanted]) @ self._membership
            order = np.argsort(-suspicion, axis=1, kind="stable")
            replaced = self._replaced.take(order.argsort(axis=1)[:, self._owners], axis=1)
            probes = np.where(replaced, self.typical, encoded)
            found = margins(probes.reshape(-1, len(self.terms)))
            found = found.reshape(len(probes), len(encoded), -1)
            odds = found[:, each, wanted] - found[:, :, 0]
            falls, rises = np.diff(odds, axis=0, append=odds[:1]).reshape(2, self._suspects, -1)
            out[start + each, self._columns[order[:, : self._suspects].T]] = (rises - falls) / 2
        return out

    def save(self, folder: Path) -> None:
        np.savez(
            folder / "inputs.npz",
            terms=self.terms,
            features=self.features,
            typical=self.typical,
            slopes=self.slopes,
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "inputs.npz") as saved:
            return cls(saved["terms"], int(saved["features"]), saved["typical"], saved["slopes"])
