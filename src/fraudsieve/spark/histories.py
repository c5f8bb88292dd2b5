"""History features on the executors.

Each row has a home, the task that finishes it. Homes follow the entities of one kind, whose
features so need not travel. For other kinds, rows go out to their entities and features come home.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import polars as pl
from pyspark.sql import DataFrame

from fraudsieve.features.featurizer import Featurizer
from fraudsieve.features.plan import Plan
from fraudsieve.model.timeline import ROW, by_time
from fraudsieve.schema.arrays import Ints, Matrix
from fraudsieve.schema.records import LABEL
from fraudsieve.schema.spec import Spec
from fraudsieve.spark.blocks import Blocks
from fraudsieve.spark.lanes import Lane, entity_keys
from fraudsieve.spark.parcels import Parcel, by_bucket, deal, in_order
from fraudsieve.tables.pieces import COUNTED

_HOME, _OWNS, _VALUES = "@home", "@owns", "@values"
_SIDES = 2
"""A parcel of features has as its part its lane's number times this, plus its side's."""


@dataclass(frozen=True)
class Histories:
    """Small enough to send to every task. Text needs no history, so its models are not here.

    The features of `lanes` are computed away from home. Rows with the same values of `home_fields`
    share one of the `homes`.
    """

    spec: Spec
    plan: Plan
    lanes: list[Lane]
    homes: int = 1
    home_fields: tuple[str, ...] = ()

    @classmethod
    def with_homes(cls, featurizer: Featurizer, lanes: list[Lane], homes: int) -> "Histories":
        """Homes follow the kind with most features, of those that share rows out evenly."""
        even = [lane for lane in lanes if len(lane.sides) == 1 and not lane.busy]
        home = max(even, key=lambda lane: len(lane.sides[0].columns), default=None)
        away = [lane for lane in lanes if lane is not home]
        fields = home.sides[0].parts if home else ()
        return cls(featurizer.spec, featurizer.plan, away, homes, fields)

    def home_of(self, rows: pl.DataFrame) -> Ints:
        return entity_keys(rows, self.home_fields) % self.homes

    def computed(
        self, blocks: Blocks, asked: Ints | None = None, labels: pl.Expr | None = None
    ) -> DataFrame:
        """Parcels of features for their rows' homes: for every ROW, or only for those `asked`.

        `labels` stands in for the records' own.
        """
        if not self.lanes:
            return blocks.parcels.limit(0)
        *firsts, buckets = accumulate((lane.buckets for lane in self.lanes), initial=0)

        def send(rows: pl.DataFrame) -> Iterator[Parcel]:
            records = rows.filter(COUNTED)
            records = records.with_columns(
                pl.col(LABEL) if labels is None else labels,
                pl.Series(_HOME, self.home_of(records), pl.Int32),
            )
            places = records[ROW].to_numpy()
            wanted = places >= 0 if asked is None else np.isin(places, asked)
            for number, lane in enumerate(self.lanes):
                routes = lane.routes(records, wanted)
                owns = routes["owns"].cast(pl.Int8).alias(_OWNS)
                sent = records.select(*lane.fields, _HOME)[routes["row"]].with_columns(owns)
                yield from deal(sent, firsts[number] + routes["bucket"].to_numpy(), number)

        return by_bucket(blocks.each(send), buckets, self._replay)

    def _replay(self, parts: list[Parcel]) -> Iterator[Parcel]:
        number = parts[0].part
        lane, records = self.lanes[number], by_time(in_order(parts))
        featurizer = Featurizer(self.spec, self.plan, (), lane.wanted[: self.plan.width])
        values = [np.empty((len(records), len(side.columns)), np.float32) for side in lane.sides]
        for rows, features in featurizer.stream(featurizer.history(len(records)), records):
            for side, out in zip(lane.sides, values, strict=True):
                features.take(side.columns, 1, out[rows], "clip")
        for place, out in enumerate(values):
            if out.size:
                results = records.select(ROW, _HOME, pl.Series(_VALUES, out))
                results = results.filter(records[_OWNS] & (1 << place) != 0)
                yield from deal(
                    results.drop(_HOME), results[_HOME].to_numpy(), number * _SIDES + place
                )

    def chunks(
        self, featurizer: Featurizer, records: pl.DataFrame, computed: Iterable[Parcel]
    ) -> Iterator[tuple[slice, Matrix]]:
        """What `Featurizer.stream` would give for a home's records, with its computed parcels.

        Stored records are replayed and left out, so the slices count only the others.
        """
        is_own = records[ROW].to_numpy() >= 0
        places = records[ROW].to_numpy()[is_own]
        order = np.argsort(places, kind="stable")
        rising = places[order]
        sides = {
            number * _SIDES + place: side.columns
            for number, lane in enumerate(self.lanes)
            for place, side in enumerate(lane.sides)
        }
        values = {part: np.empty((len(places), len(sides[part])), np.float32) for part in sides}
        for found in computed:
            frame = found.frame()
            rows = order[np.searchsorted(rising, frame[ROW].to_numpy())]
            values[found.part][rows] = frame[_VALUES].to_numpy()
        here = featurizer.wanted.copy()
        for lane in self.lanes:
            here &= ~lane.wanted
        featurizer = featurizer.only(here)
        history, done = featurizer.history(len(records)), 0
        start = int(is_own.argmax()) if len(places) else len(records)
        featurizer.absorb(history, records[:start])
        for chunk, features in featurizer.stream(history, records[start:]):
            own = is_own[start:][chunk]
            features = features if own.all() else features[own]
            chunk, done = slice(done, done + len(features)), done + len(features)
            for part, columns in sides.items():
                features[:, columns] = values[part][chunk]
            if len(features):
                yield chunk, features
