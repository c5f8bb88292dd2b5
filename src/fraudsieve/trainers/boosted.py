"""Gradient-boosted trees, grown by LightGBM and scored by our own walk.

LightGBM's defaults collapse when fraud is rare: a leaf with a few frauds has almost no curvature,
so its Newton step is huge. An L2 penalty, a floor on a leaf's weight and a cap on its step prevent
that. With few frauds, a floor on a split's gain also keeps the trees from learning by heart those
that nothing foretells. Sampling weights are left out of the fit, which keeps rare classes in view;
the class prior is put back afterwards.

Most normal rows are soon fitted and then teach nothing. So in a large fit each round sees the rows
with the largest gradients and a weighted sample of the rest (gradient-based one-side sampling).
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import lightgbm
import msgspec
import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.findings import Epoch
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.spec import Setting
from fraudsieve.schema.threads import CORES
from fraudsieve.scorers.trees import DEEPEST, Tree, Trees
from fraudsieve.trainers.contract import Fitted, Rows, Task
from fraudsieve.trainers.rows import rare_rows, thinned

_PATIENCE = 40
_LEAST_ROUNDS = 100
"""A few dozen validation frauds can stop a fit by chance long before it has learned."""
_MOST_VALIDATION_ROWS = _BINNED_ROWS = 60_000
_BINNED_CELLS = 10_000_000
_HEAVY = 25_000_000
"""Cells that a round's trees read in all, from which it pays to sample rows for each round."""
_LEAST_VISITED = 8_000


class Settings(msgspec.Struct):
    """Whatever is left out adapts to the number of rows, frauds and classes."""

    rounds: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    depth: Annotated[int, msgspec.Meta(ge=1, le=DEEPEST)] | None = None
    l2: Annotated[float, msgspec.Meta(ge=0)] | None = None
    leaf_weight: Annotated[float, msgspec.Meta(ge=0)] | None = None
    least_gain: Annotated[float, msgspec.Meta(ge=0)] | None = None
    column_share: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    row_share: Annotated[float, msgspec.Meta(ge=0.01, le=1)] | None = None


def fit(task: Task) -> Fitted:
    given = msgspec.structs.asdict(task.read_settings(Settings))
    chosen = _adapted(task) | {name: value for name, value in given.items() if value is not None}
    if task.earlier:
        chosen = dict(task.earlier.settings)
    booster, curve = grow(task, chosen, stop_early=given["rounds"] is None)
    chosen["rounds"] = booster.current_iteration()
    trees = trees_of(booster)
    for label, shift in enumerate(_prior_shifts(task.train, task.classes)):
        for place, tree in enumerate(trees):
            if tree.label == label:
                trees[place] = replace(tree, value=tree.value + shift)
                break
    return Fitted(Trees.of(trees, len(task.features), task.classes), chosen, curve)


def _adapted(task: Task) -> dict[str, Setting]:
    scarce, width = max(rare_rows(task.train), 1), len(task.features)
    many_classes = task.classes > 4
    most_gain = 4.0 if task.classes == 2 else 0.0 if many_classes else 1.0
    heavy = task.train.x.size * (1 if task.classes == 2 else task.classes) > _HEAVY
    visited = max(_LEAST_VISITED, 3 * scarce) / len(task.train.y)
    return {
        "rounds": 600 if task.validation else 200,
        "learning_rate": 0.1 if many_classes or scarce > 3000 else 0.05,
        "depth": 4 if scarce < 200 else 8 if many_classes else 6,
        "l2": min(1.0, scarce / 30),
        "leaf_weight": min(0.1, scarce / 200) if task.classes == 2 else 0.01,
        "least_gain": min(most_gain, scarce / 50, 4000 / scarce),
        "column_share": min(max(round(70 / width, 2), 0.2), 0.4) if width > 20 else 0.8,
        "row_share": round(visited, 3) if heavy and visited < 0.5 else 1.0,
    }


def grow(
    task: Task, settings: dict[str, Setting], *, stop_early: bool
) -> tuple[lightgbm.Booster, list[Epoch]]:
    """LightGBM's own model, cut at the round that was best on validation rows."""
    rows, rounds, width = task.train, int(settings["rounds"]), len(task.features)
    parameters: dict[str, Any] = {
        "objective": "binary" if task.classes == 2 else "multiclass",
        "num_class": 1 if task.classes == 2 else task.classes,
        "learning_rate": settings["learning_rate"],
        "max_depth": settings["depth"],
        "num_leaves": min(2 ** int(settings["depth"]), 64),
        "lambda_l2": settings["l2"],
        "min_sum_hessian_in_leaf": settings["leaf_weight"],
        "min_gain_to_split": settings["least_gain"],
        "min_data_in_leaf": max(1, min(5 if task.classes == 2 else 10, len(rows.y) // 50)),
        "min_data_in_bin": 1 if len(rows.y) < 1000 else 3,
        "max_delta_step": 4.0,
        "feature_fraction": settings["column_share"],
        "max_bin": 1023 if width <= 20 else 255 if width <= 200 else 127,
        "num_threads": CORES if rows.x.size > 500_000 else 1,
        "force_col_wise": True,
        "deterministic": True,
        "seed": task.seed,
        "verbosity": -1,
    }
    share = float(settings.get("row_share", 1))
    if share < 1:
        parameters |= {
            "data_sample_strategy": "goss",
            "top_rate": share / 2,
            "other_rate": share / 2,
            "is_enable_sparse": False,  # copying a sample out of sparse columns is slow
            "enable_bundle": False,
        }
    least_fall = 1e-4 if share == 1 else 2e-3  # a sample's noise alone sets small records
    bins = lightgbm.Dataset(_balanced(rows, task.seed), params=parameters)
    data = lightgbm.Dataset(rows.x, rows.y, reference=bins, params=parameters)
    booster = lightgbm.Booster(parameters, data)
    if task.validation:
        held = thinned(task.validation, _MOST_VALIDATION_ROWS, task.seed)
        weight = held.weight / np.exp(_log_weights(rows, task.classes))[held.y]
        booster.add_valid(data.create_valid(held.x, held.y, weight, params=parameters), "held")
    curve: list[Epoch] = []
    best_round, best_loss, kept = rounds, np.inf, rounds
    for number in range(1, rounds + 1):
        task.progress("Growing trees", number / rounds)
        booster.update()
        if task.validation and number % 5 == 0:
            loss = _loss(booster.eval_valid)
            curve.append(Epoch(number, _loss(booster.eval_train), loss))
            if stop_early and number >= _LEAST_ROUNDS:
                if loss < best_loss - least_fall * loss - 1e-6:
                    best_round, best_loss, kept = number, loss, booster.current_iteration()
                elif number >= best_round + _PATIENCE:
                    break
    while booster.current_iteration() > kept:  # a round that finds no split adds no tree
        booster.rollback_one_iter()
    return booster, curve


def _balanced(rows: Rows, seed: int) -> Matrix:
    """Rows to cut the features into bins by, half of them normal and half not.

    Fraud lives in the tails, which bins cut by all rows would lump into one.
    """
    random = np.random.default_rng(seed)
    each = min(len(rows.y), _BINNED_ROWS // 2, _BINNED_CELLS // 2 // rows.x.shape[1])
    parts = (np.flatnonzero(rows.y == NORMAL), np.flatnonzero(rows.y != NORMAL))
    drawn = [np.resize(random.permutation(part), each) for part in parts if len(part)]
    return rows.x.take(np.concatenate(drawn), axis=0)


def _loss(evaluate: Callable[[], Any]) -> float:
    return float(evaluate()[0][2])


def _log_weights(rows: Rows, classes: int) -> Floats:
    """How many rows of the table each class's rows stand for."""
    stood_for = np.bincount(rows.y, rows.weight, classes) + 1e-9
    return np.log(stood_for / (np.bincount(rows.y, minlength=classes) + 1e-9))


def _prior_shifts(rows: Rows, classes: int) -> Floats:
    log_weights = _log_weights(rows, classes)
    return np.asarray(log_weights - log_weights[0])


def trees_of(booster: lightgbm.Booster) -> list[Tree]:
    """LightGBM's trees, read from its text format. With two classes they all add to the second."""
    per_round = booster.num_model_per_iteration()
    blocks = booster.model_to_string().split("end of trees")[0].split("\nTree=")[1:]
    return [
        _tree(block, 1 if per_round == 1 else number % per_round)
        for number, block in enumerate(blocks)
    ]


def _tree(block: str, label: int) -> Tree:
    lines = dict(line.split("=") for line in block.splitlines() if "=" in line)
    leaves = np.array(lines["leaf_value"].split(), np.float64)

    def inner(name: str) -> Floats:
        """A field of the inner nodes, with -1 for each leaf after them."""
        return np.append(np.array(lines[name].split(), np.float64), np.full(len(leaves), -1))

    count = len(leaves) - 1

    def children(name: str) -> Ints:
        numbers = inner(name).astype(np.int64)
        numbers[:count] = np.where(numbers < 0, count + ~numbers, numbers)[:count]
        return numbers

    decision, threshold = inner("decision_type").astype(np.int64), inner("threshold")
    # Where training saw no missing value in a column, LightGBM treats one as zero.
    missing_left = np.where(decision >> 2 & 3 == 2, decision & 2 != 0, threshold >= 0)
    return Tree(
        label,
        children("left_child"),
        children("right_child"),
        inner("split_feature").astype(np.int64),
        threshold,
        missing_left,
        np.append(inner("internal_value")[:count], leaves),
    )
