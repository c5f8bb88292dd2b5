"""A weighted sum of other scorers' margins."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

import msgspec
import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Mask, Matrix
from fraudsieve.scorers.contract import Scorer
from fraudsieve.scorers.storage import load_scorer


class Blend:
    kind: ClassVar[str] = "blend"

    def __init__(self, members: Sequence[tuple[Scorer, float]]) -> None:
        self.members = members

    def margins(self, rows: Matrix) -> Floats:
        return _total([weight * scorer.margins(rows) for scorer, weight in self.members])

    def contributions(self, rows: Matrix, targets: Ints) -> Floats:
        return _total(
            [weight * scorer.contributions(rows, targets) for scorer, weight in self.members]
        )

    def used(self) -> Mask:
        return np.asarray(np.any([scorer.used() for scorer, _ in self.members], axis=0))

    def save(self, folder: Path) -> None:
        listed = [(scorer.kind, weight) for scorer, weight in self.members]
        (folder / "blend.json").write_bytes(msgspec.json.encode(listed))
        for number, (scorer, _) in enumerate(self.members):
            (folder / str(number)).mkdir()
            scorer.save(folder / str(number))

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = (folder / "blend.json").read_bytes()
        listed = enumerate(msgspec.json.decode(saved, type=list[tuple[str, float]]))
        return cls([(load_scorer(kind, folder / str(n)), weight) for n, (kind, weight) in listed])


def _total(parts: list[Floats]) -> Floats:
    return sum(parts[1:], parts[0])
