"""Training's own steps, on a given split and without the refit: what both jobs are made of."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from msgspec import structs

from fraudsieve.evaluation.assessment import FEW_FRAUDS
from fraudsieve.evaluation.splits import Split
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.model.judge import Judge
from fraudsieve.policy.choice import is_priced, rank_policy
from fraudsieve.schema.arrays import Matrix
from fraudsieve.schema.progress import Progress
from fraudsieve.schema.spec import Setting, Spec
from fraudsieve.tables import Source
from fraudsieve.trainers.contract import Fitted
from fraudsieve.trainers.registry import Trainer
from fraudsieve.training.dataset import Dataset, read_dataset
from fraudsieve.training.fitting import Part, make_judge, make_task, parts_of

_TIMED_ROWS = 200


@dataclass(frozen=True)
class Trial:
    """`seconds` covers the fit, the calibration and the choice of thresholds."""

    judge: Judge
    fitted: Fitted
    seconds: float

    def latency(self, x: Matrix) -> float:
        """The median microseconds from one row's features to its action."""
        spans, amount = [], np.zeros(1)
        for row in x[:_TIMED_ROWS]:
            began = time.perf_counter()
            self.judge.decide(row[None], amount)
            spans.append(time.perf_counter() - began)
        return 1e6 * float(np.median(spans))


@dataclass(frozen=True)
class Stage:
    """A split's features, encoded as its training rows taught."""

    data: Dataset
    trainer: Trainer
    featurizer: Featurizer
    train: Part
    validation: Part
    test: Part

    @classmethod
    def of(cls, data: Dataset, split: Split, trainer: Trainer, featurizer: Featurizer) -> Self:
        data = replace(data, spec=featurizer.spec)
        parts = parts_of(data, featurizer, trainer, split.train, split.validation, split.test)
        return cls(data, trainer, featurizer, *parts)

    def fit(self, settings: Mapping[str, Setting], progress: Progress) -> Trial:
        """`settings` go on top of the spec's."""
        data, featurizer, trainer = self.data, self.featurizer, self.trainer
        task = make_task(data, featurizer, trainer, self.train, self.validation, progress)
        task = replace(task, settings={**task.settings, **settings})
        fit = trainer.fit  # importing its libraries is no part of the time to train
        began = time.perf_counter()
        fitted = fit(task)
        judge = make_judge(data, featurizer, trainer, fitted, self.validation)
        return Trial(judge, fitted, time.perf_counter() - began)


def read_labelled(table: Source, spec: Spec, trainers: list[Trainer]) -> Dataset:
    """Even a model that learns without labels needs them to be measured."""
    data = read_dataset(table, structs.replace(spec, model=Spec().model))
    for trainer in trainers:
        is_priced(data.spec) if trainer.supervised else rank_policy(data.spec)
    return data


def left_out_notes(before: Spec, after: Spec) -> list[str]:
    return [
        f"{name} was left out: {after.columns[name].why}."
        for name in after.of_kind("unused")
        if before.columns[name].kind != "unused"
    ]


def rare_class_notes(data: Dataset) -> list[str]:
    counts = np.bincount(data.labels[data.usable], minlength=len(data.spec.classes))
    return [
        f"Class {name} has only {count} usable row{'s' * (count != 1)}, too few to learn or to "
        "measure well; some splits hold none of it."
        for name, count in zip(data.spec.classes, counts.tolist(), strict=True)
        if count < FEW_FRAUDS
    ]
