"""A random forest, grown by scikit-learn and scored by our own walk.

Its trees are limited in depth, because the walk pads each to a full tree.
"""

from typing import Annotated, Any

import msgspec
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from fraudsieve.schema.arrays import Floats, Ints
from fraudsieve.schema.threads import CORES
from fraudsieve.scorers.trees import DEEPEST, Tree, Trees
from fraudsieve.trainers.contract import Fitted, Task


class Settings(msgspec.Struct, frozen=True):
    trees: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 100
    depth: Annotated[int, msgspec.Meta(ge=1, le=DEEPEST)] = 10


def fit(task: Task) -> Fitted:
    settings, rows = task.read_settings(Settings), task.train
    task.progress("Growing trees", 0)
    forest = RandomForestClassifier(
        settings.trees,
        criterion="entropy",
        max_depth=settings.depth,
        n_jobs=CORES,
        random_state=task.seed,
    ).fit(np.nan_to_num(rows.x, nan=np.nan), rows.y)
    # Weights would thin the rare classes out of each bootstrap, so they are applied to the leaves.
    stands_for = np.array([rows.weight[rows.y == label].mean() for label in forest.classes_])
    trees = [
        tree
        for member in forest.estimators_
        for tree in _votes(member.tree_, forest.classes_, stands_for, settings.trees)
    ]
    task.progress("Growing trees", 1)
    scorer = Trees.of(trees, len(task.features), task.classes, logarithm=True)
    return Fitted(scorer, msgspec.structs.asdict(settings))


def _votes(nodes: Any, labels: Ints, stands_for: Floats, count: int) -> list[Tree]:
    """A copy of the tree for each class, giving its part of that class's probability."""
    shares = nodes.value[:, 0] * stands_for
    shares /= count * shares.sum(axis=1, keepdims=True)
    shape = nodes.children_left, nodes.children_right, nodes.feature, nodes.threshold
    return [
        Tree(label, *shape, nodes.missing_go_to_left > 0, share)
        for label, share in zip(labels.tolist(), shares.T, strict=True)
    ]
