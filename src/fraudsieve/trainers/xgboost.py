"""XGBoost as a baseline, scored by our own walk. Categories enter as their indices."""

from typing import Annotated, Any

import msgspec
import numpy as np
import xgboost

from fraudsieve.schema.findings import Epoch
from fraudsieve.schema.threads import CORES
from fraudsieve.scorers.trees import DEEPEST, Tree, Trees
from fraudsieve.trainers.contract import Fitted, Rows, Task

PATIENCE = 30


class Settings(msgspec.Struct, frozen=True):
    rounds: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 300
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.1
    depth: Annotated[int, msgspec.Meta(ge=1, le=DEEPEST)] = 6
    l2: Annotated[float, msgspec.Meta(ge=0)] = 1.0


def fit(task: Task) -> Fitted:
    settings = task.read_settings(Settings)
    task.progress("Growing trees", 0)
    booster, curve = grow(task, settings)
    task.progress("Growing trees", 1)
    trees = trees_of(booster, task.classes)
    chosen = msgspec.structs.asdict(settings) | {"rounds": booster.num_boosted_rounds()}
    return Fitted(Trees.of(trees, len(task.features), task.classes), chosen, curve)


def grow(task: Task, settings: Settings) -> tuple[xgboost.Booster, list[Epoch]]:
    """XGBoost's own model, cut at the round that was best on validation rows."""
    parameters = {
        "objective": "binary:logistic" if task.classes == 2 else "multi:softprob",
        "num_class": 0 if task.classes == 2 else task.classes,
        # Even odds to start with, so that the trees are the whole model.
        "base_score": 0.5,
        "eta": settings.learning_rate,
        "max_depth": settings.depth,
        "lambda": settings.l2,
        "nthread": CORES,
        "seed": task.seed,
    }
    train = _table(task.train)
    watched = [(train, "train"), (_table(task.validation), "held")] if task.validation else []
    stop = xgboost.callback.EarlyStopping(rounds=PATIENCE, save_best=True)
    losses: dict[str, Any] = {}
    booster = xgboost.train(
        parameters,
        train,
        int(task.earlier.settings["rounds"]) if task.earlier else settings.rounds,
        evals=watched,
        evals_result=losses,
        verbose_eval=False,
        callbacks=[stop] if watched else None,
    )
    points = zip(*(series for part in losses.values() for series in part.values()), strict=True)
    return booster, [Epoch(number, *point) for number, point in enumerate(points, 1)]


def trees_of(booster: xgboost.Booster, classes: int) -> list[Tree]:
    grown = msgspec.json.decode(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    return [
        _tree(nodes, 1 if classes == 2 else label)
        for nodes, label in zip(grown["trees"], grown["tree_info"], strict=True)
    ]


def _table(rows: Rows) -> xgboost.DMatrix:
    return xgboost.DMatrix(np.nan_to_num(rows.x, nan=np.nan), rows.y, weight=rows.weight)


def _tree(nodes: dict[str, Any], label: int) -> Tree:
    left, right = np.array(nodes["left_children"]), np.array(nodes["right_children"])
    # This field is a leaf's output, and an inner node's threshold, which sends equal values right.
    conditions = np.array(nodes["split_conditions"], np.float32)
    value, cover = conditions.astype(np.float64), np.array(nodes["sum_hessian"])
    for node in np.flatnonzero(left >= 0)[::-1]:
        children = [left[node], right[node]]
        value[node] = value[children] @ cover[children] / cover[node]
    threshold = np.nextafter(conditions, np.finfo(np.float32).min).astype(np.float64)
    missing_left = np.array(nodes["default_left"], bool)
    return Tree(
        label, left, right, np.array(nodes["split_indices"]), threshold, missing_left, value
    )
