"""A model's report.html."""

from dataclasses import dataclass

from fraudsieve.evaluation.assessment import Assessment
from fraudsieve.report import curves
from fraudsieve.report.charts import draw
from fraudsieve.report.page import render
from fraudsieve.report.plots import Lines
from fraudsieve.schema.card import Card
from fraudsieve.schema.spec import Spec


@dataclass(frozen=True)
class ColumnUse:
    name: str
    kind: str
    roles: list[str]


def model_report(
    spec: Spec, card: Card, test: Assessment | None, stopped: Assessment | None
) -> str:
    """The whole page.

    `test` is None for a table without labels. `stopped` assesses the same rows as they would be
    scored if the label feed stopped, and is None where that would change nothing.
    """
    charts = [*_test_charts(test, stopped), curves.learning_chart(card.curve)]
    unused = {name: spec.columns[name].why for name in spec.of_kind("unused")}
    left_out = unused | card.left_out
    return render(
        "model.html",
        spec=spec,
        card=card,
        test=test,
        stopped=stopped,
        charts=[draw(chart) for chart in charts if chart],
        columns=[use for use in _column_uses(spec) if use.name not in left_out],
        left_out=left_out,
    )


def _test_charts(test: Assessment | None, stopped: Assessment | None) -> list[Lines | None]:
    if test is None:
        return []
    named = {"Test": test} | ({"No label feed": stopped} if stopped else {})
    return [
        curves.roc_chart(named),
        curves.precision_recall_chart(named),
        curves.calibration_chart(test),
    ]


def _column_uses(spec: Spec) -> list[ColumnUse]:
    """Every column, those with a role first."""
    roles = [
        ("label", spec.label),
        ("label's arrival", spec.label_time),
        ("id", spec.id),
        ("time", spec.time),
        ("amount", spec.amount),
        ("currency", spec.currency),
        ("status", spec.status),
        ("sender", spec.sender),
        ("receiver", spec.receiver),
    ]
    roles += [
        ("history" if len(spec.parts(entity)) == 1 else f"history as {entity}", entity)
        for entity in spec.entity
    ]
    uses = [
        ColumnUse(
            name,
            column.kind,
            [role for role, joined in roles if joined and name in spec.parts(joined)],
        )
        for name, column in spec.columns.items()
    ]
    return sorted(uses, key=lambda use: not use.roles)
