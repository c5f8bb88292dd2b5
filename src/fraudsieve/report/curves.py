"""The curves of a model. ROC and precision-recall overlay any number of assessments by name."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from fraudsieve.evaluation.assessment import Assessment
from fraudsieve.report.plots import WHOLE_RANGE, Axis, Lines, Series, estimated
from fraudsieve.schema.findings import Epoch


def roc_chart(assessments: Mapping[str, Assessment]) -> Lines | None:
    """The first assessment's decisions are marked. None if it has no curve, here and below."""
    first = next(iter(assessments.values()))
    if first.roc is None:
        return None
    # A fraud team works at a tiny false-positive rate, which a linear axis would hide.
    least = 10.0 ** -min(max(math.ceil(math.log10(first.good.total)), 1), 4)
    # Tied scores give a straight stretch, which must bend on this axis.
    rates = np.geomspace(least, 1, 200).tolist()
    series = [
        Series(name, rates, np.interp(rates, curve.x, curve.y).tolist())
        for name, assessment in assessments.items()
        if (curve := assessment.roc)
    ]
    series.append(Series("Chance", rates, rates, "reference"))
    if first.fraud.stopped:
        rate = max(first.good.stopped / first.good.total, least)
        series.append(Series("Policy", [rate], [first.fraud.stopped / first.frauds], "point"))
    return Lines(
        "ROC curve",
        "Each point is one threshold. Higher and further left is better; the dot is where the "
        "first curve's policy stands, counting both reviews and blocks.",
        Axis("Good transactions flagged (log scale)", "share", log=True, limits=(least / 1.2, 1)),
        share_axis("Fraud caught"),
        series,
    )


def precision_recall_chart(assessments: Mapping[str, Assessment]) -> Lines | None:
    first = next(iter(assessments.values()))
    if first.precision_recall is None:
        return None
    series = [
        Series(name, np.repeat([0, *curve.x], 2)[1:-1].tolist(), np.repeat(curve.y, 2).tolist())
        for name, assessment in assessments.items()
        if (curve := assessment.precision_recall)
    ]
    series.append(Series("Chance", [0, 1], [first.frauds / first.rows] * 2, "reference"))
    if caught := first.fraud.stopped:
        precision = caught / (caught + first.good.stopped)
        series.append(Series("Policy", [caught / first.frauds], [precision], "point"))
    return Lines(
        "Precision and recall",
        "Moving right catches more fraud; the height is how many of the alerts are then real. "
        "The area under the curve is the average precision.",
        share_axis("Fraud caught (recall)"),
        share_axis("Alerts that are fraud (precision)"),
        series,
    )


def calibration_chart(assessment: Assessment) -> Lines | None:
    bins = assessment.calibration
    if not bins:
        return None
    seen = estimated("Rows of like score", [b.score for b in bins], [b.observed for b in bins])
    return Lines(
        "Calibration",
        "On the diagonal, a score of 30% means that 30 in 100 such rows are fraud. Points below "
        "it overstate the risk. Bars are 95% intervals.",
        share_axis("Mean score"),
        share_axis("Share that was fraud"),
        [replace(seen, mark="dots"), Series("Perfect", [0, 1], [0, 1], "reference")],
    )


def learning_chart(curve: Sequence[Epoch]) -> Lines | None:
    return _by_round(
        "Learning curve",
        "Lower is better. Where validation stops falling and training goes on, the model has "
        "begun to memorise its training rows.",
        Axis("Loss", limits=(0, None)),
        {epoch.number: (epoch.train_loss, epoch.validation_loss) for epoch in curve},
    )


def accuracy_chart(curve: Sequence[Epoch]) -> Lines | None:
    return _by_round(
        "Accuracy while learning",
        "The share of rows whose likeliest class is right. Where fraud is rare it starts high, "
        "so read it beside the loss.",
        Axis("Accuracy", "share"),
        {epoch.number: (epoch.train_accuracy, epoch.validation_accuracy) for epoch in curve},
    )


def share_axis(label: str) -> Axis:
    return Axis(label, "share", limits=WHOLE_RANGE)


def _by_round(
    title: str, reading: str, y: Axis, rounds: Mapping[int, tuple[float | None, float | None]]
) -> Lines | None:
    series = []
    for place, name in enumerate(("Training", "Validation")):
        known = {at: value for at, pair in rounds.items() if (value := pair[place]) is not None}
        if known:
            series.append(Series(name, list(known), list(known.values())))
    return Lines(title, reading, Axis("Round of training", "whole"), y, series) if series else None
