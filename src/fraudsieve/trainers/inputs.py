"""From features to the inputs of a network or a kernel machine, fitted on training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import lightgbm
import numpy as np

from fraudsieve.schema.arrays import Floats, Matrix, Records
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.feature import Feature
from fraudsieve.scorers.inputs import Inputs
from fraudsieve.scorers.terms import BLANK, TERM, single_term_values
from fraudsieve.trainers.contract import Rows, Task
from fraudsieve.trainers.rows import rare_rows, thinned
from fraudsieve.trainers.terms import make_terms

SAMPLE = 20_000
ROWS_FOR_A_RAMP = 500
"""Detail in the inputs is only worth having with this many rare rows for each ramp."""
MOST_RAMPS = 16


@dataclass(frozen=True)
class Layout:
    """`terms` holds the current row's, then as many again for each of `steps` earlier events,
    oldest first. An event's terms begin with one that is 1 if there was no such event."""

    terms: Records
    row_width: int
    steps: int

    @property
    def step_width(self) -> int:
        return (len(self.terms) - self.row_width) // max(self.steps, 1)


def choose_layout(task: Task, most_features: int) -> Layout:
    sample = thinned(task.train, SAMPLE, task.seed)
    # The sample's own mix of classes puts more of the quantiles where the rare ones are.
    even = Rows(sample.x, sample.y, np.ones(len(sample.y)))
    columns = [place for place, feature in enumerate(task.features) if not feature.lag]
    if len(columns) > most_features:
        columns = _most_telling(task, columns, even, most_features)
    ramps = min(rare_rows(task.train) // ROWS_FOR_A_RAMP, MOST_RAMPS)
    row = _scaled(make_terms(task.features, columns, even, ramps if ramps > 1 else 0), even)
    if len(row) == 0:
        raise InputError("No column varies among the training rows; add one that a model can use.")
    steps = _step_terms(task.features, even)
    return Layout(np.concatenate([row, *steps]), len(row), len(steps))


def _scaled(terms: Records, rows: Rows) -> Records:
    """Wide terms shrink to a deviation of 1. Rare ones are not blown up to it."""
    terms["scale"] = 1 / np.maximum(single_term_values(terms, rows.x).std(axis=0), 1)
    return terms


def _most_telling(task: Task, columns: list[int], rows: Rows, most: int) -> list[int]:
    """The columns that a few shallow trees gain most from, on normal against the rest."""
    categories = [place for place, at in enumerate(columns) if task.features[at].levels]
    table = lightgbm.Dataset(rows.x[:, columns], rows.y > 0, categorical_feature=categories)
    parameters = {
        "objective": "binary",
        "num_leaves": 15,
        "min_data_in_leaf": 5,
        "lambda_l2": 10,
        "feature_fraction_bynode": 0.3,
        "max_bin": 63,
        "deterministic": True,
        "force_col_wise": True,
        "seed": task.seed,
        "verbosity": -1,
    }
    gains = lightgbm.train(parameters, table, 60).feature_importance("gain")
    return sorted(columns[place] for place in np.argsort(-gains, kind="stable")[:most])


def _step_terms(features: Sequence[Feature], rows: Rows) -> list[Records]:
    """The latest event's terms, repeated for each lag so that one set of weights reads them all."""
    places = {(feature.source, feature.lag): at for at, feature in enumerate(features)}
    latest = [at for at, feature in enumerate(features) if feature.lag == 1]
    if not latest:
        return []
    absent = np.array([(places["gap", 1], BLANK, 0, 0, 0, 0, 0, 1)], dtype=TERM)
    first = np.concatenate([absent, _scaled(make_terms(features, latest, rows), rows)])
    steps = []
    for lag in range(max(feature.lag for feature in features), 0, -1):
        terms = first.copy()
        terms["column"] = [places[features[at].source, lag] for at in first["column"]]
        steps.append(terms)
    return steps


def explained_inputs(task: Task, terms: Records, margins: Callable[[Matrix], Floats]) -> Inputs:
    """A scorer's inputs, with what it needs to give reasons. `margins` takes encoded rows."""
    sample = thinned(task.train, SAMPLE // 4, task.seed)
    encoded = single_term_values(terms, sample.x)
    odds = margins(encoded)
    centred = encoded - encoded.mean(axis=0, dtype=np.float64)
    # A firm ridge shares the credit among features that say the same thing.
    ridge = 0.02 * len(encoded) * np.eye(len(terms))
    slopes = np.linalg.solve(centred.T @ centred + ridge, centred.T @ (odds - odds[:, :1])).T
    normal = sample.x[sample.y == sample.y.min()]
    usual = [
        _usual(values, feature) for values, feature in zip(normal.T, task.features, strict=True)
    ]
    typical = single_term_values(terms, np.array([usual], dtype=np.float32))[0]
    return Inputs(terms, len(task.features), typical, slopes.astype(np.float32, order="C"))


def _usual(values: Matrix, feature: Feature) -> float:
    known = values[~np.isnan(values)]
    if 2 * len(known) < len(values):
        return np.nan
    if feature.levels is not None:
        return float(np.bincount(known.astype(np.int64)).argmax())
    return float(np.quantile(known, 0.5, method="nearest"))
