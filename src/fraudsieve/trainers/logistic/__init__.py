"""Multinomial logistic regression against the normal class, on a few terms that people can read.

It follows the mobile-wallet paper's conditions (low collinearity, clipped outliers, no missing
values) but chooses the terms itself, and fits by Newton's method instead of gradient descent. It
has no interactions, so it misses a pattern that needs two features at once. Its intervals take the
chosen terms as given, so they are somewhat too narrow for terms that only just got in.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import msgspec
import numpy as np
from scipy.special import ndtr, ndtri

from fraudsieve.schema.arrays import Floats, Records
from fraudsieve.schema.findings import Coefficient, Epoch
from fraudsieve.scorers.linear import Linear
from fraudsieve.scorers.terms import term_values
from fraudsieve.trainers.contract import Fitted, Task
from fraudsieve.trainers.logistic.regression import Regression, inflation
from fraudsieve.trainers.logistic.selection import forward_path, with_intercept
from fraudsieve.trainers.rows import curve_point, thinned
from fraudsieve.trainers.terms import describe, make_terms

SELECTION_ROWS = 20_000
"""Terms are chosen on a sample of this size; their coefficients are fitted on every row."""


class Settings(msgspec.Struct, frozen=True):
    terms: Annotated[int, msgspec.Meta(ge=1, le=200)] = 30
    inflation: Annotated[float, msgspec.Meta(gt=1)] = 5.0
    penalty: Annotated[float, msgspec.Meta(ge=1e-3, le=1e9)] = 0.1


def fit(task: Task) -> Fitted:
    settings = task.read_settings(Settings)
    most = int(task.earlier.settings["terms"]) if task.earlier else settings.terms
    path, curve = _choose(task, settings, most)
    best = len(path) - 1
    if task.validation is not None:
        best = min(curve, key=lambda point: point.validation_loss or 0.0).number
    terms, start = path[best].terms, path[best].weights[:, 1:]

    design = with_intercept(term_values(terms, task.train.x))
    regression = Regression(task.train.y, task.train.weight, task.classes, settings.penalty)
    solution = regression.solve(design, start)
    errors = regression.errors(design, solution)
    factors = inflation(design[:, 1:], task.train.weight)
    task.progress("Fitting", 1.0)
    return Fitted(
        _scorer(task, terms, solution.coefficients),
        msgspec.structs.asdict(settings) | {"terms": len(terms)},
        curve,
        list(_table(task, terms, solution.coefficients[1:], errors[1:], factors)),
    )


def _choose(task: Task, settings: Settings, most: int) -> tuple[list[Linear], list[Epoch]]:
    """The models of no terms up to `most`, and a learning curve with a point for each."""
    sample = thinned(task.train, SELECTION_ROWS, task.seed)
    validation = task.validation and thinned(task.validation, 3 * SELECTION_ROWS, task.seed)
    candidates = make_terms(task.features, range(len(task.features)), sample)
    regression = Regression(sample.y, sample.weight, task.classes, settings.penalty)
    choices = forward_path(term_values(candidates, sample.x), regression, settings.inflation)
    path, curve = [], []
    for chosen, coefficients in islice(choices, most + 1):
        task.progress("Fitting", len(chosen) / (most + 1))
        path.append(_scorer(task, candidates[chosen], coefficients))
        curve.append(curve_point(len(chosen), path[-1].margins, sample, validation))
    return path, curve


def _scorer(task: Task, terms: Records, coefficients: Floats) -> Linear:
    return Linear(terms, np.insert(coefficients, 0, 0.0, axis=1), len(task.features))


def _table(
    task: Task, terms: Records, coefficients: Floats, errors: Floats, factors: Floats
) -> Iterator[Coefficient]:
    for label in np.setdiff1d(task.train.y, [0]).tolist():
        for place, term in enumerate(terms):
            effect, error = float(coefficients[place, label - 1]), float(errors[place, label - 1])
            low, ratio, high = np.exp(effect + error * ndtri([0.025, 0.5, 0.975])).tolist()
            name, per = describe(term, task.features[term["column"]])
            yield Coefficient(
                label=label,
                term=name,
                per=per,
                coefficient=effect,
                error=error,
                odds_ratio=ratio,
                low=low,
                high=high,
                p_value=float(2 * ndtr(-abs(effect) / error)),
                inflation=float(factors[place]),
            )
