"""A training table, read and put in order, with the rows that may be learned from."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import polars as pl
from msgspec.structs import replace

from fraudsieve.model.timeline import in_order
from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import LABEL, NORMAL, TIME, UNLABELLED
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.times import date_flag
from fraudsieve.tables import Source, learn


@dataclass(frozen=True)
class Dataset:
    """All `records` feed history; only the `usable` row numbers are trained or tested on."""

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


def read_dataset(source: Source, spec: Spec, *, supervised: bool = True) -> Dataset:
    table = learn(source, replace(spec, keep=tuple(dict.fromkeys(spec.keep + spec.text))))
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
