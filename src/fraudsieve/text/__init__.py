"""Memos, descriptors and device logs: one spelling for each thing said, and features from it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fraudsieve.text.features import TextFeatures
    from fraudsieve.text.normalizer import Normalizer
    from fraudsieve.text.spans import Span
    from fraudsieve.text.training import train_student

__all__ = ["Normalizer", "Span", "TextFeatures", "train_student"]

_MODULES = {
    "Normalizer": "normalizer",
    "Span": "spans",
    "TextFeatures": "features",
    "train_student": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
