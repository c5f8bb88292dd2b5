"""Where the policy goes wrong: by feature, and by segment of the customers."""

import numpy as np

from fraudsieve.evaluation.intervals import Estimate, proportion
from fraudsieve.evaluation.scorecard import GOOD_STOPPED
from fraudsieve.report.document import Section, Table
from fraudsieve.report.plots import Axis, Bars, Lines
from fraudsieve.schema.arrays import Mask
from fraudsieve.schema.records import ALLOW, NORMAL
from fraudsieve.studies.distributions import Scale, grouped, histogram
from fraudsieve.studies.experiments.bench import Bench, Finding, Row
from fraudsieve.training.cards import importance
from fraudsieve.training.fitting import amounts_of

FRAUD_MISSED = "Fraud missed"
_MOST_FEATURES, _MOST_COLUMNS = 6, 8


def errors(bench: Bench) -> Finding:
    stage, is_fraud, stopped = bench.stage, bench.truth > NORMAL, _stopped(bench)
    kinds = {
        "Right": stopped == is_fraud,
        GOOD_STOPPED: stopped & ~is_fraud,
        FRAUD_MISSED: ~stopped & is_fraud,
    }
    lead = (
        f"The policy stops {kinds[GOOD_STOPPED].sum():,} good test rows and misses "
        f"{kinds[FRAUD_MISSED].sum():,} frauds. These are the numbers that the model leans on most."
    )
    if kinds["Right"].all():
        return Finding(Section("Errors", notes=["The policy makes no error on the test rows."]))
    features = stage.featurizer.features
    numbers = {f.name: column for column, f in enumerate(features) if f.levels is None}
    charts: list[Lines] = []
    for feature in importance(bench.trial.judge, stage.validation.x):
        if feature.name in numbers and len(charts) < _MOST_FEATURES:
            values = stage.test.x[:, numbers[feature.name]].astype(np.float64)
            if scale := Scale.of(feature.name, values):
                reading = "Errors gather where their outline stands above that of the right rows."
                groups = {name: values[rows] for name, rows in kinds.items()}
                charts.append(histogram(f"Errors by {feature.title}", reading, scale, groups))
    notes = [] if charts else ["The model leans on categories only: see the segments."]
    return Finding(Section("Errors", lead, charts=charts, notes=notes))


def segments(bench: Bench) -> Finding:
    data, is_fraud, stopped = bench.stage.data, bench.truth > NORMAL, _stopped(bench)
    categories = [name for name in data.spec.of_kind("category") if name not in data.spec.text]
    tables, charts, uneven = {}, [], []
    for column in bench.segments or categories[:_MOST_COLUMNS]:
        groups = grouped(data.records[column][bench.stage.test.rows])
        rows = {name: _rates(is_fraud[own], stopped[own]) for name, own in groups.items()}
        reading = "Shares of the segment's good rows and of its frauds, with 95% intervals."
        tables[column] = Table(f"Error rates by {column}", reading, column, rows, folded=True)
        charts += [
            Bars(
                f"{error} by {column}",
                f"The share of each segment's {whole}. Segments differ if their black lines, the "
                "95% intervals, do not overlap.",
                Axis(error, "share", limits=(0, None)),
                column,
                list(rows),
                {error: [row[error] for row in rows.values()]},
            )
            for error, whole in ((GOOD_STOPPED, "good rows"), (FRAUD_MISSED, "frauds"))
        ]
        if _is_uneven(rows):
            uneven.append(column)
    if not tables:
        note = "The table has no category to divide it by; name any column with --segment."
        return Finding(Section("Segments", notes=[note]))
    gist = f"Segments: the share of good rows stopped clearly differs by {', '.join(uneven)}."
    if not uneven:
        gist = "Segments: the share of good rows stopped shows no clear difference."
    lead = "Whether the policy's errors fall on some customers more than on others."
    return Finding(Section("Segments", lead, tables, charts), gist)


def _stopped(bench: Bench) -> Mask:
    stage = bench.stage
    amounts = amounts_of(stage.data, stage.featurizer, stage.test.rows)
    return np.asarray(bench.trial.judge.decide(stage.test.x, amounts)[1] != ALLOW)


def _rates(is_fraud: Mask, stopped: Mask) -> Row:
    rows, frauds = len(is_fraud), int(is_fraud.sum())
    wronged, missed = int(np.sum(stopped & ~is_fraud)), int(np.sum(~stopped & is_fraud))
    return {
        "Rows": rows,
        "Frauds": frauds,
        GOOD_STOPPED: proportion(wronged, rows - frauds),
        FRAUD_MISSED: proportion(missed, frauds),
        "Error rate": proportion(wronged + missed, rows),
    }


def _is_uneven(rows: dict[str, Row]) -> bool:
    rates = [rate for row in rows.values() if isinstance(rate := row[GOOD_STOPPED], Estimate)]
    return any(one.low > other.high for one in rates for other in rates)
