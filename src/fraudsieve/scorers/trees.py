"""A sum of decision trees, whichever library grew them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Mask, Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.threads import in_slices
from fraudsieve.scorers.trees_walk import (
    ABREAST,
    BLOCK,
    NODE,
    Forest,
    add_contributions,
    add_margins,
)

DEEPEST = 12
"""Padding doubles a tree's size with each level."""
_LARGEST = np.finfo(np.float32).max
_SMALLEST_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Tree:
    """One tree as plain arrays over its nodes, the root first, adding to the class `label`.

    A row goes left when its value is at most the threshold, or is NaN and `missing_left`. A leaf
    has -1 as `left`. `value` is a leaf's output, and an inner node's mean output in training.
    """

    label: int
    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Mask
    value: Floats


class Trees:
    """The sums are the margins or, with `logarithm`, probabilities whose logarithms are."""

    kind: ClassVar[str] = "trees"

    def __init__(self, forest: Forest, width: int, *, logarithm: bool = False) -> None:
        self._forest, self._width, self._logarithm = forest, width, logarithm
        self._classes = len(forest.starts) - 1
        self._doubled = 2 * len(forest.columns)

    @classmethod
    def of(
        cls, trees: Sequence[Tree], width: int, classes: int, *, logarithm: bool = False
    ) -> Self:
        """Pad trees over a matrix of `width` columns to one depth."""
        split_on = [tree.feature[tree.left >= 0] for tree in trees]
        columns = np.unique(np.concatenate([np.zeros(0, np.int64), *split_on]))
        depth = max(map(_depth, trees), default=0)
        if depth > DEEPEST:
            raise InputError(f"The trees are {depth} levels deep; the limit is {DEEPEST}.")
        counts = np.bincount(np.array([tree.label for tree in trees], np.int64), minlength=classes)
        starts = np.concatenate([[0], np.cumsum(-(-counts // ABREAST) * ABREAST)])
        nodes = np.zeros((starts[-1], 2**depth), NODE)
        values = np.zeros((starts[-1], 2 ** (depth + 1)))
        places = starts[:-1].copy()
        for tree in trees:
            place = places[tree.label]
            _pad(tree, columns, nodes[place], values[place])
            places[tree.label] += 1
        return cls(Forest(depth, columns, nodes, values, starts), width, logarithm=logarithm)

    def margins(self, rows: Matrix) -> Floats:
        out = np.zeros((len(rows), self._classes))
        if len(rows) == 1:
            add_margins(self._forest, rows, np.empty((1, self._doubled), np.float32), out)
        else:
            in_slices(
                lambda part: add_margins(self._forest, rows[part], self._scratch(), out[part]),
                len(rows),
            )
        return np.log(np.maximum(out, 0) + _SMALLEST_PROBABILITY) if self._logarithm else out

    def contributions(self, rows: Matrix, targets: Ints) -> Floats:
        out = np.zeros((len(rows), self._width))
        in_slices(
            lambda part: add_contributions(
                self._forest, rows[part], targets[part], self._scratch(), out[part]
            ),
            len(rows),
            least=64,
        )
        return out

    def used(self) -> Mask:
        return np.isin(np.arange(self._width), self._forest.columns)

    def save(self, folder: Path) -> None:
        settings = np.array([self._width, self._logarithm])
        np.savez_compressed(folder / "trees.npz", settings=settings, **self._forest._asdict())

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "trees.npz") as saved:
            forest = Forest(int(saved["depth"]), *(saved[name] for name in Forest._fields[1:]))
            width, logarithm = saved["settings"].tolist()
        return cls(forest, width, logarithm=bool(logarithm))

    def _scratch(self) -> Matrix:
        return np.empty((BLOCK, self._doubled), np.float32)


def _depth(tree: Tree) -> int:
    depth, level = 0, np.zeros(1, np.int64)
    while len(inner := level[tree.left[level] >= 0]):
        depth, level = depth + 1, np.concatenate([tree.left[inner], tree.right[inner]])
    return depth


def _pad(tree: Tree, columns: Ints, nodes: np.ndarray, values: Floats) -> None:
    """Lay a tree out level by level. Below a leaf, both children repeat that leaf."""
    leaf = tree.left < 0
    own = np.arange(len(leaf))
    children = np.stack([np.where(leaf, own, tree.left), np.where(leaf, own, tree.right)], axis=1)
    origin = np.zeros(len(values), np.int64)
    size = 1
    while size < len(nodes):
        origin[2 * size : 4 * size] = children[origin[size : 2 * size]].ravel()
        size *= 2
    values[:] = tree.value[origin]
    sources = 2 * np.searchsorted(columns, tree.feature) + ~tree.missing_left
    nodes["source"] = np.where(leaf, 0, sources)[origin[: len(nodes)]]
    nodes["threshold"] = _round_down(tree.threshold)[origin[: len(nodes)]]


def _round_down(thresholds: Floats) -> Matrix:
    """The largest float32 not above each threshold, which parts float32 values as it does."""
    bounded = np.clip(thresholds, -_LARGEST, _LARGEST)
    nearest = bounded.astype(np.float32)
    below = np.nextafter(nearest, -_LARGEST)
    return np.where(nearest > bounded, below, nearest)
