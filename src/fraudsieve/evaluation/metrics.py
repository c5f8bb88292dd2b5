"""How well a score puts fraud first. A figure that its rows cannot define is None."""

from dataclasses import dataclass
from typing import Any, Final, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraudsieve.evaluation.intervals import PRIOR, Estimate, from_draws, proportion, resample
from fraudsieve.schema.arrays import Floats, Mask

CURVE_POINTS: Final = 200
BOOTSTRAP_GROUPS: Final = 500
CALIBRATION_EDGES: Final = (0.001, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)
"""Finer at the ends, where a fraud model puts nearly all of its rows."""


class Curve(msgspec.Struct, frozen=True):
    x: list[float]
    y: list[float]


class CalibrationBin(msgspec.Struct, frozen=True):
    """Rows of like score: their mean score, and the share that were in fact not normal."""

    rows: int
    score: float
    observed: Estimate


@dataclass(frozen=True)
class Ranking:
    """The counts of fraud and of normal rows at each distinct score, from the highest down."""

    frauds: Floats
    normals: Floats

    @classmethod
    def of(
        cls, is_fraud: Mask, scores: NDArray[np.floating[Any]], weight: Floats | None = None
    ) -> Self | None:
        """None unless there are rows of both kinds. `weight` is how many rows each stands for."""
        if is_fraud.all() or not is_fraud.any():
            return None
        _, group = np.unique(-scores, return_inverse=True)
        counted = 1.0 if weight is None else weight
        frauds, normals = (np.bincount(group, kind * counted) for kind in (is_fraud, ~is_fraud))
        return cls(frauds.astype(np.float64), normals.astype(np.float64))

    def areas(self, seed: int = 0) -> tuple[Estimate, Estimate]:
        """Average precision and ROC AUC, with bootstrap intervals.

        Neighbouring scores are pooled for the bootstrap, so its cost does not grow with the rows.
        The values are exact, and the draws are moved by whatever the pooling lost.
        """
        starts = self._pool_starts()
        pooled = [np.add.reduceat(counts, starts) for counts in (self.frauds, self.normals)]
        rng = np.random.default_rng(seed)
        frauds, normals = (resample(np.pad(part, 1, constant_values=PRIOR), rng) for part in pooled)
        # A prior row sits above and below every score; each set of draws keeps one of each kind.
        not_top, not_bottom = np.ones((2, frauds.shape[1]))
        not_top[0] = not_bottom[-1] = 0
        worse = frauds * not_top, normals * not_bottom
        better = frauds * not_bottom, normals * not_top

        estimates = []
        for area in (_average_precision, _roc_auc):
            exact = float(area(self.frauds, self.normals))
            lost = exact - area(*pooled)
            estimates.append(from_draws(exact, area(*worse) + lost, area(*better) + lost))
        return estimates[0], estimates[1]

    def recall_at(self, false_positive_rate: float) -> Estimate | None:
        """The most fraud that a threshold catches while flagging at most this share of normals."""
        allowed = self.normals.cumsum() / self.normals.sum() <= false_positive_rate
        return proportion(self.frauds[allowed].sum(), self.frauds.sum())

    def roc(self) -> Curve:
        """Recall (y) against the false-positive rate (x)."""
        x, y = (np.append(0, part.cumsum() / part.sum()) for part in (self.normals, self.frauds))
        return _thinned(x, y)

    def precision_recall(self) -> Curve:
        """Precision (y) against recall (x), at each score that catches more fraud."""
        caught = self.frauds.cumsum()
        precision = caught / (caught + self.normals.cumsum())
        gains = self.frauds > 0
        return _thinned(caught[gains] / caught[-1], precision[gains])

    def _pool_starts(self) -> NDArray[np.intp]:
        """Where pools begin: around each fraud when they are few, else at even shares of them."""
        step = np.floor(self.frauds.cumsum() * BOOTSTRAP_GROUPS / self.frauds.sum())
        rises = np.flatnonzero(np.diff(step, prepend=0))
        starts = np.unique(np.concatenate([[0], rises, rises + 1]))
        return starts[starts < len(self.frauds)]


def average_precision(is_fraud: Mask, scores: Floats, weight: Floats | None = None) -> float | None:
    """The bare figure, for choosing between candidates."""
    ranking = Ranking.of(is_fraud, scores, weight)
    return float(_average_precision(ranking.frauds, ranking.normals)) if ranking else None


def roc_auc(is_fraud: Mask, scores: Floats) -> float | None:
    ranking = Ranking.of(is_fraud, scores)
    return float(_roc_auc(ranking.frauds, ranking.normals)) if ranking else None


def card_precision(
    is_fraud: Mask, scores: Floats, cards: NDArray[Any], days: NDArray[Any], k: int = 100
) -> Estimate | None:
    """The share of each day's `k` top-scored cards that had a fraud, averaged over the days.

    A card caught on one day is left out of later days, as it would have been blocked. A day with
    fewer than `k` cards still divides by `k`. Ties go to the card that was seen first.
    """
    rows = pl.DataFrame({"day": days, "card": cards, "score": scores, "fraud": is_fraud})
    daily = rows.group_by("day", "card", maintain_order=True).max()
    by_day = daily.sort("day", maintain_order=True).partition_by("day")
    caught = daily["card"].clear()
    for day in by_day:
        open_cards = day.filter(~pl.col("card").is_in(caught.implode()))
        top = open_cards.sort("score", descending=True, maintain_order=True).head(k)
        caught.append(top.filter("fraud")["card"])
    return proportion(len(caught), k * len(by_day))


def calibration(is_fraud: Mask, scores: Floats) -> list[CalibrationBin]:
    """The bins of `CALIBRATION_EDGES` that hold any rows."""
    place = np.digitize(scores, CALIBRATION_EDGES)
    sums = (np.bincount(place, weights) for weights in (None, is_fraud, scores))
    return [
        CalibrationBin(int(rows), float(total / rows), observed)
        for rows, frauds, total in zip(*sums, strict=True)
        if (observed := proportion(frauds, rows))
    ]


def _average_precision(frauds: Floats, normals: Floats) -> Floats:
    """Over the last axis, so that all resamples are measured at once."""
    caught = frauds.cumsum(-1)
    flagged = np.maximum(caught + normals.cumsum(-1), np.finfo(np.float64).tiny)
    return np.asarray((frauds * (caught / flagged)).sum(-1) / frauds.sum(-1))


def _roc_auc(frauds: Floats, normals: Floats) -> Floats:
    ahead = frauds.cumsum(-1) - frauds / 2
    return np.asarray((normals * ahead).sum(-1) / (frauds.sum(-1) * normals.sum(-1)))


def _thinned(x: Floats, y: Floats) -> Curve:
    """Points evenly spaced along the path, which keeps its steep parts and both ends."""
    travelled = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    after = np.searchsorted(travelled, np.linspace(0, travelled[-1], CURVE_POINTS // 2))
    keep = np.union1d(after, np.maximum(after - 1, 0))
    return Curve(x[keep].round(6).tolist(), y[keep].round(6).tolist())
