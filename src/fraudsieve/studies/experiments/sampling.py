"""The model with other mixes and numbers of rows: imbalance, sample size and oversampling."""

from dataclasses import replace
from typing import Final

import numpy as np

from fraudsieve.evaluation.metrics import average_precision
from fraudsieve.evaluation.scorecard import ACCURACY, AP, F1, PRECISION, RECALL
from fraudsieve.report.curves import share_axis
from fraudsieve.report.document import Section, Table, written
from fraudsieve.report.plots import Axis, Lines, Series, estimated
from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.records import NORMAL
from fraudsieve.studies.experiments.bench import (
    ONE_FIT,
    Bench,
    Finding,
    Row,
    shown,
    taken,
    variants,
)
from fraudsieve.training.fitting import Part

RATIOS: Final = {f"1:{ratio}": ratio for ratio in (1, 5, 10, 20, 50, 100, 200)}
SHARES: Final = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
FEWEST: Final = 5
"""Of frauds, and of normal rows, for a smaller sample to be worth a fit."""
_RATIO_AXIS: Final = "Frauds to normal rows (log scale)"
_WAYS: Final = {
    "none": "No oversampling",
    "oversample": "Oversampling",
    "weights": "Class weights",
    "focal": "Focal loss",
}


def imbalance(bench: Bench) -> Finding:
    tested, trained = _tested_at_ratios(bench), {}
    for name, ratio in RATIOS.items():
        if (train := _at_ratio(bench, ratio)) is not None:
            trained[name] = {"Rows": len(train.rows)} | bench.vary(
                replace(bench.stage, train=train)
            )
    skipped = [name for name in RATIOS if name not in trained]
    notes = [f"There are too few rows to train at {', '.join(skipped)}."] if skipped else []
    tables = {
        "tested": Table(
            "The same model where fraud is rarer or commoner",
            "The test rows are weighted to each ratio, so nothing is resampled. Recall cannot "
            "change, and precision falls as fraud gets rarer.",
            "Frauds to normal",
            tested,
            summary=True,
        ),
        "trained": Table(
            "Trained at each ratio, and tested at the table's own",
            f"Rows are left out to reach a ratio, so their number changes too. {ONE_FIT}",
            "Frauds to normal",
            trained,
        ),
    }
    axis = Axis(_RATIO_AXIS, log=True, ticks=dict(RATIOS))
    charts = [
        Lines(
            "Tested at each ratio",
            "Accuracy hardly notices what imbalance does to precision and F1.",
            axis,
            share_axis("Figure"),
            [_line(figure, tested) for figure in (PRECISION, RECALL, F1, ACCURACY, AP)],
        ),
        Lines(
            "Trained at each ratio",
            "A flat line means that the mix matters little. Bars are 95% intervals.",
            axis,
            share_axis(AP),
            [_line(AP, trained)],
        ),
    ]
    (first, even), *_, (last, rare) = tested.items()
    gist = f"Imbalance: F1 is {written(even[F1])} at {first} and {written(rare[F1])} at {last}."
    return Finding(Section("Imbalance", "", tables, charts, notes), gist)


def size(bench: Bench) -> Finding:
    stage = bench.stage
    trained = {len(stage.train.rows): bench.unchanged}
    tested = {len(stage.test.rows): shown(bench.test)}
    for share in SHARES:
        if (train := _fewer(bench, stage.train, share)) is not None:
            trained[len(train.rows)] = bench.vary(replace(stage, train=train))
        if (test := _fewer(bench, stage.test, share)) is not None:
            tested[len(test.rows)] = shown(bench.assess(bench.trial, test))
    learning, rising = _by_size("Training", "If it still rises, more rows would help.", trained)
    measuring, wider = _by_size("Test", "One model; fewer rows only blur its figures.", tested)
    tables, charts = {"training": learning, "test": measuring}, [rising, wider]
    least, most = min(trained), max(trained)
    gist = (
        f"Sample size: average precision is {written(trained[least][AP])} from {least:,} training "
        f"rows and {written(trained[most][AP])} from {most:,}."
    )
    lead = f"Each class is thinned alike, as long as {FEWEST} frauds and normal rows are left."
    return Finding(Section("Sample size", lead, tables, charts), gist if least < most else "")


def oversampling(bench: Bench) -> Finding:
    if bench.is_network:
        usual = bench.trial.fitted.settings["imbalance"]
        rows = {
            name: bench.unchanged if way == usual else bench.vary(imbalance=way)
            for way, name in _WAYS.items()
        }
    else:
        repeated = bench.vary(replace(bench.stage, train=_oversampled(bench)))
        rows = {_WAYS["none"]: bench.unchanged, _WAYS["oversample"]: repeated}
    table, bars = variants("With and without oversampling", "Training", rows)
    lead = (
        "Rare classes are repeated among the training rows only, after the split. Calibration "
        "then restores the natural rate."
    )
    without, with_it = (written(rows[_WAYS[way]][AP]) for way in ("none", "oversample"))
    gist = f"Oversampling: average precision is {with_it} with it and {without} without."
    return Finding(Section("Oversampling", lead, {"variants": table}, [bars]), gist)


def _by_size(part: str, reading: str, rows: dict[int, Row]) -> tuple[Table, Lines]:
    ticks: dict[str, float] = {f"{count:,}": count for count in sorted(rows)}
    title, reading = f"Fewer {part.lower()} rows", f"{reading} Intervals are 95%."
    named = {f"{count:,}": rows[count] for count in sorted(rows)}
    series = estimated(AP, sorted(rows), [row[AP] for row in named.values()])
    axis = Axis(f"{part} rows (log scale)", log=True, ticks=ticks)
    table = Table(title, reading, f"{part} rows", named, summary=part == "Training")
    return table, Lines(title, reading, axis, share_axis(AP), [series])


def _tested_at_ratios(bench: Bench) -> dict[str, Row]:
    judge, is_fraud, x = bench.trial.judge, bench.truth > NORMAL, bench.stage.test.x
    probabilities, actions = judge.decide(x, np.zeros(len(x)))
    flagged = judge.predicted(probabilities, actions) > NORMAL
    recall, alarms = float(flagged[is_fraud].mean()), float(flagged[~is_fraud].mean())
    rows: dict[str, Row] = {}
    for name, ratio in RATIOS.items():
        weight = np.where(is_fraud, 1 / is_fraud.sum(), ratio / np.sum(~is_fraud))
        false = ratio * alarms
        rows[name] = {
            ACCURACY: (recall + ratio - false) / (1 + ratio),
            PRECISION: recall / (recall + false) if flagged.any() else None,
            "False discoveries": false / (recall + false) if flagged.any() else None,
            RECALL: recall,
            F1: 2 * recall / (1 + recall + false),
            AP: average_precision(is_fraud, 1 - probabilities[:, NORMAL], weight),
        }
    return rows


def _line(figure: str, rows: dict[str, Row]) -> Series:
    return estimated(figure, [RATIOS[name] for name in rows], [r[figure] for r in rows.values()])


def _members(bench: Bench, part: Part) -> list[Ints]:
    """The places of each class's rows in a part, shuffled; the normal class comes first."""
    labels, random = bench.stage.data.labels[part.rows], bench.random()
    return [random.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels)]


def _at_ratio(bench: Bench, ratio: int) -> Part | None:
    normal, *others = _members(bench, bench.stage.train)
    frauds = bench.random().permutation(np.concatenate(others))[: len(normal) // ratio]
    if len(frauds) < FEWEST:
        return None
    return taken(bench.stage.train, np.append(frauds, normal[: len(frauds) * ratio]))


def _fewer(bench: Bench, part: Part, share: float) -> Part | None:
    kept = [members[: round(share * len(members))] for members in _members(bench, part)]
    if min(len(kept[NORMAL]), sum(map(len, kept[1:]))) < FEWEST:
        return None
    places = np.sort(np.concatenate(kept))
    return replace(taken(part, places), weight=part.weight[places])


def _oversampled(bench: Bench) -> Part:
    """Each class is repeated up to the largest, but the rows in all at most triple."""
    classes = _members(bench, bench.stage.train)
    goal = min(max(map(len, classes)), 2 * len(bench.stage.train.rows) // len(classes))
    places = [np.resize(members, max(goal, len(members))) for members in classes]
    return taken(bench.stage.train, np.concatenate(places))
