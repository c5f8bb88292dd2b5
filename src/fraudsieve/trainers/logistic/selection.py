"""Forward selection: add the term that helps most, unless those already in nearly imply it."""

from collections.abc import Iterator

import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Mask, Matrix
from fraudsieve.trainers.logistic.regression import Regression, Solution, inflation

SHORTLIST = 24
MOST_REFUSALS = 4
"""Selection ends after this many promising terms in a row gain too little when fitted."""


def with_intercept(values: Floats) -> Floats:
    return np.column_stack([np.ones(len(values)), values])


def forward_path(
    values: Floats, regression: Regression, most_inflation: float
) -> Iterator[tuple[list[int], Floats]]:
    """Ever longer choices among the columns of `values`, from none, each with its coefficients."""
    others = regression.truth.shape[1]
    # What luck alone gains: the best of many terms, cut at the best of many rows, for each class.
    least_gain = np.log(values.shape[1] + 1) + (np.log(len(values)) + others) / 2
    columns = values.T.astype(np.float32, order="C")
    squares = np.square(columns)
    chosen: list[int] = []
    untried = np.ones(len(columns), dtype=bool)
    design = np.ones((len(values), 1))
    solution = regression.solve(design, np.zeros((1, others)))
    yield chosen, solution.coefficients
    refusals = 0
    while untried.any() and refusals < MOST_REFUSALS:
        for term in _ranked(columns, squares, untried, design, regression, solution):
            untried[term] = False
            wider = np.column_stack([design, values[:, term]])
            if inflation(wider[:, 1:], regression.weight).max() > most_inflation:
                continue
            trial = regression.solve(wider, np.vstack([solution.coefficients, np.zeros(others)]))
            if solution.loss - trial.loss < least_gain:
                refusals += 1
            else:
                chosen, design, solution, refusals = [*chosen, int(term)], wider, trial, 0
                yield chosen, solution.coefficients
            break


def _ranked(
    columns: Matrix,
    squares: Matrix,
    untried: Mask,
    design: Floats,
    regression: Regression,
    solution: Solution,
) -> Ints:
    """A shortlist of untried terms by their score statistic, the most promising first.

    The statistic is rough for all terms, then corrected for what the design explains of each.
    """
    curvatures = regression.curvatures(solution)
    single = curvatures.astype(np.float32)
    pull = np.square(columns @ regression.residuals(solution).astype(np.float32))
    information = squares @ single + regression.penalty
    centred = information - np.square(columns @ single) / (single.sum(axis=0) + 1e-9)
    rough = (pull / np.maximum(centred, regression.penalty)).sum(axis=1)
    order = np.argsort(-rough, kind="stable")
    shortlist = order[untried[order]][:SHORTLIST]
    statistic = np.zeros(len(shortlist))
    listed = columns[shortlist].astype(np.float64)
    for label, curvature in enumerate(curvatures.T):
        weighted = design * curvature[:, None]
        overlap = listed @ weighted
        known = design.T @ weighted + regression.penalty * np.eye(design.shape[1])
        explained = (overlap * np.linalg.solve(known, overlap.T).T).sum(axis=1)
        left = np.maximum(information[shortlist, label] - explained, regression.penalty)
        statistic += pull[shortlist, label] / left
    return shortlist[np.argsort(-statistic, kind="stable")]
