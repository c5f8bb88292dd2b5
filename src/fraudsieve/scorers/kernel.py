"""A kernel machine: a weighted sum of a row's likeness to stored landmark rows."""

from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Mask, Matrix
from fraudsieve.scorers.inputs import Inputs

BLOCK = 2048


def likeness(encoded: Matrix, landmarks: Floats, gamma: float) -> Floats:
    """(rows, landmarks): exp(-gamma |row - landmark|²)."""
    rows = encoded.astype(np.float64)
    lengths = np.vecdot(rows, rows)[:, None] + np.vecdot(landmarks, landmarks)
    near: Floats = np.exp(gamma * (2 * rows @ landmarks.T - lengths))
    return near


def kernel_margins(encoded: Matrix, landmarks: Floats, gamma: float, weights: Floats) -> Floats:
    """`weights` is (1 + landmarks, classes), intercepts first."""
    blocks = np.array_split(encoded, len(encoded) // BLOCK + 1)
    sums = np.concatenate([likeness(block, landmarks, gamma) @ weights[1:] for block in blocks])
    sums += weights[0]
    return sums


class Kernel:
    kind: ClassVar[str] = "kernel"

    def __init__(self, inputs: Inputs, landmarks: Floats, gamma: float, weights: Floats) -> None:
        self.inputs, self.landmarks, self.gamma, self.weights = inputs, landmarks, gamma, weights

    def margins(self, rows: Matrix) -> Floats:
        return self._margins(self.inputs.encode(rows))

    def contributions(self, rows: Matrix, targets: Ints) -> Floats:
        return self.inputs.contributions(rows, targets, self._margins)

    def used(self) -> Mask:
        return self.inputs.used()

    def save(self, folder: Path) -> None:
        self.inputs.save(folder)
        np.savez(
            folder / "kernel.npz", landmarks=self.landmarks, gamma=self.gamma, weights=self.weights
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "kernel.npz") as saved:
            return cls(
                Inputs.load(folder), saved["landmarks"], float(saved["gamma"]), saved["weights"]
            )

    def _margins(self, encoded: Matrix) -> Floats:
        return kernel_margins(encoded, self.landmarks, self.gamma, self.weights)
