"""Finished fits on disk, so that an interrupted comparison goes on where it stopped."""

import hashlib
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Final

import msgspec
import numpy as np

from fraudsieve.evaluation.splits import Split
from fraudsieve.schema.arrays import Floats, Ints
from fraudsieve.studies.output import write_whole
from fraudsieve.training.dataset import Dataset

FOLDER: Final = ".compare-progress"


class Run(msgspec.Struct, frozen=True):
    """One model on one fold: its decisions on the test rows, and what it cost, by name."""

    packed: bytes
    """Doubles, for each row: its probabilities, its action and the amount at stake."""
    classes: int
    ranked: bool
    emphasis: tuple[float, ...]
    costs: dict[str, float]
    doubts: dict[str, str]
    notes: list[str]

    def unpack(self) -> tuple[Floats, Ints, Floats]:
        rows = np.frombuffer(self.packed).reshape(-1, self.classes + 2)
        return rows[:, :-2], rows[:, -2].astype(np.int64), rows[:, -1]


class Checkpoints:
    """A run is filed under a digest of all that it depends on, so no other is ever taken for it."""

    def __init__(self, folder: Path, data: Dataset, *, search: bool) -> None:
        self._folder = folder / FOLDER
        self._digest = hashlib.sha256(data.records.hash_rows().to_numpy().tobytes())
        setting = data.spec, search, version("fraudsieve"), version("polars")
        self._digest.update(msgspec.msgpack.encode(setting))

    def find(self, fold: Split, model: str) -> Run | None:
        try:
            return msgspec.msgpack.decode(self._path(fold, model).read_bytes(), type=Run)
        except (OSError, msgspec.DecodeError):
            return None

    def keep(self, fold: Split, model: str, run: Run) -> None:
        write_whole(self._path(fold, model), msgspec.msgpack.encode(run))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, fold: Split, model: str) -> Path:
        digest = self._digest.copy()
        parts = [part.tobytes() for part in (fold.train, fold.validation, fold.test)]
        digest.update(msgspec.msgpack.encode([model, *parts]))
        return self._folder / digest.hexdigest()
