"""What every scorer does."""

from pathlib import Path
from typing import ClassVar, Protocol, Self

from fraudsieve.schema.arrays import Floats, Ints, Mask, Matrix


class Scorer(Protocol):
    """A fitted model as plain data. A row's result never depends on the rows beside it."""

    kind: ClassVar[str]
    """The scorer's name in a model directory; a key of `scorers.storage.KINDS`."""

    def margins(self, rows: Matrix) -> Floats:
        """(rows, classes): logits whose softmax is the uncalibrated probability of each class."""

    def contributions(self, rows: Matrix, targets: Ints) -> Floats:
        """(rows, features): how much each feature raised the row's target class over normal."""

    def used(self) -> Mask:
        """(features,): the columns that it reads. Serving leaves the others uncomputed."""

    def save(self, folder: Path) -> None:
        """Write into an existing, empty folder. Never a pickle."""

    @classmethod
    def load(cls, folder: Path) -> Self: ...
