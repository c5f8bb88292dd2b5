"""The model on corrupted test rows, with and without noise in its training."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Final

import numpy as np
from scipy.special import softmax

from fraudsieve.evaluation.confusion import class_figures, cross_table
from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.evaluation.scorecard import ACCURACY, AP, BALANCED, F1, balanced_accuracy
from fraudsieve.report.curves import share_axis
from fraudsieve.report.document import Section, Table, written
from fraudsieve.report.plots import Axis, Lines, estimated
from fraudsieve.schema.arrays import Matrix
from fraudsieve.studies.experiments.bench import Bench, Finding, Row, shown, value
from fraudsieve.studies.trials import Trial
from fraudsieve.trainers.noise import LEVELS, Kind, Noise

NOISY_SHARE: Final = 0.7
"""The setting `noise` of the network that is trained with noise, unless the user gave one."""
PLAIN, NOISY = "Plain training", "Trained with noise"
EVEN: Final = "Balanced accuracy, even odds"
KINDS: Final[dict[Kind, tuple[str, str]]] = {
    "gaussian": ("Gaussian", "Signal to noise (lower is noisier)"),
    "salt_and_pepper": ("Salt and pepper", "Share of cells set to an extreme"),
    "dropout": ("Dropout", "Share of cells dropped"),
}
_TOGETHER: Final[dict[Kind, float]] = {"gaussian": 20, "salt_and_pepper": 0.05, "dropout": 0.1}
_CLEAN = "None"

Outcomes = Mapping[str, Mapping[str, Row]]
"""By way of training, and then by corruption."""


def noise(bench: Bench) -> Finding:
    trials, random = _trials(bench), bench.random()
    cases: dict[str, dict[Kind, float]] = {_CLEAN: {}}
    cases |= {_case(kind, level): {kind: level} for kind in KINDS for level in LEVELS[kind]}
    cases["All three, at middle levels"] = _TOGETHER
    sizes = Noise.measure(bench.stage.featurizer.features, _natural(bench))
    outcomes: dict[str, dict[str, Row]] = {name: {} for name in trials}
    for case, levels in cases.items():
        x = bench.stage.test.x
        for kind, level in levels.items():
            x = sizes.corrupt(x, kind, level, random)
        for name, trial in trials.items():
            outcomes[name][case] = _figures(bench, trial, x)

    lead = (
        "The test rows' features are corrupted, and the model stays as it is. Gaussian noise is "
        "added to numbers, salt and pepper sets cells to their column's least or greatest value, "
        "and dropout sets them to its mean or to blank."
    )
    means = _means(outcomes, EVEN, "as if all classes were equally common, like a balanced test")
    tables = {"even odds": means, "as served": _means(outcomes, BALANCED, "as it is served")}
    for name, rows in outcomes.items():
        reading = "Each figure has its 95% interval, for one draw of the noise."
        tables[name] = Table(f"{name}, level by level", reading, "Noise", rows, folded=True)
    listed = "; ".join(
        f"{name.lower()} " + ", ".join(written(means.rows[k][name]) for k, _ in KINDS.values())
        for name in trials
    )
    gist = f"Noise (Gaussian, salt and pepper, dropout), balanced accuracy at even odds: {listed}."
    charts = [_chart(kind, outcomes) for kind in KINDS]
    return Finding(Section("Noise", lead, tables, charts), gist)


def _trials(bench: Bench) -> dict[str, Trial]:
    if not bench.is_network:
        return {PLAIN: bench.trial}
    if bench.trial.fitted.settings["noise"]:
        return {PLAIN: bench.stage.fit({"noise": 0.0}, bench.progress), NOISY: bench.trial}
    return {PLAIN: bench.trial, NOISY: bench.stage.fit({"noise": NOISY_SHARE}, bench.progress)}


def _natural(bench: Bench) -> Matrix:
    """Training rows at the table's own mix of classes, which a sample of them does not have."""
    train = bench.stage.train
    kept = bench.random().random(len(train.x)) < train.weight / train.weight.max()
    return train.x.compress(kept, axis=0)


def _figures(bench: Bench, trial: Trial, x: Matrix) -> Row:
    served = shown(bench.assess(trial, replace(bench.stage.test, x=x)))
    even = _at_even_odds(bench, trial, x) if bench.stage.trainer.supervised else served[BALANCED]
    return {EVEN: even} | {figure: served[figure] for figure in (BALANCED, ACCURACY, F1, AP)}


def _at_even_odds(bench: Bench, trial: Trial, x: Matrix) -> Estimate | None:
    """A network's margins are log-odds already, and its calibration has seen clean rows only."""
    stage, classes, judge = bench.stage, trial.judge.classes, trial.judge
    shares = np.bincount(stage.data.labels[stage.train.rows], stage.train.weight, len(classes))
    margins = judge.scorer.margins(x)
    odds = softmax(margins, axis=1) if bench.is_network else judge.calibration.apply(margins)
    predicted = (odds / np.where(shares > 0, shares, np.inf)).argmax(axis=1)
    confusion = cross_table(bench.truth, predicted, (len(classes), len(classes)))
    return balanced_accuracy(class_figures(confusion, classes))


def _level(kind: Kind, level: float) -> str:
    return f"{level:g} dB" if kind == "gaussian" else f"{level:.0%}"


def _case(kind: Kind, level: float) -> str:
    return f"{KINDS[kind][0]} {_level(kind, level)}"


def _means(outcomes: Outcomes, figure: str, predicting: str) -> Table:
    groups = {_CLEAN: [_CLEAN]}
    groups |= {KINDS[kind][0]: [_case(kind, level) for level in LEVELS[kind]] for kind in KINDS}
    rows = {
        group: {
            name: fmean(value(own[case][figure]) for case in cases)
            for name, own in outcomes.items()
        }
        for group, cases in groups.items()
    }
    reading = f"The mean of the classes' recalls, where the model predicts {predicting}."
    return Table(
        f"{figure}: the mean over each noise's levels", reading, "Noise", rows, summary=True
    )


def _chart(kind: Kind, outcomes: Outcomes) -> Lines:
    levels, (title, label) = LEVELS[kind], KINDS[kind]
    return Lines(
        f"{title} noise",
        "A robust model stays high at every level. Bars are 95% intervals.",
        Axis(label, ticks={_level(kind, level): level for level in levels}),
        share_axis(EVEN),
        [
            estimated(name, levels, [own[_case(kind, level)][EVEN] for level in levels])
            for name, own in outcomes.items()
        ],
    )
