"""Memos, descriptors and device logs: one spelling for each thing said, and features from it."""

from typing import TYPE_CHECKING

from fraudsieve.schema.lazy import lazy_names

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

__getattr__ = lazy_names(__name__, _MODULES)
