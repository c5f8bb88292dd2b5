"""The compiled walk over padded full trees.

A tree of depth d has nodes 1 to 2^d - 1 and leaves 2^d to 2^(d+1) - 1; node i's children are 2i
and 2i + 1. Every walk takes d steps and none branches, so several run at once in the processor.
Each used column is copied twice, with NaN as minus and as plus infinity; a node reads the copy
that sends its missing values the right way.
"""

from typing import Any, NamedTuple

import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Matrix, Records, compiled, step

NODE = np.dtype([("source", "u4"), ("threshold", "f4")])
ABREAST = 4
"""Trees walked together. Each class's trees are padded to a multiple of it."""
BLOCK = 64
"""Rows that pass through a group of trees while that group is in the nearest cache."""


class Forest(NamedTuple):
    """`nodes` is (trees, 2^d). `values` is (trees, 2^(d+1)): each leaf's output, and each inner
    node's mean output. Class k has the trees from `starts[k]` to `starts[k + 1]`."""

    depth: int
    columns: Ints
    nodes: Records
    values: Floats
    starts: Ints


@step
def _spread_out(forest: Forest, row: Matrix, doubled: Matrix) -> None:
    for place in range(len(forest.columns)):
        value = row[forest.columns[place]]
        doubled[2 * place] = -np.inf if np.isnan(value) else value
        doubled[2 * place + 1] = np.inf if np.isnan(value) else value


@step
def _child(nodes: Records, node: Any, doubled: Matrix) -> Any:
    return node + node + np.uint64(doubled[nodes[node].source] > nodes[node].threshold)


@step
def _walk_abreast(forest: Forest, tree: int, doubled: Matrix) -> float:
    nodes, values = forest.nodes, forest.values
    a = b = c = d = np.uint64(1)
    for _ in range(forest.depth):
        a = _child(nodes[tree], a, doubled)
        b = _child(nodes[tree + 1], b, doubled)
        c = _child(nodes[tree + 2], c, doubled)
        d = _child(nodes[tree + 3], d, doubled)
    return float(
        (values[tree, a] + values[tree + 1, b]) + (values[tree + 2, c] + values[tree + 3, d])
    )


@compiled
def add_margins(forest: Forest, rows: Matrix, scratch: Matrix, out: Floats) -> None:
    """`scratch` is (up to BLOCK, 2 * used columns), and `out` is (rows, classes)."""
    for first in range(0, len(rows), BLOCK):
        count = min(BLOCK, len(rows) - first)
        for row in range(count):
            _spread_out(forest, rows[first + row], scratch[row])
        for label in range(out.shape[1]):
            for tree in range(forest.starts[label], forest.starts[label + 1], ABREAST):
                for row in range(count):
                    out[first + row, label] += _walk_abreast(forest, tree, scratch[row])


@step
def _credit(forest: Forest, tree: int, node: Any, doubled: Matrix, sign: float, out: Floats) -> Any:
    child = _child(forest.nodes[tree], node, doubled)
    column = forest.columns[forest.nodes[tree, node].source >> 1]
    out[column] += sign * (forest.values[tree, child] - forest.values[tree, node])
    return child


@compiled
def add_contributions(
    forest: Forest, rows: Matrix, targets: Ints, scratch: Matrix, out: Floats
) -> None:
    """Credit each step's change in the mean output to the feature that decided it (Saabas)."""
    doubled = scratch[0]
    for row in range(len(rows)):
        _spread_out(forest, rows[row], doubled)
        for label, sign in ((targets[row], 1.0), (0, -1.0)):
            for tree in range(forest.starts[label], forest.starts[label + 1], ABREAST):
                a = b = c = d = np.uint64(1)
                for _ in range(forest.depth):
                    a = _credit(forest, tree, a, doubled, sign, out[row])
                    b = _credit(forest, tree + 1, b, doubled, sign, out[row])
                    c = _credit(forest, tree + 2, c, doubled, sign, out[row])
                    d = _credit(forest, tree + 3, d, doubled, sign, out[row])
