"""History features on the executors: rows go out to their entities, and features come home."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from pyspark.sql import DataFrame

from fraudsieve.features.featurizer import Featurizer
from fraudsieve.features.plan import Plan
from fraudsieve.model.timeline import ROW
from fraudsieve.schema.arrays import Ints, Matrix
from fraudsieve.schema.records import LABEL, TIME
from fraudsieve.schema.spec import Spec
from fraudsieve.spark.lanes import Lane
from fraudsieve.spark.parcels import Parcel, by_bucket, deal, each, joined
from fraudsieve.tables.pieces import COUNTED

_HOME, _OWNS, _VALUES = "@home", "@owns", "@values"
_SIDES = 2
"""A parcel of features has as its part its lane's number times this, plus its side's."""


@dataclass(frozen=True)
class Histories:
    """Small enough to send to every task. Text needs no history, so its models are not here."""

    spec: Spec
    plan: Plan
    lanes: list[Lane]

    def computed(
        self, blocks: DataFrame, asked: Ints | None = None, labels: pl.Expr | None = None
    ) -> DataFrame:
        """Parcels of features for their rows' blocks: for every ROW, or only for those `asked`.

        `labels` stands in for the records' own.
        """

        def send(block: Parcel) -> Iterator[Parcel]:
            records = block.frame().filter(COUNTED)
            records = records.with_columns(
                pl.col(LABEL) if labels is None else labels, pl.lit(block.bucket).alias(_HOME)
            )
            rows = records[ROW].to_numpy()
            wanted = rows >= 0 if asked is None else np.isin(rows, asked)
            for number, lane in enumerate(self.lanes):
                routes = lane.routes(records, wanted)
                owns = routes["owns"].cast(pl.Int8).alias(_OWNS)
                sent = records.select(*lane.fields, _HOME)[routes["row"]].with_columns(owns)
                yield from deal(sent, routes["bucket"].to_numpy(), number)

        buckets = max((lane.stop for lane in self.lanes), default=1)
        return by_bucket(each(blocks, send), buckets, self._replay)

    def _replay(self, parts: list[Parcel]) -> Iterator[Parcel]:
        number = parts[0].part
        lane, records = self.lanes[number], joined(parts).sort(TIME, ROW)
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
        """What `Featurizer.stream` would give for records in order, with their computed parcels."""
        sides = {
            number * _SIDES + place: side.columns
            for number, lane in enumerate(self.lanes)
            for place, side in enumerate(lane.sides)
        }
        values = {part: np.empty((len(records), len(sides[part])), np.float32) for part in sides}
        order = np.argsort(records[ROW].to_numpy(), kind="stable")
        rising = records[ROW].to_numpy()[order]
        for found in computed:
            frame = found.frame()
            places = order[np.searchsorted(rising, frame[ROW].to_numpy())]
            values[found.part][places] = frame[_VALUES].to_numpy()
        own = featurizer.wanted.copy()
        for lane in self.lanes:
            own &= ~lane.wanted
        featurizer = featurizer.only(own)
        for rows, features in featurizer.stream(featurizer.history(len(records)), records):
            for part, columns in sides.items():
                features[:, columns] = values[part][rows]
            yield rows, features
