"""Scoring a whole table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fraudsieve.evaluation.assessment import Assessment, assess
from fraudsieve.features.encoding import stakes
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.features.history import History
from fraudsieve.model.fields import FrameFields
from fraudsieve.model.timeline import ROW, after_stored, in_order
from fraudsieve.policy.rules import Rulebook
from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress, silent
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
    featurizer = model.featurizer_for(rulebook)
    records = after_stored(model.history, in_order(table), model.spec)
    return replay(model, featurizer, featurizer.history(len(records)), records, rulebook, progress)


def replay(
    model: "Model",
    featurizer: Featurizer,
    history: History,
    records: pl.DataFrame,
    rulebook: Rulebook | None,
    progress: Progress = silent,
) -> Decided:
    """Add records in order to a history, and decide those that have a ROW."""
    start = records[ROW].is_not_null().arg_max() or 0
    featurizer.absorb(history, records[:start])
    records = records[start:]
    return conclude(model, records, featurizer.stream(history, records), rulebook, progress)


def conclude(
    model: "Model",
    records: pl.DataFrame,
    chunks: Iterable[tuple[slice, Matrix]],
    rulebook: Rulebook | None,
    progress: Progress = silent,
) -> Decided:
    """Decide the records that have a ROW, given the features of all a chunk at a time."""
    spec, judge = model.spec, model.judge
    amounts = stakes(spec, judge.featurizer.plan.rates, records).to_numpy(writable=True)
    probabilities = np.empty((len(records), len(judge.classes)))
    actions, predicted = np.empty((2, len(records)), np.int64)
    said: dict[int, str] = {}
    for rows, features in chunks:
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


def answers_of(decided: Decided, classes: Sequence[str]) -> pl.DataFrame:
    """The output's columns, all but the id, for each decided record."""
    probabilities = decided.probabilities
    return pl.DataFrame(
        {"score": 1 - probabilities[:, NORMAL]}
        | {f"p_{name}": probabilities[:, label] for label, name in enumerate(classes)}
        | {
            "predicted": pl.Series(classes)[decided.predicted],
            "action": pl.Series(ACTIONS)[decided.actions],
            "reasons": decided.reasons,
        }
    )


def with_faults(answers: pl.DataFrame, faults: pl.Series) -> pl.DataFrame:
    """A row without an answer could not be read, so it goes to review and its fault is why."""
    return answers.with_columns(
        pl.col("action").fill_null(ACTIONS[REVIEW]), pl.col("reasons").fill_null(faults)
    )


def with_ids(frame: pl.DataFrame, ids: pl.Series | None) -> pl.DataFrame:
    if ids is None:
        return frame
    name = f"{ids.name}_id" if ids.name in frame.columns else ids.name
    return frame.select(ids.alias(name), pl.all())


def score(
    model: "Model", table: Table, progress: Progress, rulebook: Rulebook | None = None
) -> pl.DataFrame:
    decided = decide(model, table, progress, rulebook)
    answers, rows = answers_of(decided, model.judge.classes), len(table.records)
    if len(answers) < rows or not decided.records[ROW].is_sorted():
        places = pl.repeat(None, rows, dtype=pl.Int64, eager=True)
        places = places.scatter(decided.records[ROW], np.arange(len(answers)))
        answers = with_faults(answers[places.fill_null(places[table.repeats])], table.faults)
    return with_ids(answers, table.ids)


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
        emphasis=model.judge.calibration.emphasis,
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
