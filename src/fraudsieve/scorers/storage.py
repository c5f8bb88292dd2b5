"""Finding a saved scorer's class without importing the others."""

from importlib import import_module
from pathlib import Path

from fraudsieve.scorers.contract import Scorer

KINDS = {"trees": "Trees", "linear": "Linear", "onnx": "Onnx", "kernel": "Kernel", "blend": "Blend"}
"""Each kind is a module of this package, with the class named here."""


def load_scorer(kind: str, folder: Path) -> Scorer:
    scorer: type[Scorer] = getattr(import_module(f"fraudsieve.scorers.{kind}"), KINDS[kind])
    return scorer.load(folder)
