"""The terms that suit each feature, found on training rows, and their wording."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from fraudsieve.schema.arrays import Floats, Ints, Records
from fraudsieve.schema.feature import Feature
from fraudsieve.scorers.terms import ABOVE, BLANK, LEVEL, LOG, TERM, VALUE, term_values
from fraudsieve.trainers.contract import Rows

CLIPPED = 0.002
"""The share of values at each end that count as outliers."""
HEAVY_TAIL = 8
"""A feature enters by its logarithm if its outliers are this many times its typical size."""
FEWEST_ROWS = 5
MOST_LEVELS = 30
MOST_THRESHOLDS = 4

Shape = tuple[int, float, float, float, float]
"""A term's form, at, low, high and fill."""


def make_terms(
    features: Sequence[Feature], columns: Iterable[int], rows: Rows, ramps: int = 0
) -> Records:
    """Every term of `columns` that varies over `rows`, centred on them.

    A number gives a slope, steps where the classes change and, if asked, `ramps` that each rise
    from 0 to 1 between two quantiles. Sums of those make any smooth curve, however skewed it is.
    """
    found = [
        (column, *shape, 0.0, 1.0)
        for column in columns
        for shape in _shapes(features[column], rows.x[:, column].astype(np.float64), rows, ramps)
    ]
    terms = np.array(found, dtype=TERM)
    terms["mean"] = rows.weight @ term_values(terms, rows.x) / rows.weight.sum()
    return terms


def _shapes(feature: Feature, x: Floats, rows: Rows, ramps: int) -> Iterator[Shape]:
    if FEWEST_ROWS <= np.isnan(x).sum() <= len(x) - FEWEST_ROWS:
        yield BLANK, 0, 0, 0, 0
    known = np.isfinite(x)
    values, counts = np.unique(x[known], return_counts=True)
    if feature.levels is not None:
        for place in np.argsort(-counts, kind="stable")[:MOST_LEVELS]:
            if FEWEST_ROWS <= counts[place] <= len(x) - FEWEST_ROWS:
                yield LEVEL, values[place], 0, 0, 0
    elif len(values) == 2:
        yield ABOVE, values[0], 0, 0, 0
    elif len(values) > 2:
        yield from _slope(x[known])
        for threshold in _thresholds(values, x[known], rows.y[known], rows.weight[known]):
            yield ABOVE, threshold, 0, 0, 0
        if ramps:
            yield from _ramps(x[known], ramps)


def _slope(x: Floats) -> Iterator[Shape]:
    low, median, high = np.quantile(x, [CLIPPED, 0.5, 1 - CLIPPED])
    if low == high:
        return
    typical = np.median(np.abs(x[x != 0]))
    if max(-low, high) > HEAVY_TAIL * typical:
        yield LOG, _rounded(typical / 4, 1), low, high, median
    else:
        yield VALUE, _rounded(np.clip(x, low, high).std(), 1), low, high, median


def _ramps(x: Floats, count: int) -> Iterator[Shape]:
    knots = np.quantile(x, np.linspace(CLIPPED, 1 - CLIPPED, count + 1), method="nearest")
    median = np.median(x)
    for low, high in pairwise(np.unique(knots)):
        yield VALUE, high - low, low, high, min(max(median, low), high)


def _thresholds(values: Floats, x: Floats, y: Ints, weight: Floats) -> Iterator[float]:
    """Where the classes change most along x, each as a short number between two of `values`."""
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=MOST_THRESHOLDS + 1,
        min_samples_leaf=FEWEST_ROWS,
        random_state=0,
    )
    nodes = tree.fit(np.searchsorted(values, x)[:, None], y, sample_weight=weight).tree_
    for rank in nodes.threshold[nodes.feature == 0].astype(int):
        below, above = values[rank], values[rank + 1]
        shorter = (_rounded((below + above) / 2, digits) for digits in range(1, 10))
        yield next((number for number in shorter if below <= number < above), below)


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def describe(term: Any, feature: Feature) -> tuple[str, str]:
    """A term in words, and what one unit of it is."""
    at = f"{term['at']:,.9g}"
    if term["form"] == LEVEL and feature.levels is not None:
        return f"{feature.title} is {feature.levels[int(term['at'])]}", "yes against no"
    if term["form"] == ABOVE:
        return f"{feature.title} is above {at}", "yes against no"
    if term["form"] == BLANK:
        return f"{feature.title} is missing", "yes against no"
    name = f"{feature.title}, clipped to [{term['low']:.4g}, {term['high']:.4g}]"
    if term["form"] == VALUE:
        return name, f"an increase of {at}"
    return name, f"a doubling of {at} + value" + (", mirrored below 0" if term["low"] < 0 else "")
