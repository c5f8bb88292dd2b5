"""Scoring a whole table."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fraudsieve.evaluation.assessment import Assessment, assess
from fraudsieve.features.encoding import stakes
from fraudsieve.model.fields import FrameFields
from fraudsieve.model.timeline import ROW, after_stored, in_order
from fraudsieve.policy.rules import Rulebook
from fraudsieve.schema.arrays import Floats, Ints
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress
from fraudsieve.schema.records import ACTIONS, LABEL, NORMAL, REVIEW, TIME, UNLABELLED
from fraudsieve.schema.times import from_datetime
from fraudsieve.tables import Table

if TYPE_CHECKING:
    from fraudsieve.model.model import Model


@dataclass(frozen=True)
class Decided:
    """`records` are the table's counted rows in order of time, and the rest follow them."""

    records: pl.DataFrame
    amounts: Floats
    probabilities: Floats
    actions: Ints
    predicted: Ints
    reasons: pl.Series


def decide(model: "Model", table: Table, progress: Progress, rulebook: Rulebook | None) -> Decided:
    """Replay the stored records and then the table, deciding each of the table's rows."""
    spec, judge, featurizer = model.spec, model.judge, model.featurizer_for(rulebook)
    records = after_stored(model.history, in_order(table), spec)
    history = featurizer.history(len(records))
    start = records[ROW].is_not_null().arg_max() or 0
    featurizer.absorb(history, records[:start])
    records = records[start:]
    amounts = stakes(spec, featurizer.plan.rates, records).to_numpy(writable=True)
    probabilities = np.empty((len(records), len(judge.classes)))
    actions, predicted = np.empty((2, len(records)), np.int64)
    said: dict[int, str] = {}
    for rows, features in featurizer.stream(history, records):
        progress("Scoring", rows.stop / len(records))
        fields = FrameFields(records[rows], spec.fields)
        found = judge.conclude(features, amounts[rows], fields, rulebook)
        probabilities[rows], actions[rows] = found.probabilities, found.actions
        predicted[rows] = found.predicted
        said |= {rows.start + row: "; ".join(found.reasons[row]) for row in sorted(found.reasons)}
    reasons = pl.repeat("", len(records), eager=True)
    reasons = reasons.scatter(list(said), list(said.values())) if said else reasons
    own = (
        records[ROW].is_not_null().arg_true().to_numpy()
        if records[ROW].has_nulls()
        else slice(None)
    )
    return Decided(
        records[own], amounts[own], probabilities[own], actions[own], predicted[own], reasons[own]
    )


def score(
    model: "Model", table: Table, progress: Progress, rulebook: Rulebook | None = None
) -> pl.DataFrame:
    decided, classes = decide(model, table, progress, rulebook), model.judge.classes
    probabilities = decided.probabilities
    answers = pl.DataFrame(
        {"score": 1 - probabilities[:, NORMAL]}
        | {f"p_{name}": probabilities[:, label] for label, name in enumerate(classes)}
        | {
            "predicted": pl.Series(classes)[decided.predicted],
            "action": pl.Series(ACTIONS)[decided.actions],
            "reasons": decided.reasons,
        }
    )
    rows = len(table.records)
    if len(answers) < rows or not decided.records[ROW].is_sorted():
        places = pl.repeat(None, rows, dtype=pl.Int64, eager=True)
        places = places.scatter(decided.records[ROW], np.arange(len(answers)))
        answers = answers[places.fill_null(places[table.repeats])].with_columns(
            pl.col("action").fill_null(ACTIONS[REVIEW]), pl.col("reasons").fill_null(table.faults)
        )
    if table.ids is None:
        return answers
    name = f"{table.ids.name}_id" if table.ids.name in answers.columns else table.ids.name
    return answers.insert_column(0, table.ids.alias(name))


def evaluate(model: "Model", table: Table, progress: Progress) -> Assessment:
    spec = model.spec
    if spec.label is None:
        raise InputError("This model knows no label column; train it again with --label.")
    if not (table.records[LABEL] >= NORMAL).any():
        raise InputError(f"{', '.join(table.sources)} has no labels in a column {spec.label!r}.")
    decided = decide(model, table, progress, None)
    return assess(
        decided.records[LABEL].fill_null(UNLABELLED).to_numpy(),
        decided.probabilities,
        decided.actions,
        decided.amounts if spec.amount else None,
        spec.classes if len(spec.classes) > 1 else model.judge.classes,
        seed=spec.seed,
        ranked=model.judge.calibration.ranked,
    )


def caveats(model: "Model", table: Table) -> list[str]:
    """What a reader of a table's figures should know about its rows."""
    notes = list(table.notes)
    notes += [f"Left out {count:,} unreadable: {cause}." for cause, count in table.causes().items()]
    last = model.card.periods[-1].end
    if last and (table.records[TIME] <= from_datetime(datetime.fromisoformat(last))).any():
        notes.append(
            f"The model was trained on rows up to {last}, and some of these are no later. "
            "Figures on rows that it has seen flatter it."
        )
    return notes
