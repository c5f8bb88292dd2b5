"""Fitting every model on every fold."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import numpy as np

from fraudsieve.evaluation.splits import Split
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.studies.comparison.candidates import Candidate
from fraudsieve.studies.comparison.checkpoints import Checkpoints, Run
from fraudsieve.studies.comparison.footprint import footprint
from fraudsieve.studies.trials import Stage, Trial, left_out_notes
from fraudsieve.trainers.registry import TRAINERS, Trainer
from fraudsieve.training.dataset import Dataset
from fraudsieve.training.fitting import amounts_of, fit_featurizer
from fraudsieve.training.pipeline import choose_columns

SECONDS, ROUNDS, LATENCY = "Training (s)", "Epochs or rounds", "One row (µs)"
SPEED, FILES, MEMORY = "Rows a second", "Files (kB)", "Memory (MB)"
COSTS: Final = (SECONDS, ROUNDS, LATENCY, SPEED, FILES, MEMORY)
_CHOOSER: Final = TRAINERS["boosted"]
"""Every model of a fold reads the columns that were chosen for this one."""


def run_folds(
    data: Dataset,
    folds: Sequence[Split],
    candidates: Sequence[Candidate],
    checkpoints: Checkpoints,
    progress: Progress,
    *,
    search: bool,
) -> tuple[dict[str, list[Run]], int]:
    """Each model's run on each fold, and how many of them an earlier attempt had finished."""
    runs: dict[str, list[Run]] = {candidate.name: [] for candidate in candidates}
    resumed = 0
    for number, fold in enumerate(folds):
        chosen, stage = None, None
        for place, candidate in enumerate(candidates):
            share = (number + place / len(candidates)) / len(folds)
            progress(f"Fold {number + 1} of {len(folds)}: {candidate.name}", share)
            run = checkpoints.find(fold, candidate.name)
            resumed += run is not None
            if run is None:
                chosen = chosen or choose_columns(data, fold, _CHOOSER, silent, search=search)
                featurizer, doubts = chosen
                stage = _stage(data, fold, candidate.trainer, featurizer, stage)
                notes = left_out_notes(data.spec, featurizer.spec)
                trial = _fit(stage, candidate)
                run = _run(stage, trial, doubts, notes, weigh=fold is folds[-1])
                checkpoints.keep(fold, candidate.name, run)
            runs[candidate.name].append(run)
    return runs, resumed


def _stage(
    data: Dataset, fold: Split, trainer: Trainer, chosen: Featurizer, last: Stage | None
) -> Stage:
    """The last model's rows, or the chosen encoding, serve again if this model reads the same."""
    reads, rows = _reads(trainer), min(trainer.most_rows, len(fold.train))
    if last and (_reads(last.trainer), len(last.train.rows)) == (reads, rows):
        return replace(last, trainer=trainer)
    if reads != _reads(_CHOOSER):
        chosen = fit_featurizer(replace(data, spec=chosen.spec), fold.train, trainer)
    return Stage.of(data, fold, trainer, chosen)


def _reads(trainer: Trainer) -> tuple[bool, int]:
    return trainer.supervised, trainer.steps


def _fit(stage: Stage, candidate: Candidate) -> Trial:
    try:
        return stage.fit(candidate.settings, silent)
    except InputError as error:
        raise InputError(f"{candidate.name}: {error}") from None


def _run(stage: Stage, trial: Trial, doubts: dict[str, str], notes: list[str], weigh: bool) -> Run:
    """With `weigh`, the scorer's size is measured too, which takes a process of its own."""
    x, judge, chosen = stage.test.x, trial.judge, trial.fitted.settings
    costs = {SECONDS: trial.seconds, LATENCY: trial.latency(x)}
    amounts = amounts_of(stage.data, stage.featurizer, stage.test.rows)
    began = time.perf_counter()
    probabilities, actions = judge.decide(x, amounts)
    costs[SPEED] = len(x) / (time.perf_counter() - began)
    if rounds := chosen.get("epochs") or chosen.get("rounds"):
        costs[ROUNDS] = float(rounds)
    if weigh:
        files, memory = footprint(judge.scorer, x)
        costs |= {FILES: files / 1e3, MEMORY: memory / 1e6}
    packed = np.column_stack([probabilities, actions, amounts]).tobytes()
    ranked, emphasis = judge.calibration.ranked, judge.calibration.emphasis
    return Run(packed, probabilities.shape[1], ranked, emphasis, costs, doubts, notes)
