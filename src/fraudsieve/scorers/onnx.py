"""A neural network, run by ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self, TypedDict

import msgspec
import numpy as np
import onnxruntime

from fraudsieve.schema.arrays import Floats, Ints, Mask, Matrix
from fraudsieve.schema.threads import in_parallel
from fraudsieve.scorers.inputs import Inputs

BLOCK = 128
"""Rows in one run of the graph: few enough that its intermediate results stay in the cache."""


class Details(TypedDict, total=False):
    """A look inside one decision. A network gives only the parts that it has."""

    attention: dict[str, float]
    """The weight on each thing that the network attends over. They add up to 1."""
    prototype_distances: list[float]
    """The distance from the row's embedding to each class's prototype, in the order of classes."""


class Onnx:
    """`graph` maps "inputs" to "margins" and "embedding", and perhaps "attention" and "distances".

    `attended` names the columns of "attention". The arithmetic is in single precision, so a margin
    can differ in about its sixth digit between a row alone and the same row in a batch.
    """

    kind: ClassVar[str] = "onnx"

    def __init__(self, graph: bytes, inputs: Inputs, attended: Sequence[str]) -> None:
        self.graph, self.inputs, self.attended = graph, inputs, list(attended)
        options = onnxruntime.SessionOptions()
        # The operators are too small to split; threads over blocks of rows do better.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def margins(self, rows: Matrix) -> Floats:
        return self._run("margins", rows, encoded=False)

    def embeddings(self, rows: Matrix) -> Floats:
        """(rows, width): what the last layer classifies."""
        return self._run("embedding", rows, encoded=False)

    def contributions(self, rows: Matrix, targets: Ints) -> Floats:
        return self.inputs.contributions(
            rows, targets, lambda probes: self._run("margins", probes, encoded=True)
        )

    def details(self, rows: Matrix) -> list[Details]:
        details = [Details() for _ in rows]
        if len(rows):
            names = [output.name for output in self._session.get_outputs()]
            results = self._session.run(names, {"inputs": self.inputs.encode(rows)})
            found = dict(zip(names, results, strict=True))
            for place, detail in enumerate(details):
                if "attention" in found:
                    weights = found["attention"][place].tolist()
                    detail["attention"] = dict(zip(self.attended, weights, strict=True))
                if "distances" in found:
                    detail["prototype_distances"] = found["distances"][place].tolist()
        return details

    def used(self) -> Mask:
        return self.inputs.used()

    def save(self, folder: Path) -> None:
        (folder / "network.onnx").write_bytes(self.graph)
        (folder / "attended.json").write_bytes(msgspec.json.encode(self.attended))
        self.inputs.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        attended = msgspec.json.decode((folder / "attended.json").read_bytes(), type=list[str])
        return cls((folder / "network.onnx").read_bytes(), Inputs.load(folder), attended)

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot be copied, and scikit-learn's tools copy fitted estimators."""
        return type(self), (self.graph, self.inputs, self.attended)

    def _run(self, output: str, rows: Matrix, encoded: bool) -> Floats:
        def run_block(start: int) -> Matrix:
            block = rows[start : start + BLOCK]
            feed = {"inputs": block if encoded else self.inputs.encode(block)}
            result: Matrix = self._session.run([output], feed)[0]
            return result

        if len(rows) == 0:
            widths = {found.name: found.shape[1] for found in self._session.get_outputs()}
            return np.empty((0, widths[output]))
        if len(rows) <= BLOCK:
            return run_block(0).astype(np.float64)
        return np.concatenate(in_parallel(run_block, range(0, len(rows), BLOCK)), dtype=np.float64)
