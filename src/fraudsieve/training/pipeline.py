"""One training run: read, split, screen, fit, test, and refit."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fraudsieve.evaluation.assessment import Assessment
from fraudsieve.evaluation.splits import Split
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.model.description import Description
from fraudsieve.model.judge import Judge
from fraudsieve.model.model import Model
from fraudsieve.policy.choice import is_priced, rank_policy
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.records import LABEL, LABEL_TIME, TIME
from fraudsieve.schema.spec import make_spec
from fraudsieve.tables import Source
from fraudsieve.trainers.registry import Trainer, find_trainer
from fraudsieve.training.baseline import held_out, make_baseline
from fraudsieve.training.cards import importance, make_card
from fraudsieve.training.composites import with_composites
from fraudsieve.training.dataset import Dataset, read_dataset
from fraudsieve.training.fitting import (
    Part,
    assess_part,
    fit_featurizer,
    make_judge,
    make_task,
    parts_of,
    refit,
)
from fraudsieve.training.screening import screen

_NO_BETTER_THAN_CHANCE = (
    "The test does not show that this model ranks fraud better than chance; do not rely on it."
)


def train(
    table: Source, *, spec: str | Path | None = None, progress: Progress = silent, **flags: Any
) -> Model:
    """Train a model on a file, a folder, several files, or a Polars, pandas or Arrow frame.

    The keywords are the flags of `fraudsieve train`, with underscores: `label="is_fraud"`,
    `entity=["card", "card+city"]`, `label_delay="14d"`. `spec` is a saved spec.toml, which the
    other keywords override. Whatever is left out is inferred, and recorded in `model.spec`.
    """
    given = make_spec(spec, **flags)
    supervised = find_trainer(given.model).supervised
    progress("Reading", 0)
    data = read_dataset(table, given, supervised=supervised)
    return train_on(data, progress, search=not given.columns)


def train_on(data: Dataset, progress: Progress = silent, *, search: bool = True) -> Model:
    """With `search`, composite entities are tried; a saved spec already names its own."""
    trainer = find_trainer(data.spec.model)
    is_priced(data.spec) if trainer.supervised else rank_policy(data.spec)
    split = data.split(supervised=trainer.supervised)
    featurizer, doubts = choose_columns(data, split, trainer, progress, search=search)
    data = replace(data, spec=featurizer.spec)

    progress("Computing features", 0)
    learned, validation, held = parts_of(
        data, featurizer, trainer, split.train, split.validation, split.test
    )
    first = trainer.fit(make_task(data, featurizer, trainer, learned, validation, progress))
    progress("Testing", 0)
    judge = make_judge(data, featurizer, trainer, first, validation)
    test, important = assess_part(data, judge, held), importance(judge, validation.x)
    if test and test.roc_auc and test.roc_auc.low <= 0.5:
        data = replace(data, notes=[_NO_BETTER_THAN_CHANCE, *data.notes])
    latest = held_out(data, judge, validation, held)
    del learned, validation, held
    stopped = _without_new_labels(data, split, judge) if test else None

    served, final = judge, first
    if trainer.supervised:
        progress("Computing features", 0)
        served, final = refit(data, judge, trainer, first, progress)
    description = Description(
        spec=data.spec,
        plan=served.featurizer.plan,
        scorer=served.scorer.kind,
        calibration=served.calibration,
        policy=served.policy,
        card=make_card(data, split, served, (first, final), important, doubts),
        test=test,
        stopped=stopped,
        baseline=make_baseline(data, served, latest, important),
    )
    history = data.history()
    return Model(description, served, history, cache(lambda: _report(description)), data.broken)


def choose_columns(
    data: Dataset, split: Split, trainer: Trainer, progress: Progress, *, search: bool
) -> tuple[Featurizer, dict[str, str]]:
    """Leave out leaks and, with `search`, add composite entities, without seeing the test rows.

    Gives the features of what is left, and the evidence against columns that come close to leaking.
    """
    progress("Checking columns", 0)
    screening = screen(data, split.train, supervised=trainer.supervised)
    data = replace(data, spec=screening.spec)
    featurizer = fit_featurizer(data, split.train, trainer)
    if search and trainer.supervised:
        spec = with_composites(replace(data, spec=featurizer.spec), split, featurizer, progress)
        if spec.entity != data.spec.entity:
            featurizer = fit_featurizer(replace(data, spec=spec), split.train, trainer)
    return featurizer, screening.doubts


def _without_new_labels(data: Dataset, split: Split, judge: Judge) -> Assessment | None:
    """The test figures if no label had arrived since the test began; None if they cannot differ."""
    used = judge.scorer.used()
    featurizer = judge.featurizer.only(used)
    if not any(
        f.family == "labels" and uses for f, uses in zip(featurizer.features, used, strict=True)
    ):
        return None
    arrival = pl.col(LABEL_TIME).fill_null(pl.col(TIME) + data.spec.delay)
    arrived = arrival < data.times[split.test[0]]
    (x,) = data.matrices(featurizer, [split.test], pl.when(arrived).then(LABEL))
    return assess_part(data, judge, Part(split.test, x, np.ones(len(x))))


def _report(description: Description) -> str:
    from fraudsieve.report import model_report

    return model_report(description.spec, description.card, description.test, description.stopped)
