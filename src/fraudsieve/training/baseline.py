"""Taking down the distributions that drift is later measured against."""

from dataclasses import dataclass

import numpy as np

from fraudsieve.features.catalogue import CATALOGUE, Measure
from fraudsieve.features.plan import Recipe
from fraudsieve.model.baseline import Baseline, Histogram, bins_of, count_bins, instability
from fraudsieve.model.judge import Judge
from fraudsieve.schema.arrays import Floats, Matrix
from fraudsieve.schema.card import Importance
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.spec import Spec
from fraudsieve.training.dataset import Dataset
from fraudsieve.training.fitting import Part

_MOST_HELD_OUT, _MOST_OWN = 10_000, 50_000
_MOST_WATCHED, _MOST_JOINED, _MOST_LEVELS = 30, 6, 8
_SCORE_EDGES, _RANK_EDGES = [0.05, 0.15, 0.5, 0.85], [0.5, 0.9, 0.99]
"""Coarse, because the refit that is served spreads the harmless rows in its own way."""
_DAY_QUARTERS = [5.9999, 11.9999, 17.9999]
_NOT_JOINED = (Measure.WEEKDAY.name, Measure.FRACTION.name, Measure.ELAPSED.name)


@dataclass(frozen=True)
class HeldOut:
    """Some held-out rows in order, their scores, and the span of history before the first."""

    x: Matrix
    scores: Floats
    history: int


def held_out(data: Dataset, judge: Judge, *parts: Part) -> HeldOut:
    step = sum(len(part.x) for part in parts) // _MOST_HELD_OUT + 1
    x = np.vstack([part.x[::step] for part in parts])
    scores = 1 - judge.decide(x, np.zeros(len(x)))[0][:, NORMAL]
    return HeldOut(x, scores, int(data.times[parts[0].rows[0]] - data.times[0]))


def make_baseline(
    data: Dataset, served: Judge, held: HeldOut, important: list[Importance]
) -> Baseline:
    """The row's own features are taken from all of the table, and the important features of
    history from held-out rows, which are the latest."""
    featurizer, used = served.featurizer, served.scorer.used()
    features, recipes = featurizer.features, featurizer.plan.recipes
    rank = {item.name: place for place, item in enumerate(important)}
    columns = sorted(range(len(recipes)), key=lambda i: rank.get(features[i].name, len(rank)))
    own = [i for i in columns if recipes[i].kind is None][:_MOST_WATCHED]
    records = data.typical()
    records = records.gather_every(len(records) // _MOST_OWN + 1)
    x = featurizer.only(np.isin(np.arange(featurizer.width), own)).matrix(records)

    def histogram(column: int, values: Matrix) -> Histogram:
        feature, recipe = features[column], recipes[column]
        if feature.levels is not None:
            edges = list(map(float, range(min(len(feature.levels), _MOST_LEVELS))))
        else:
            edges = _DAY_QUARTERS if recipe.measure == Measure.HOUR.name else _deciles(values)
        return _histogram(feature.name, values, edges, _settled(data.spec, recipe, held.history))

    of_own = {i: histogram(i, x[:, i]) for i in own}
    joined = [i for i in own if recipes[i].measure not in _NOT_JOINED][:_MOST_JOINED]
    flat = np.zeros(len(x), np.int64)
    for i in joined:
        flat = flat * len(of_own[i].counts) + bins_of(x[:, i], of_own[i].edges)
    cells, counts = np.unique(flat, return_counts=True)
    edges = _RANK_EDGES if served.calibration.ranked else _SCORE_EDGES
    return Baseline(
        _histogram("score", held.scores, edges, True),
        list(of_own.values()),
        [
            histogram(i, held.x[:, i])
            for i in columns
            if recipes[i].kind is not None and used[i] and features[i].name in rank
        ],
        [features[i].name for i in joined],
        cells.tolist(),
        counts.tolist(),
    )


def _deciles(values: Matrix) -> list[float]:
    known = values[np.isfinite(values)]
    if not len(known):
        return []
    edges: list[float] = np.quantile(known, np.arange(1, 10) / 10, method="lower").tolist()
    return sorted(set(edges))


def _histogram(name: str, values: Floats | Matrix, edges: list[float], settled: bool) -> Histogram:
    middle = len(values) // 2
    halves = count_bins(values[:middle], edges), count_bins(values[middle:], edges)
    wander = round(instability(*halves), 4) if settled else None
    return Histogram(name, edges, (halves[0] + halves[1]).tolist(), wander)


def _settled(spec: Spec, recipe: Recipe, history: int) -> bool:
    """Whether a feature already had all the history that it can see, and so had stopped growing."""
    if recipe.kind is None:
        return recipe.measure != Measure.ELAPSED.name
    entry = CATALOGUE[Measure[recipe.measure]]
    if not entry.windowed or recipe.measure == Measure.PEAK_OVER_GOOD.name:
        return history >= spec.horizon_span
    return history >= spec.window_spans[recipe.window] + spec.delay * (entry.family == "labels")
