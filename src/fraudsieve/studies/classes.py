"""How a model does on each class, as tables and charts."""

from collections.abc import Sequence

from fraudsieve.evaluation.assessment import Assessment
from fraudsieve.evaluation.confusion import ClassFigures
from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.evaluation.scorecard import F1, PRECISION, RECALL, SPECIFICITY
from fraudsieve.report.document import Table
from fraudsieve.report.plots import Axis, Bars, Plot, Radar


def class_tables(model: str, test: Assessment, *, folded: bool = False) -> dict[str, Table]:
    confusion = {
        name: dict(zip(test.classes, counts, strict=True))
        for name, counts in zip(test.classes, test.confusion, strict=True)
    }
    return {
        f"{model} confusion": Table(
            f"Confusion matrix of {model}",
            "Each row is a true class and each column a predicted one, shaded by its share of "
            "the row. The diagonal is right.",
            "True class",
            confusion,
            shade="row",
            folded=folded,
        ),
        f"{model} classes": Table(
            f"Each class against the rest, by {model}",
            "Precision is how often a prediction of the class is right, and recall how much of "
            "the class is found. A class that is never predicted has no precision.",
            "Class",
            {one.name: {"Rows": one.rows, **_figures(one)} for one in test.per_class},
            folded=folded,
        ),
    }


def class_charts(model: str, test: Assessment) -> list[Plot]:
    figures = {one.name: _figures(one) for one in test.per_class}
    shown = [PRECISION, RECALL, F1]
    bars = Bars(
        f"Figures by class: {model}",
        "Longer is better, and the black lines are 95% intervals.",
        Axis("Figure", limits=(0, 1.02)),
        "Class",
        list(figures),
        {figure: [of_class[figure] for of_class in figures.values()] for figure in shown},
    )
    return [bars, *radar(f"Classes at a glance: {model}", "class", figures, [*shown, SPECIFICITY])]


def radar(
    title: str, each: str, figures: dict[str, dict[str, Estimate | None]], spokes: Sequence[str]
) -> list[Radar]:
    """Of the series that have every figure; no chart if none has."""
    series = {
        name: [figure.value for spoke in spokes if (figure := own[spoke])]
        for name, own in figures.items()
        if all(own[spoke] for spoke in spokes)
    }
    reading = f"Each outline is one {each}. Further from the centre is better on every spoke."
    if len(series) < len(figures):
        reading += f" A {each} that lacks one of these figures is left out."
    return [Radar(title, reading, spokes, series)] if series else []


def _figures(one: ClassFigures) -> dict[str, Estimate | None]:
    return {PRECISION: one.precision, RECALL: one.recall, F1: one.f1, SPECIFICITY: one.specificity}
