"""The steps from a dataset and a split to a judge. Studies reuse them on their own splits."""

from dataclasses import dataclass
from dataclasses import replace as replace_fields

import numpy as np
from msgspec.structs import replace

from fraudsieve.evaluation.assessment import Assessment, assess
from fraudsieve.features.encoding import stakes
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.features.fitting import entity_kinds, fit_levels, fit_rates, fit_scale
from fraudsieve.features.plan import make_plan
from fraudsieve.features.texts import fit_texts
from fraudsieve.model.judge import Judge
from fraudsieve.policy.choice import choose_policy, rank_policy
from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.records import NORMAL
from fraudsieve.trainers.contract import Fitted, Rows, Task
from fraudsieve.trainers.registry import Trainer
from fraudsieve.training.calibrating import fit_calibration, fit_ranks
from fraudsieve.training.dataset import Dataset
from fraudsieve.training.samples import sample

_MOST_FOR_ENCODERS = 500_000


@dataclass(frozen=True)
class Part:
    """Some of a dataset's row numbers, with their features and how many rows each stands for."""

    rows: Ints
    x: Matrix
    weight: Floats


def fit_featurizer(data: Dataset, train: Ints, trainer: Trainer) -> Featurizer:
    """Learn the encoding from training rows. The featurizer's spec has the amount's scale."""
    spec = data.spec
    rows = data.records[train[-_MOST_FOR_ENCODERS:]]
    rates = fit_rates(spec, rows)
    if spec.amount and spec.amount_scale is None:
        spec = replace(spec, amount_scale=fit_scale(stakes(spec, rates, rows)))
    levels = fit_levels(spec, rows, labelled=trainer.supervised)
    kinds = entity_kinds(spec, rows)
    plan = make_plan(spec, kinds, levels, rates, labelled=trainer.supervised, steps=trainer.steps)
    featurizer = Featurizer(spec, plan, fit_texts(spec, rows))
    if featurizer.width == 0:
        unused = "; ".join(f"{name}: {c.why}" for name, c in spec.columns.items() if c.why)
        raise InputError(f"No column is left to learn from ({unused or 'there are none'}).")
    return featurizer


def parts_of(
    data: Dataset, featurizer: Featurizer, trainer: Trainer, train: Ints, *held_out: Ints
) -> list[Part]:
    """A sample of the training rows, then each held-out part whole."""
    labels = data.labels if trainer.supervised else np.zeros_like(data.labels)
    drawn, weight = sample(train, labels, trainer.most_rows, data.spec.seed)
    chosen = [(drawn, weight * data.weights(drawn))]
    chosen += [(rows, np.ones(len(rows))) for rows in held_out]
    matrices = data.matrices(featurizer, [rows for rows, _ in chosen])
    return [Part(rows, x, weight) for (rows, weight), x in zip(chosen, matrices, strict=True)]


def make_task(
    data: Dataset,
    featurizer: Featurizer,
    trainer: Trainer,
    train: Part,
    validation: Part | None,
    progress: Progress = silent,
) -> Task:
    def rows(part: Part) -> Rows:
        return Rows(part.x, data.labels[part.rows] * trainer.supervised, part.weight)

    spec = data.spec
    return Task(
        featurizer.features,
        len(spec.classes) if trainer.supervised else 2,
        rows(train),
        rows(validation) if validation else None,
        seed=spec.seed,
        settings=spec.settings,
        progress=progress,
    )


def make_judge(
    data: Dataset, featurizer: Featurizer, trainer: Trainer, fitted: Fitted, validation: Part
) -> Judge:
    """Calibrate a scorer and choose its thresholds, on validation rows."""
    margins, spec = fitted.scorer.margins(validation.x), featurizer.spec
    if not trainer.supervised:
        return Judge(featurizer, fitted.scorer, fit_ranks(margins), rank_policy(spec))
    truth = data.labels[validation.rows]
    calibration = fit_calibration(margins, truth, ordered=spec.ordered)
    amounts = amounts_of(data, featurizer, validation.rows)
    policy = choose_policy(spec, calibration.apply(margins), truth, amounts)
    return Judge(featurizer, fitted.scorer, calibration, policy)


def amounts_of(data: Dataset, featurizer: Featurizer, rows: Ints) -> Floats:
    return stakes(data.spec, featurizer.plan.rates, data.records)[rows].to_numpy(writable=True)


def assess_part(data: Dataset, judge: Judge, part: Part) -> Assessment | None:
    """None where the rows have no labels."""
    truth, spec = data.labels[part.rows], data.spec
    if len(spec.classes) < 2 or not np.any(truth >= NORMAL):
        return None
    amounts = amounts_of(data, judge.featurizer, part.rows)
    probabilities, actions = judge.decide(part.x, amounts)
    return assess(
        truth,
        probabilities,
        actions,
        amounts if spec.amount else None,
        spec.classes,
        seed=spec.seed,
        ranked=judge.calibration.ranked,
        emphasis=judge.calibration.emphasis,
    )


def refit(
    data: Dataset, judge: Judge, trainer: Trainer, first: Fitted, progress: Progress
) -> tuple[Judge, Fitted]:
    """Fit again on every usable row, keeping the first fit's choices, calibration and thresholds.

    Networks carry on from their weights. Other models start afresh, and so can also learn
    the categories and currencies that only later rows have.
    """
    old = judge.featurizer
    rows = data.records[data.usable[-_MOST_FOR_ENCODERS:]]
    plan = replace(old.plan, rates=fit_rates(old.spec, rows) | old.plan.rates)
    if not trainer.continues:
        levels = fit_levels(old.spec, rows, labelled=trainer.supervised)
        plan = replace(
            plan, levels={name: levels.get(name, was) for name, was in plan.levels.items()}
        )
    featurizer = Featurizer(old.spec, plan, old.texts)
    (everything,) = parts_of(data, featurizer, trainer, data.usable)
    task = make_task(data, featurizer, trainer, everything, None, progress)
    fitted = trainer.fit(replace_fields(task, earlier=first))
    return replace_fields(judge, featurizer=featurizer, scorer=fitted.scorer), fitted
