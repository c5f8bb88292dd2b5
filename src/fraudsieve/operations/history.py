"""The table that a retraining learns from: the original files, and then the ledger."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import polars as pl
from msgspec.structs import replace

from fraudsieve.engine.feedback import class_now, label_classes
from fraudsieve.engine.replay import records_of
from fraudsieve.features.encoding import FACTS
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import BACKFILLED, BLOCKED, DECIDED, Label
from fraudsieve.model.model import Model
from fraudsieve.model.timeline import in_order
from fraudsieve.operations.truth import KIND, MATURE, MOMENT, SEQ, TRUTH, Hindsight
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import FAILED, ID, LABEL, LABEL_TIME, TIME, UNLABELLED
from fraudsieve.schema.spec import Column, Spec
from fraudsieve.schema.times import SECOND, from_datetime, to_datetime
from fraudsieve.tables import Source, read
from fraudsieve.tables.inference import NONE
from fraudsieve.trainers.registry import find_trainer
from fraudsieve.training.dataset import Dataset, usable_rows

_COPY, _OF_FILE = "@copy", " of file"


@dataclass(frozen=True)
class History:
    """`seqs` and `moments` follow the records, and are null for a row from the files. The serving
    model learned from no row with a moment after `seen`."""

    data: Dataset
    seqs: pl.Series
    moments: pl.Series
    seen: int


def gather(
    ledger: Ledger, serving: Model, head: int, files: Source | None, kind: str | None = None
) -> History:
    """Everything known at the seq `head`, for a model of the serving one's kind or another."""
    hindsight = Hindsight.between(ledger, serving.spec, 0, head)
    seen = _seen_until(serving)
    spec = _successor(serving.spec, kind, max(hindsight.present, seen + serving.spec.delay))
    records = _logged(ledger, hindsight, head)
    sources, notes = [ledger.database.name], [f"{len(records):,} rows come from the ledger."]
    if files is not None:
        table = read(files, serving.spec)
        logged, records = len(records), _with_files(records, in_order(table), serving.spec)
        sources = [*table.sources, *sources]
        notes += [f"The files add {len(records) - logged:,} that it lacks.", *table.notes]
        notes += [f"Left out {count:,} unreadable: {why}." for why, count in table.causes().items()]
    elif spec.timing != "clock":
        raise InputError(
            "A ledger holds none of the training rows of a model without real times; "
            "pass the original files too."
        )
    else:
        notes.append("Older history is left out; to use it, pass the original files.")
    records = records.with_columns(_label(serving.spec).cast(pl.Int16).alias(LABEL))
    if spec.timing != "none":
        records = records.sort(TIME, maintain_order=True)
    seqs, moments = records[SEQ], records[MOMENT]
    kept = pl.selectors.by_name(*spec.fields, ID, TIME, LABEL, LABEL_TIME, FAILED, FACTS)
    records = records.select(kept)
    usable = usable_rows(spec, records, notes, supervised=find_trainer(spec.model).supervised)
    spec = replace(spec, labels_as_of=None)  # the date would cut off a later table's newest rows
    return History(Dataset(spec, records, usable, sources, notes), seqs, moments, seen)


def _seen_until(model: Model) -> int:
    """The card gives times to the second."""
    last = model.card.periods[-1].end or model.card.created
    return from_datetime(datetime.fromisoformat(last)) + SECOND


def _successor(spec: Spec, kind: str | None, as_of: int) -> Spec:
    if kind and kind != spec.model:
        spec = replace(spec, model=kind, settings={})
    if spec.label is None and find_trainer(spec.model).supervised:
        name = "verdict" if "label" in spec.columns else "label"
        columns = spec.columns | {name: Column("role")}
        spec = replace(spec, label=name, classes=label_classes(spec), columns=columns)
    if spec.timing != "clock":
        return spec
    # The log says when each label came. A table that this spec is used for has no such column.
    arrival = spec.label_time or NONE
    return replace(spec, label_time=arrival, labels_as_of=to_datetime(as_of).isoformat())


def _logged(ledger: Ledger, hindsight: Hindsight, head: int) -> pl.DataFrame:
    parts = [
        hindsight.settle([], records_of([], hindsight.spec).with_columns(pl.lit(0).alias(FACTS)))
    ]
    spec, deployments = hindsight.spec, ledger.deployments(head)
    seqs = [0, *(seq for seq, _ in deployments[1:]), head]
    for (after, until), (_, version) in zip(pairwise(seqs), deployments, strict=True):
        # A backfilled label is a place among the classes of the model of its day.
        classes = enumerate(label_classes(ledger.model(version).spec))
        places = {index: class_now(Label(index, name), spec) for index, name in classes}
        for entries in ledger.blocks(after, until):
            if events := [entry for entry in entries if entry.kind in (BACKFILLED, DECIDED)]:
                records = records_of(events, spec).with_columns(pl.col(LABEL).replace(places))
                parts.append(hindsight.settle(events, records))
    return pl.concat(parts, how="diagonal_relaxed")


def _with_files(logged: pl.DataFrame, files: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """A row that both hold counts once, as the ledger has it, but takes the file's label and
    outcome if the ledger has none. Without real ids, rows are the same if all their values are."""
    has_ids = not spec.id_is_row_number and not files[ID].has_nulls()
    same = [TIME, ID] if has_ids else [TIME, *spec.fields]
    copy = pl.int_range(pl.len()).over(pl.struct(pl.selectors.by_name(same))).alias(_COPY)
    logged, files, on = logged.with_columns(copy), files.with_columns(copy), [*same, _COPY]
    told = (LABEL, LABEL_TIME, FAILED)
    known = files.select(pl.selectors.by_name(*on, *told))
    both = logged.join(
        known, on, "left", suffix=_OF_FILE, nulls_equal=True, maintain_order="left"
    ).with_columns(
        pl.coalesce(LABEL, pl.col(LABEL + _OF_FILE).replace(UNLABELLED, None)),
        pl.coalesce(LABEL_TIME, LABEL_TIME + _OF_FILE),
        pl.coalesce(FAILED, FAILED + _OF_FILE),
    )
    others = files.join(logged, on, "anti", nulls_equal=True, maintain_order="left")
    return pl.concat([others, both], how="diagonal_relaxed")


def _label(spec: Spec) -> pl.Expr:
    """A young row that went through keeps a blank, which later events read as normal in time."""
    logged = pl.col(SEQ).is_not_null()
    stopped = logged & (pl.col(BLOCKED) | pl.col(FAILED))
    # Nobody was labelling the history of a model that was trained without labels.
    watched = logged if spec.label else pl.col(KIND) == DECIDED
    presumed = pl.when(stopped).then(UNLABELLED).when(watched & pl.col(MATURE)).then(TRUTH)
    label = pl.coalesce(LABEL, presumed)
    return label if spec.timing == "clock" else pl.when(~logged | pl.col(MATURE)).then(label)
