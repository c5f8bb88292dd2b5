"""A training sample, drawn on the executors, whose history features are still computed there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np
import polars as pl

from fraudsieve.evaluation.splits import Split, split_rows
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.model.timeline import OPENING, ROW, by_time, memory_span
from fraudsieve.schema.arrays import Floats, Ints, Mask, Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import LABEL, NORMAL, TIME
from fraudsieve.schema.spec import Spec
from fraudsieve.spark.blocks import Blocks, counted
from fraudsieve.spark.histories import Histories
from fraudsieve.spark.lanes import lanes_of
from fraudsieve.spark.parcels import Parcel, fetched, in_order, kept, note, parcel
from fraudsieve.training.dataset import Dataset, usable_rows

_EVEN = "@even"


class _Count(msgspec.Struct):
    """A block's usable rows and frauds, its last few times, and why none is usable if none is."""

    rows: int
    frauds: int
    latest: list[int]
    refusal: str = ""


@dataclass(frozen=True, kw_only=True)
class Sample(Dataset):
    """The `even` records were drawn blind to their labels, and the others because they are frauds.

    `rates` are the chances that a normal row and a fraud were drawn. The model's history is the
    table's records after `recent_from`, or none if that is None.
    """

    blocks: Blocks
    even: Mask
    rates: tuple[float, float]
    recent_from: int | None

    def split(self, *, supervised: bool) -> Split:
        """Only evenly drawn rows are held out, so that they have the natural fraud rate."""
        even, added = np.flatnonzero(self.even), np.flatnonzero(~self.even)
        split = split_rows(even, self.times, self.labels if supervised else None, self.spec)
        end = self.times[split.train[-1]]
        added = added[self.times[added] <= end]
        # A split at random holds out a share of every period, so as many added frauds must go.
        share = len(split.train) / np.sum(self.times[even] <= end)
        added = added[np.random.default_rng(self.spec.seed).random(len(added)) < share]
        return replace(split, train=np.union1d(split.train, added))

    def matrices(
        self, featurizer: Featurizer, parts: Sequence[Ints], labels: pl.Expr | None = None
    ) -> list[Matrix]:
        rows = np.unique(np.concatenate(parts))
        records = self.records[rows]
        histories = Histories(featurizer.spec, featurizer.plan, lanes_of(featurizer, self.blocks))
        computed = histories.computed(self.blocks, records[ROW].to_numpy(), labels)
        x = np.empty((len(rows), featurizer.width), np.float32)
        for some, features in histories.chunks(featurizer, records, fetched(computed)):
            x[some] = features
        return [x[np.searchsorted(rows, part)] for part in parts]

    def weights(self, rows: Ints) -> Floats:
        return 1 / np.where(self.labels[rows] > NORMAL, self.rates[1], self.rates[0])

    def typical(self) -> pl.DataFrame:
        return self.records.filter(self.even)

    def history(self) -> pl.DataFrame:
        if self.recent_from is None:
            return super().history().clear()
        late = self.blocks.each(partial(_after, self.recent_from))
        records = by_time(in_order(fetched(late)))
        return Dataset(self.spec, records, self.usable, self.sources, self.notes).history()


def draw(
    blocks: Blocks, spec: Spec, name: str, most: int, *, supervised: bool, history: bool
) -> Sample:
    if most < 1:
        raise InputError("sample_rows must be at least 1.")
    counts = kept(blocks.each(partial(_count, spec, supervised)), _Count)[1].values()
    rows, frauds = sum(count.rows for count in counts), sum(count.frauds for count in counts)
    if not rows:
        raise InputError(max(count.refusal for count in counts) or f"{name} has no labelled rows.")
    rate = min(most / rows, 1.0)
    rates = rate, min(most / max(frauds, 1), 1.0) if supervised else rate
    records = by_time(in_order(fetched(blocks.each(partial(_draw, spec, supervised, rates)))))
    said = [
        *blocks.survey.notes,
        f"Features were computed on Spark from all {blocks.counted:,} rows, of which {rows:,} "
        f"could be trained on. The counts here are of a sample: {100 * rates[0]:.3g}% of those "
        f"rows and {100 * rates[1]:.3g}% of their frauds, weighted to stand for all.",
    ]
    latest = sorted(time for count in counts for time in count.latest)[-OPENING:]
    return Sample(
        spec,
        records.drop(_EVEN),
        np.arange(len(records)),
        [name],
        said,
        causes=blocks.causes,
        blocks=blocks,
        even=records[_EVEN].to_numpy(),
        rates=rates,
        recent_from=latest[0] - memory_span(spec) if history and spec.timing == "clock" else None,
    )


def _usable(spec: Spec, supervised: bool, records: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """A reason to refuse a table may hold for one block and not for the rest."""
    try:
        return records[usable_rows(spec, records, [], supervised=supervised)], ""
    except InputError as error:
        return records.clear(), str(error)


def _count(spec: Spec, supervised: bool, rows: pl.DataFrame) -> Iterator[Parcel]:
    records = counted(rows)
    usable, refusal = _usable(spec, supervised, records)
    latest = records[TIME].drop_nulls().tail(OPENING).to_list()
    frauds = int((usable[LABEL] > NORMAL).sum())
    yield note(rows[ROW][0], _Count(len(usable), frauds, latest, refusal))


def _draw(
    spec: Spec, supervised: bool, rates: tuple[float, float], rows: pl.DataFrame
) -> Iterator[Parcel]:
    """A row's luck follows from its ROW, so the sample is the same on a cluster of any size."""
    usable, _ = _usable(spec, supervised, counted(rows))
    luck = pl.col(ROW).hash(spec.seed) / 2.0**64
    chance = pl.when(pl.col(LABEL) > NORMAL).then(rates[1]).otherwise(rates[0])
    yield parcel(0, 0, usable.with_columns((luck <= rates[0]).alias(_EVEN)).filter(luck <= chance))


def _after(time: int, rows: pl.DataFrame) -> Iterator[Parcel]:
    yield parcel(0, 0, counted(rows).filter(pl.col(TIME) > time))
