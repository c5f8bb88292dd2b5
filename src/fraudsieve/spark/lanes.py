"""Which features each kind of entity gives, and which bucket each row goes to for them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np
import polars as pl

from fraudsieve.features.featurizer import Featurizer
from fraudsieve.model.timeline import ROW
from fraudsieve.schema.arrays import Ints, Mask
from fraudsieve.schema.records import FAILED, LABEL, LABEL_TIME, TIME
from fraudsieve.spark.blocks import Blocks
from fraudsieve.spark.parcels import Parcel, by_bucket, hashed, in_order, kept, note
from fraudsieve.tables.pieces import REPEATS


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

    Its first buckets are `shared` by ordinary entities, and then come those of the `busy`.
    """

    sides: tuple[Side, ...]
    wanted: Mask
    fields: list[str]
    horizon: int
    shared: int
    busy: tuple[Busy, ...] = ()

    @property
    def buckets(self) -> int:
        return self.shared + sum(len(entity.cuts) + 1 for entity in self.busy)

    def routes(self, records: pl.DataFrame, asked: Mask) -> pl.DataFrame:
        """Each row's buckets. Bit s of `owns` says that side s's features are wanted from there."""
        times, routes = records[TIME].to_numpy(), []

        def route(rows: Ints, buckets: Ints, owns: Ints) -> None:
            routes.append(pl.DataFrame({"row": rows, "bucket": buckets, "owns": owns}))

        for number, side in enumerate(self.sides):
            keys = entity_keys(records, side.parts)
            buckets, first = keys % self.shared, self.shared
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
    """A lane for each kind with a wanted feature."""
    lanes = list(_lanes(featurizer, blocks.tasks))
    if not lanes or blocks.tasks == 1:
        return lanes
    job = partial(_find_busy, lanes, blocks.task_rows // blocks.thinning)
    _, busy = kept(by_bucket(blocks.sample, 1, job), tuple[Busy, ...])
    return [replace(lane, busy=busy[number]) for number, lane in enumerate(lanes)]


def _lanes(featurizer: Featurizer, shared: int) -> Iterator[Lane]:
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
            yield Lane(tuple(sides), wanted, fields, spec.horizon_span, shared)


def entity_keys(rows: pl.DataFrame, parts: tuple[str, ...]) -> Ints:
    """A blank entity is no entity, so its rows are spread evenly, each with its copies."""
    keys, blank = np.zeros(len(rows), np.int64), np.full(len(rows), not parts)
    for part in parts:
        keys = hashed(pl.Series(keys ^ hashed(rows[part])))
        blank |= rows[part].is_null().to_numpy()
    if not blank.any():
        return keys
    return np.where(blank, hashed(rows[REPEATS].fill_null(rows[ROW])), keys)


def _find_busy(lanes: list[Lane], a_task: int, sample: list[Parcel]) -> Iterator[Parcel]:
    """`a_task` rows of the sample stand for a task's rows in the table."""
    rows = in_order(sample)
    for number, lane in enumerate(lanes):
        seen = pl.concat(rows.select(TIME, key=entity_keys(rows, at.parts)) for at in lane.sides)
        often = seen.filter(pl.len().over("key") > a_task).group_by("key").agg(pl.col(TIME).sort())
        busy = [Busy(key, _cuts(times, a_task, lane.horizon)) for key, times in often.iter_rows()]
        yield note(number, busy)


def _cuts(times: list[int], a_task: int, horizon: int) -> list[int]:
    """Periods shorter than the horizon would repeat more rows than they share out."""
    starts = times[:1]
    for time in times[a_task::a_task]:
        if time >= starts[-1] + horizon:
            starts.append(time)
    return starts[1:]
