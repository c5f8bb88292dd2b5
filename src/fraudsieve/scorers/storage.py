"""Finding a saved scorer's class without importing the others."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from fraudsieve.schema.errors import InputError
from fraudsieve.scorers.contract import Scorer

KINDS = {"trees": "Trees", "linear": "Linear", "onnx": "Onnx", "kernel": "Kernel", "blend": "Blend"}
"""Each kind is a module of this package, with the class named here."""


def load_scorer(kind: str, folder: Path) -> Scorer:
    if kind == "onnx" and not find_spec("onnxruntime"):
        raise InputError(
            "This model is a network, which needs the onnx extra; in the fraudsieve folder, "
            'run: pip install ".[onnx]"'
        )
    scorer: type[Scorer] = getattr(import_module(f"fraudsieve.scorers.{kind}"), KINDS[kind])
    return scorer.load(folder)
