"""Tests on figures measured fold by fold. A test that its values cannot define is None."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy import stats

from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.schema.arrays import Floats

ALPHA: Final = 0.05
_DECIMALS = 12
"""Figures that differ only beyond this are equal, and differ by the order of their sums."""


@dataclass(frozen=True)
class Result:
    statistic: float
    p: float


def fold_mean(
    values: Floats, overlap: float, bounds: tuple[float, float] = (-math.inf, math.inf)
) -> Estimate | None:
    """The mean over folds, with Nadeau and Bengio's interval. None for under two folds.

    Folds share training rows, so a plain t interval is too narrow. `overlap` is the ratio of test
    rows to training rows, by which theirs is wider.
    """
    if len(values) < 2:
        return None
    error = values.std(ddof=1) * math.sqrt(1 / len(values) + overlap)
    mean, reach = values.mean(), error * stats.t.ppf(1 - ALPHA / 2, len(values) - 1)
    return Estimate.around(mean, max(mean - reach, bounds[0]), min(mean + reach, bounds[1]))


def shapiro_wilk(values: Floats) -> Result | None:
    return Result(*map(float, stats.shapiro(values))) if _vary(values, 3) else None


def wilcoxon(differences: Floats) -> Result | None:
    """The two-sided signed-rank test. Folds without a difference say nothing, and are left out."""
    differences = differences.round(_DECIMALS)
    differences = differences[differences != 0]
    if len(differences) < 2:
        return None
    # SciPy enumerates every pattern of signs for a few tied ranks, which takes seconds.
    ranks = np.rint(2 * stats.rankdata(np.abs(differences))).astype(np.int64)
    lesser = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    chances = np.ones(1)
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return Result(float(lesser / 2), min(2 * float(chances[: lesser + 1].sum()), 1.0))


def folds_needed(comparisons: int) -> int:
    """The fewest folds at which winning them all is significant by `wilcoxon` after `holm`."""
    return math.floor(math.log2(2 * comparisons / ALPHA)) + 1


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false finding among them stays within ALPHA."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    steps = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return [float(p) for p in adjusted]


def anova(values: Floats) -> Result | None:
    """Whether the models' means differ, with folds as blocks. `values` is (folds, models)."""
    folds, models = values.shape
    within = values - values.mean(axis=1, keepdims=True)
    residuals = within - within.mean(axis=0)
    if min(folds, models) < 2 or not _vary(residuals, 2):
        return None
    freedom = models - 1, (models - 1) * (folds - 1)
    explained = folds * np.square(within.mean(axis=0)).sum()
    ratio = (explained / freedom[0]) / (np.square(residuals).sum() / freedom[1])
    return Result(float(ratio), float(stats.f.sf(ratio, *freedom)))


def mean_ranks(values: Floats) -> Floats:
    """Each model's mean place, where the highest value of a fold comes first."""
    return np.asarray(stats.rankdata(-values.round(_DECIMALS), axis=1).mean(axis=0))


def friedman(values: Floats) -> Result | None:
    """Whether the models' places differ. It takes at least three models."""
    values = values.round(_DECIMALS)
    if values.shape[1] < 3 or len(values) < 2 or not np.ptp(values, axis=1).any():
        return None
    return Result(*map(float, stats.friedmanchisquare(*values.T)))


def rank_gap(gap: float, folds: int, models: int) -> tuple[float, float]:
    """The p-values of a gap in mean rank: by the plain normal test, and by Nemenyi's."""
    z = abs(gap) / _rank_error(folds, models)
    nemenyi = stats.studentized_range.sf(z * math.sqrt(2), models, np.inf)
    return float(2 * stats.norm.sf(z)), float(nemenyi)


def critical_difference(folds: int, models: int) -> float:
    """The gap in mean rank at which Nemenyi's test becomes significant."""
    reach = stats.studentized_range.ppf(1 - ALPHA, models, np.inf) / math.sqrt(2)
    return float(reach * _rank_error(folds, models))


def regression(scores: Floats, outcomes: Floats) -> dict[str, float] | None:
    """A straight line of the outcome on the score, and its analysis of variance, by name."""
    if not (_vary(scores, 3) and _vary(outcomes, 3)):
        return None
    line, freedom = stats.linregress(scores, outcomes), len(scores) - 2
    explained, total = line.rvalue**2, len(outcomes) * outcomes.var()
    figures = {
        "R": line.rvalue,
        "R²": explained,
        "Adjusted R²": 1 - (1 - explained) * (freedom + 1) / freedom,
        "Standard error": math.sqrt((1 - explained) * total / freedom),
        "Sum of squares": explained * total,
        "F": freedom * explained / (1 - explained) if explained < 1 else math.inf,
        "p": line.pvalue,
        "Slope": line.slope,
        "Slope's error": line.stderr,
    }
    return {name: float(value) for name, value in figures.items() if math.isfinite(value)}


def _rank_error(folds: int, models: int) -> float:
    return math.sqrt(models * (models + 1) / (6 * folds))


def _vary(values: Floats, least: int) -> bool:
    return values.size >= least and bool(np.ptp(values.round(_DECIMALS)) > 0)
