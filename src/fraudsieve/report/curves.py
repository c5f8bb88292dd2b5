"""The curves of a model. ROC and precision-recall overlay any number of assessments by name."""

import math
from collections.abc import Mapping, Sequence
from typing import Final

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from fraudsieve.evaluation.assessment import Assessment
from fraudsieve.report import charts
from fraudsieve.report.charts import Chart
from fraudsieve.schema.findings import Epoch

WHOLE_RANGE: Final = (-0.02, 1.02)


def roc_chart(assessments: Mapping[str, Assessment]) -> Chart | None:
    """The first assessment's decisions are marked. None if it has no curve, here and below."""
    first = next(iter(assessments.values()))
    if first.roc is None:
        return None
    # A fraud team works at a tiny false-positive rate, which a linear axis would hide.
    least = 10.0 ** -min(max(math.ceil(math.log10(first.good.total)), 1), 4)

    def plot(axes: Axes) -> None:
        # Tied scores give a straight stretch, which must bend on this axis.
        rates = np.geomspace(least, 1, 200).tolist()
        for series, (name, assessment) in enumerate(assessments.items()):
            if curve := assessment.roc:
                charts.line(axes, rates, np.interp(rates, curve.x, curve.y).tolist(), name, series)
        charts.reference(axes, rates, rates, "Chance")
        if first.fraud.stopped:
            rate = max(first.good.stopped / first.good.total, least)
            charts.point(axes, rate, first.fraud.stopped / first.frauds, "Policy")
        axes.set(xscale="log", xlim=(least / 1.2, 1), ylim=WHOLE_RANGE)
        axes.xaxis.set_minor_locator(NullLocator())
        _show_as_shares(axes)

    return charts.draw(
        "ROC curve",
        "Each point is one threshold. Higher and further left is better; the dot is where the "
        "policy stands, counting both reviews and blocks.",
        "Good transactions flagged (log scale)",
        "Fraud caught",
        plot,
    )


def precision_recall_chart(assessments: Mapping[str, Assessment]) -> Chart | None:
    first = next(iter(assessments.values()))
    if first.precision_recall is None:
        return None

    def plot(axes: Axes) -> None:
        for series, (name, assessment) in enumerate(assessments.items()):
            if curve := assessment.precision_recall:
                steps = np.repeat([0, *curve.x], 2)[1:-1].tolist(), np.repeat(curve.y, 2).tolist()
                charts.line(axes, *steps, name, series)
        charts.reference(axes, [0, 1], [first.frauds / first.rows] * 2, "Chance")
        if caught := first.fraud.stopped:
            precision = caught / (caught + first.good.stopped)
            charts.point(axes, caught / first.frauds, precision, "Policy")
        axes.set(xlim=WHOLE_RANGE, ylim=WHOLE_RANGE)
        _show_as_shares(axes)

    return charts.draw(
        "Precision and recall",
        "Moving right catches more fraud; the height is how many of the alerts are then real. "
        "The area under the curve is the average precision.",
        "Fraud caught (recall)",
        "Alerts that are fraud (precision)",
        plot,
    )


def calibration_chart(assessment: Assessment) -> Chart | None:
    bins = assessment.calibration
    if not bins:
        return None

    def plot(axes: Axes) -> None:
        seen = [group.observed for group in bins]
        bounds = [share.low for share in seen], [share.high for share in seen]
        scores = [group.score for group in bins]
        charts.whiskers(axes, scores, [share.value for share in seen], bounds, "Rows of like score")
        charts.reference(axes, [0, 1], [0, 1], "Perfect")
        axes.set(xlim=WHOLE_RANGE, ylim=WHOLE_RANGE)
        _show_as_shares(axes)

    return charts.draw(
        "Calibration",
        "On the diagonal, a score of 30% means that 30 in 100 such rows are fraud. Points below "
        "it overstate the risk. Bars are 95% intervals.",
        "Mean score",
        "Share that was fraud",
        plot,
    )


def learning_chart(curve: Sequence[Epoch]) -> Chart | None:
    training = {epoch.number: epoch.train_loss for epoch in curve}
    validation = {epoch.number: epoch.validation_loss for epoch in curve}
    if all(loss is None for loss in (*training.values(), *validation.values())):
        return None

    def plot(axes: Axes) -> None:
        for series, (name, losses) in enumerate(
            [("Training", training), ("Validation", validation)]
        ):
            known = {number: loss for number, loss in losses.items() if loss is not None}
            if known:
                charts.line(axes, list(known), list(known.values()), name, series)
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))

    return charts.draw(
        "Learning curve",
        "Lower is better. Where validation stops falling and training goes on, the model has "
        "begun to memorise its training rows.",
        "Round of training",
        "Loss",
        plot,
    )


def _show_as_shares(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
