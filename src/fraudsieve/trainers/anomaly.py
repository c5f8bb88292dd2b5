"""An isolation forest, for tables without labels: unusual rows are cut off in few random splits.

It finds what is rare, which is not always what is fraud, so its score is a rank and never blocks.
"""

from typing import Annotated

import msgspec
import numpy as np

from fraudsieve.schema.arrays import Floats, Matrix
from fraudsieve.schema.feature import Feature
from fraudsieve.scorers.trees import Tree, Trees
from fraudsieve.trainers.contract import Fitted, Task

_DEPTH = 8
_DRIFTING = ("_age", "_events", "_distinct", "_weekday")
"""Features that grow as a history fills, or tell nothing by being rare."""


class Settings(msgspec.Struct):
    trees: Annotated[int, msgspec.Meta(ge=1, le=5000)] = 300
    sample: Annotated[int, msgspec.Meta(ge=2)] = 256


def fit(task: Task) -> Fitted:
    settings = task.read_settings(Settings)
    random, x = np.random.default_rng(task.seed), task.train.x
    odds = _odds(list(task.features))
    trees = []
    for number in range(settings.trees):
        task.progress("Growing trees", number / settings.trees)
        sample = x[random.choice(len(x), min(settings.sample, len(x)), replace=False)]
        trees.append(_isolating_tree(sample, odds, random, 1 / settings.trees))
    return Fitted(Trees.of(trees, x.shape[1], 2), msgspec.structs.asdict(settings))


def _odds(features: list[Feature]) -> Floats:
    """Each row feature is cut as often as a whole family of an entity's features."""
    topics = [feature.topic for feature in features]
    odds = np.array([1 / topics.count(topic) for topic in topics])
    for column, feature in enumerate(features):
        if feature.family != "row" and any(part in feature.name for part in _DRIFTING):
            odds[column] = 1e-9
    return odds


def _unfinished_depth(rows: int) -> float:
    """The mean depth at which this many rows would be isolated if splitting went on."""
    if rows <= 2:
        return float(max(rows - 1, 0))
    return float(2 * (np.log(rows - 1) + np.euler_gamma) - 2 * (rows - 1) / rows)


def _isolating_tree(x: Matrix, odds: Floats, random: np.random.Generator, share: float) -> Tree:
    """Its output is minus a row's depth. Missing values follow the larger side."""
    nodes: list[tuple[int, int, int, float, bool, float]] = []
    columns = iter(random.choice(len(odds), 8 * 2**_DEPTH, p=odds / odds.sum()).tolist())

    def grow(rows: np.ndarray, depth: int) -> int:
        place = len(nodes)
        nodes.append((-1, -1, -1, 0.0, False, -share * (depth + _unfinished_depth(len(rows)))))
        for _ in range(8 if depth < _DEPTH and len(rows) > 1 else 0):
            column = next(columns)
            values = x[rows, column]
            low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
            if low < high:
                threshold = low + (high - low) * random.random()
                below, above = values <= threshold, values > threshold
                missing_left = bool(below.sum() >= above.sum())
                goes_left = ~above if missing_left else below
                left, right = grow(rows[goes_left], depth + 1), grow(rows[~goes_left], depth + 1)
                part = goes_left.mean()
                mean = part * nodes[left][-1] + (1 - part) * nodes[right][-1]
                nodes[place] = (left, right, column, threshold, missing_left, mean)
                break
        return place

    grow(np.arange(len(x)), 0)
    return Tree(1, *map(np.array, zip(*nodes, strict=True)))
