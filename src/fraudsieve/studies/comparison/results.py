"""From each model's decisions on each fold to its figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl
from msgspec.structs import replace

from fraudsieve.evaluation import scorecard
from fraudsieve.evaluation.assessment import Assessment, assess
from fraudsieve.evaluation.confusion import class_figures
from fraudsieve.evaluation.folds import has_both_kinds
from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.evaluation.metrics import card_precision
from fraudsieve.evaluation.splits import Split
from fraudsieve.evaluation.statistics import fold_mean, regression
from fraudsieve.schema.arrays import Floats, Ints
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.times import DAY
from fraudsieve.studies.comparison.checkpoints import Run
from fraudsieve.studies.comparison.running import COSTS
from fraudsieve.training.dataset import Dataset

MONEY: Final = "Money saved"


@dataclass(frozen=True)
class Result:
    """One model's. `figures` has a value for each fold, NaN where that fold does not define it.

    `pooled` assesses the test rows of all folds together, and `regression` is fitted on them.
    """

    figures: dict[str, Floats]
    overlap: float
    pooled: Assessment
    regression: dict[str, float] | None
    costs: dict[str, float | None]

    def mean(self, figure: str) -> Estimate | None:
        values = self.figures[figure]
        bounds = {MONEY: (-math.inf, math.inf), scorecard.LOG_LOSS: (0, math.inf)}
        return fold_mean(defined(values), self.overlap, bounds.get(figure, (0, 1)))


def defined(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def make_result(data: Dataset, folds: Sequence[Split], runs: Sequence[Run], cards: int) -> Result:
    tests = [_assess(data, fold.test, run) for fold, run in zip(folds, runs, strict=True)]
    by_fold = [_figures(data, *each, cards) for each in zip(folds, runs, tests, strict=True)]
    rows = np.concatenate([fold.test for fold in folds])
    together = replace(runs[0], packed=b"".join(run.packed for run in runs))
    # Each fold has its own emphasis, so its predicted classes are added up and not made again.
    confusion = np.sum([test.confusion for test in tests], axis=0)
    per_class = class_figures(confusion, tests[0].classes)
    pooled = replace(
        _assess(data, rows, together), confusion=confusion.tolist(), per_class=per_class
    )
    costs = {name: [run.costs[name] for run in runs if name in run.costs] for name in COSTS}
    is_fraud = np.asarray(data.labels[rows] > NORMAL, np.float64)
    return Result(
        {name: np.array([figures[name] for figures in by_fold]) for name in by_fold[0]},
        len(rows) / sum(len(fold.train) + len(fold.validation) for fold in folds),
        pooled,
        regression(_scores(together), is_fraud),
        {name: float(np.median(values)) if values else None for name, values in costs.items()},
    )


def _figures(
    data: Dataset, fold: Split, run: Run, test: Assessment, cards: int
) -> dict[str, float]:
    spec, rows = data.spec, fold.test
    card = scorecard.scorecard(test)
    if len(test.classes) < len(spec.classes):
        card |= dict.fromkeys(scorecard.OF_EVERY_CLASS)  # a rank tells only normal from the rest
    if spec.entity and spec.timing == "clock":
        card[f"Card precision at {cards}"] = _card_precision(data, rows, _scores(run), cards)
    figures = {name: figure.value if figure else math.nan for name, figure in card.items()}
    if spec.amount:
        costs = spec.review_cost or 0.0, spec.false_block_cost or 0.0
        figures[MONEY] = scorecard.money_saved(test, *costs)
    return figures if has_both_kinds(data.labels[rows]) else dict.fromkeys(figures, math.nan)


def _assess(data: Dataset, rows: Ints, run: Run) -> Assessment:
    spec, (probabilities, actions, amounts) = data.spec, run.unpack()
    at_stake, truth = amounts if spec.amount else None, data.labels[rows]
    return assess(
        truth,
        probabilities,
        actions,
        at_stake,
        spec.classes,
        seed=spec.seed,
        ranked=run.ranked,
        emphasis=run.emphasis,
    )


def _scores(run: Run) -> Floats:
    return 1 - run.unpack()[0][:, NORMAL]


def _card_precision(data: Dataset, rows: Ints, scores: Floats, cards: int) -> Estimate | None:
    """A card is a value of the first entity, and a blank one is no card."""
    parts = data.records[data.spec.parts(data.spec.entity[0])][rows]
    known = parts.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    rows, names = rows[known], parts.hash_rows().to_numpy()[known]
    days = data.times[rows] // DAY
    return card_precision(data.labels[rows] > NORMAL, scores[known], names, days, cards)
