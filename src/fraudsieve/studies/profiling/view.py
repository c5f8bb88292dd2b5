"""A table as a profile looks at it: its classes, and its columns in order of interest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
import polars as pl

from fraudsieve.schema.arrays import Floats, Ints, Mask
from fraudsieve.schema.records import NORMAL, UNLABELLED
from fraudsieve.schema.spec import Kind
from fraudsieve.studies.distributions import grouped
from fraudsieve.training.dataset import Dataset

MOST_CORRELATED: Final = 200_000
ALL_ROWS: Final = "All rows"
_MOST_OVERLAID = 4


@dataclass(frozen=True)
class View:
    """`first` are the columns that the user asked to see."""

    data: Dataset
    first: Sequence[str]

    @cached_property
    def classes(self) -> dict[str, Mask]:
        """The rows of each class that has any; without labels, one group of all rows."""
        names, labels = dict(enumerate(self.data.spec.classes)), self.data.labels
        if not self.data.spec.label:
            return {ALL_ROWS: np.ones(len(labels), bool)}
        names[UNLABELLED] = "(no label)"
        return {name: rows for label, name in names.items() if (rows := labels == label).any()}

    @cached_property
    def overlaid(self) -> dict[str, Mask]:
        """The classes, or normal against the rest where so many colours would hide each other."""
        if len(self.classes) <= _MOST_OVERLAID:
            return self.classes
        labels, normal = self.data.labels, self.data.spec.classes[NORMAL]
        return {normal: labels == NORMAL, f"not {normal}": labels > NORMAL}

    @cached_property
    def sampled(self) -> Ints:
        """Rows drawn evenly at random, for correlations."""
        rows = np.random.default_rng(self.data.spec.seed).permutation(len(self.data.records))
        return np.sort(rows[:MOST_CORRELATED])

    @cached_property
    def is_fraud(self) -> Floats:
        """1 or 0, and NaN for a row without a label."""
        return np.where(self.data.labels < NORMAL, np.nan, self.data.labels > NORMAL)

    @cached_property
    def with_label(self) -> dict[str, dict[str, float]]:
        """By column: the correlation with fraud of a number, or of each value of a category."""
        found: dict[str, dict[str, float]] = {}
        for name in self.of_kind("number", "category") if self.data.spec.label else ():
            column = self.data.records[name][self.sampled]
            signals = {name: column.to_numpy()}
            if column.dtype == pl.String:
                signals = {f"{name} = {value}": rows for value, rows in grouped(column).items()}
            each = {s: correlation(v, self.is_fraud[self.sampled]) for s, v in signals.items()}
            found[name] = {signal: r for signal, r in each.items() if r is not None}
        return found

    def of_kind(self, *kinds: Kind) -> list[str]:
        spec = self.data.spec
        return [name for name in spec.of_kind(*kinds) if name not in spec.text]

    def ranked(self, kind: Kind) -> list[str]:
        """Those asked for, the amount, and then the others by their correlation with fraud."""
        names = self.of_kind(kind)
        names.sort(
            key=lambda name: -max(map(abs, self.with_label.get(name, {}).values()), default=0)
        )
        leading = [name for name in (*self.first, self.data.spec.amount) if name and name in names]
        return list(dict.fromkeys([*leading, *names]))

    def values(self, name: str) -> Floats:
        return self.data.records[name].to_numpy()

    def divided(self, name: str, groups: dict[str, Mask]) -> dict[str, Floats]:
        values = self.values(name)
        return {group: values[rows] for group, rows in groups.items()}


def correlation(first: Floats, second: Floats) -> float | None:
    """Pearson's, over the rows where both are known. None if either does not vary there."""
    known = np.isfinite(first) & np.isfinite(second)
    pair = np.array([first[known], second[known]], np.float64)
    if not known.any() or not np.ptp(pair, axis=1).all():
        return None
    return float(np.corrcoef(pair / np.abs(pair).max(axis=1, keepdims=True))[0, 1])
