"""Which features each kind of entity gives, and which bucket each row goes to for them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np
import polars as pl
from pyspark.sql import functions as sql

from fraudsieve.features.featurizer import Featurizer
from fraudsieve.model.timeline import ROW
from fraudsieve.schema.arrays import Ints, Mask
from fraudsieve.schema.records import FAILED, LABEL, LABEL_TIME, TIME
from fraudsieve.spark.blocks import Blocks, counted
from fraudsieve.spark.parcels import NOTE, Parcel, each, hashed, kept


class Busy(msgspec.Struct, frozen=True):
    """An entity with buckets of its own: one up to each of the times in `cuts`, and one after."""

    key: int
    cuts: list[int]


@dataclass(frozen=True)
class Side:
    """The fields that name a row's entity, and the columns of the matrix that are about it."""

    parts: tuple[str, ...]
    columns: Ints


@dataclass(frozen=True)
class Lane:
    """One kind of entity. Accounts have two sides: a row belongs to its sender and its receiver.

    Its buckets are numbered from `first`: `shared` for ordinary entities, then those of the `busy`.
    """

    sides: tuple[Side, ...]
    wanted: Mask
    fields: list[str]
    horizon: int
    shared: int = 1
    first: int = 0
    busy: tuple[Busy, ...] = ()

    @property
    def stop(self) -> int:
        return self.first + self.shared + sum(len(entity.cuts) + 1 for entity in self.busy)

    def routes(self, records: pl.DataFrame, asked: Mask) -> pl.DataFrame:
        """Each row's buckets. Bit s of `owns` says that side s's features are wanted from there."""
        times, routes = records[TIME].to_numpy(), []

        def route(rows: Ints, buckets: Ints, owns: Ints) -> None:
            routes.append(pl.DataFrame({"row": rows, "bucket": buckets, "owns": owns}))

        for number, side in enumerate(self.sides):
            keys = _keys(records, side)
            buckets, first = self.first + keys % self.shared, self.first + self.shared
            for entity in self.busy:
                rows, cuts = np.flatnonzero(keys == entity.key), np.array(entity.cuts, np.int64)
                periods = np.searchsorted(cuts, times[rows], "right")
                buckets[rows] = first + periods
                seen_later = rows[
                    np.searchsorted(cuts, times[rows] + self.horizon, "right") > periods
                ]
                route(seen_later, buckets[seen_later] + 1, np.zeros_like(seen_later))
                first += len(cuts) + 1
            route(np.arange(len(keys)), buckets, asked.astype(np.int64) << number)
        every = pl.concat(routes)
        if len(self.sides) == 1:
            return every
        return every.group_by("row", "bucket").agg(pl.col("owns").bitwise_or())


def lanes_of(featurizer: Featurizer, blocks: Blocks) -> list[Lane]:
    """A lane for each kind with a wanted feature, with its buckets numbered."""
    lanes = list(_lanes(featurizer))
    found: list[tuple[Busy, ...]] = [()] * len(lanes)
    if lanes and blocks.count > 1:
        job = partial(_find_busy, lanes, max(blocks.task_rows // blocks.count, 1))
        for note in kept(each(blocks.parcels.filter(sql.col("bucket") == 0), job))[1]:
            found[note.part] = msgspec.msgpack.decode(note.data, type=tuple[Busy, ...])
    for number, busy in enumerate(found):
        first = lanes[number - 1].stop if number else 0
        lanes[number] = replace(lanes[number], shared=blocks.count, first=first, busy=busy)
    return lanes


def _lanes(featurizer: Featurizer) -> Iterator[Lane]:
    spec, plan = featurizer.spec, featurizer.plan
    # The columns of earlier events follow the recipes, and belong to the first kind.
    owners = [(recipe.kind, recipe.side) for recipe in plan.recipes]
    owners += [(0, 0)] * (plan.width - len(owners))
    for number, kind in enumerate(plan.kinds):
        wanted, sides = np.zeros(featurizer.width, bool), []
        for side, parts in enumerate(zip(kind.parts) if kind.accounts else [kind.parts]):
            ours = np.array([owner == (number, side) for owner in owners])
            sides.append(Side(parts, np.flatnonzero(ours & featurizer.wanted[: plan.width])))
            wanted[sides[-1].columns] = True
        if wanted.any():
            wiring = featurizer.only(wanted).wiring
            read = [*wiring.tokens, *wiring.numbers, *filter(None, [spec.amount, spec.currency])]
            fields = list(dict.fromkeys([ROW, TIME, LABEL, LABEL_TIME, FAILED, *read]))
            yield Lane(tuple(sides), wanted, fields, spec.horizon_span)


def _keys(records: pl.DataFrame, side: Side) -> Ints:
    """A blank entity is no entity, so its rows are spread evenly."""
    keys, blank = np.zeros(len(records), np.int64), np.zeros(len(records), bool)
    for part in side.parts:
        keys = hashed(pl.Series(keys ^ hashed(records[part])))
        blank |= records[part].is_null().to_numpy()
    return np.where(blank, hashed(records[ROW]), keys) if blank.any() else keys


def _find_busy(lanes: list[Lane], a_task: int, block: Parcel) -> Iterator[Parcel]:
    """`a_task` rows of this block stand for a task's rows in the table."""
    records = counted(block.frame())
    for number, lane in enumerate(lanes):
        seen = pl.concat(records.select(TIME, key=_keys(records, side)) for side in lane.sides)
        often = seen.filter(pl.len().over("key") > a_task).group_by("key").agg(pl.col(TIME).sort())
        busy = [Busy(key, _cuts(times, a_task, lane.horizon)) for key, times in often.iter_rows()]
        yield Parcel(NOTE, number, msgspec.msgpack.encode(busy))


def _cuts(times: list[int], a_task: int, horizon: int) -> list[int]:
    """Periods shorter than the horizon would repeat more rows than they share out."""
    starts = times[:1]
    for time in times[a_task::a_task]:
        if time >= starts[-1] + horizon:
            starts.append(time)
    return starts[1:]
