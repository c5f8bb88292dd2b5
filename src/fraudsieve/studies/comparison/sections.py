"""The figures, curves, classes, costs and folds of a comparison. Results come best first."""

from collections.abc import Mapping, Sequence

import numpy as np

from fraudsieve.evaluation.scorecard import AP, AT_A_GLANCE, AUC
from fraudsieve.evaluation.splits import Split
from fraudsieve.report import curves
from fraudsieve.report.document import Cell, Section, Table
from fraudsieve.report.plots import Axis, Bars, Lines, Plot, Series
from fraudsieve.schema.arrays import Floats
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.times import to_datetime
from fraudsieve.studies.classes import class_charts, class_tables, radar
from fraudsieve.studies.comparison.results import MONEY, Result, defined
from fraudsieve.training.dataset import Dataset

Results = Mapping[str, Result]


def figures(results: Results, deciding: str) -> Section:
    means = {
        model: {figure: result.mean(figure) for figure in result.figures}
        for model, result in results.items()
    }
    names = list(next(iter(means.values())))
    reading = (
        "Precision, recall, specificity and F1 are of the likeliest class, as fraud against "
        "normal. Fraud caught and good stopped count the policy's reviews and blocks. A mean "
        "leaves out the folds that do not define it, and needs two that do."
    )
    if MONEY in names:
        reading += " Money saved is for one fold: fraud stopped, less any costs that were given."
    tables = {
        "means": Table(
            "Mean over the folds, with its 95% interval",
            reading,
            "Figure",
            {figure: {model: means[model][figure] for model in means} for figure in names},
            summary=True,
        ),
        "heat": Table(
            "Heat map",
            "Darker is better. Where fraud is rare, any model has high accuracy and specificity.",
            "Model",
            {
                model: {f: mean.value if (mean := own[f]) else None for f in AT_A_GLANCE}
                for model, own in means.items()
            },
            shade="value",
        ),
    }
    bars = Bars(
        "Areas under the curves",
        "Longer is better, and the black lines are 95% intervals of the mean over the folds.",
        Axis("Area", limits=(0, 1.02)),
        "Model",
        list(means),
        {area: [own[area] for own in means.values()] for area in (AP, AUC)},
    )
    charts: list[Plot] = [bars, *radar("Models at a glance", "model", means, AT_A_GLANCE)]
    return Section("Figures", "", tables, [*charts, _by_fold(results, deciding)])


def _by_fold(results: Results, figure: str) -> Lines:
    series = []
    for model, result in results.items():
        values = result.figures[figure]
        numbers = np.flatnonzero(~np.isnan(values)) + 1
        series.append(Series(model, numbers.tolist(), defined(values).tolist(), "marked"))
    return Lines(
        f"{figure} fold by fold",
        "Folds differ in difficulty, so compare the models within each one. A real winner is on "
        "top nearly everywhere.",
        Axis("Fold", "whole"),
        Axis(figure),
        series,
    )


def pooled_curves(results: Results) -> Section:
    pooled = {model: result.pooled for model, result in results.items()}
    charts = [curves.roc_chart(pooled), curves.precision_recall_chart(pooled)]
    lead = "On the test rows of all folds together. Each fold had its own thresholds."
    return Section("Curves", lead, charts=[chart for chart in charts if chart])


def classes(results: Results) -> Section:
    leader, tables = next(iter(results)), dict[str, Table]()
    for model, result in results.items():
        tables |= class_tables(model, result.pooled, folded=model != leader)
    lead = "On the test rows of all folds together, by the likeliest class."
    return Section("Classes", lead, tables, class_charts(leader, results[leader].pooled))


def costs(results: Results) -> Section:
    table = Table(
        "Time and memory",
        "Times are medians over the folds. Scoring runs from ready features to the action. Memory "
        "is all that a fresh process holds once it has loaded the last fold's model and scored "
        "with it, Python and libraries included.",
        "Model",
        {model: result.costs for model, result in results.items()},
        summary=True,
    )
    return Section("Costs", "Measured on the machine that made this report.", {"costs": table})


def fold_details(data: Dataset, folds: Sequence[Split], results: Results) -> Section:
    tables = {
        "rows": Table(
            "The rows of each fold",
            "Training rows fit the encoding, the screening for leaks and the model. Validation "
            "rows stop it, calibrate it and set its thresholds. Test rows only measure it.",
            "Fold",
            {str(number): _extent(data, fold) for number, fold in enumerate(folds, 1)},
        )
    }
    for model, result in results.items():
        tables[f"{model} folds"] = Table(
            f"Every figure of {model}, fold by fold",
            "The last column is the standard deviation over the folds.",
            "Figure",
            {figure: _across(values) for figure, values in result.figures.items()},
            folded=True,
        )
    return Section("Folds", f"Every model had the same folds. {folds[0].how}", tables)


def _extent(data: Dataset, fold: Split) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    for name, rows in (
        ("Training", fold.train),
        ("Validation", fold.validation),
        ("Test", fold.test),
    ):
        frauds = int(np.sum(data.labels[rows] > NORMAL))
        cells |= {f"{name} rows": len(rows), f"{name} frauds": frauds}
    if data.spec.timing == "clock":
        cells["Test from (UTC)"] = f"{to_datetime(int(data.times[fold.test[0]])):%Y-%m-%d %H:%M}"
    return cells


def _across(values: Floats) -> dict[str, Cell]:
    cells: dict[str, Cell] = {
        str(number): None if np.isnan(value) else value
        for number, value in enumerate(values.tolist(), 1)
    }
    known = defined(values)
    return cells | {"±": float(known.std(ddof=1)) if len(known) > 1 else None}
