"""A training table, read and put in order, with the rows that may be learned from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import polars as pl

from fraudsieve.evaluation.splits import Split, split_rows
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.model.timeline import in_order, recent
from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import FAILED, ID, LABEL, LABEL_TIME, NORMAL, TIME, UNLABELLED
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.times import date_flag
from fraudsieve.tables import Source, learn


@dataclass(frozen=True)
class Dataset:
    """All `records` feed history; only the `usable` row numbers are trained or tested on.

    The methods are what a dataset must answer otherwise when its records are only a sample.
    """

    spec: Spec
    records: pl.DataFrame
    usable: Ints
    sources: list[str]
    notes: list[str]
    broken: pl.DataFrame | None = None
    causes: dict[str, int] | None = None

    @cached_property
    def labels(self) -> Ints:
        return self.records[LABEL].fill_null(UNLABELLED).cast(pl.Int64).to_numpy()

    @cached_property
    def times(self) -> Ints:
        return self.records[TIME].fill_null(0).to_numpy()

    def split(self, *, supervised: bool) -> Split:
        return split_rows(self.usable, self.times, self.labels if supervised else None, self.spec)

    def matrices(
        self, featurizer: Featurizer, parts: Sequence[Ints], labels: pl.Expr | None = None
    ) -> list[Matrix]:
        """The features of each set of rising row numbers. `labels` stands in for the table's."""
        records = self.records if labels is None else self.records.with_columns(labels)
        return featurizer.matrices(records, parts)

    def weights(self, rows: Ints) -> Floats:
        """How many of the table's rows each of these stands for."""
        return np.ones(len(rows))

    def typical(self) -> pl.DataFrame:
        """Records in the proportions that the table has."""
        return self.records

    def history(self) -> pl.DataFrame:
        """The records that a model of this table starts from."""
        kept = pl.selectors.by_name(*self.spec.fields, ID, TIME, LABEL, LABEL_TIME, FAILED)
        return recent(self.records.select(kept), self.spec)


def read_dataset(source: Source, spec: Spec, *, supervised: bool = True) -> Dataset:
    table = learn(source, spec)
    records, notes, causes = in_order(table), list(table.notes), table.causes()
    if repeats := int(table.repeats.is_not_null().sum()):
        notes.append(f"{repeats:,} rows repeat an earlier row with the same id, and count once.")
    usable = usable_rows(table.spec, records, notes, supervised=supervised)
    broken = table.broken() if causes else None
    return Dataset(table.spec, records, usable, table.sources, notes, broken, causes)


def usable_rows(spec: Spec, records: pl.DataFrame, notes: list[str], *, supervised: bool) -> Ints:
    """Labelled rows whose label has had time to arrive. Adds a note for each kind left out."""
    usable = np.ones(len(records), bool)
    if supervised:
        usable = (records[LABEL] >= NORMAL).fill_null(False).to_numpy(writable=True)
        if unlabelled := int(np.sum(~usable)):
            notes.append(f"{unlabelled:,} rows have no label, and are not trained on.")
    if spec.timing != "clock":
        if spec.train_from or spec.labels_as_of:
            raise InputError("--train-from and --labels-as-of need real times; pass --time COLUMN.")
        return np.flatnonzero(usable)
    times = records[TIME].to_numpy()
    if spec.train_from:
        usable &= times >= date_flag(spec.train_from, "--train-from", spec.timezone)
        if not usable.any():
            raise InputError(f"No labelled row is as late as --train-from {spec.train_from}.")
    if supervised:
        as_of = spec.labels_as_of or datetime.now(UTC).isoformat()
        young = usable & (times > date_flag(as_of, "--labels-as-of", spec.timezone) - spec.delay)
        usable &= ~young
        if young.any() and not usable.any():
            raise InputError(
                f"Every row is younger than the label delay ({spec.label_delay}) on {as_of[:10]}; "
                "pass a later --labels-as-of or a shorter --label-delay."
            )
        if young.any():
            notes.append(
                f"{young.sum():,} rows are younger than the label delay ({spec.label_delay}) on "
                f"{as_of[:10]}, so their labels may still change; they are not trained on."
            )
    return np.flatnonzero(usable)
