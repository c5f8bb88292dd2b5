"""The values behind a feature matrix, whether it came from a frame or from live events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.records import TIME, Event, Value


@dataclass(frozen=True)
class FrameFields:
    records: pl.DataFrame
    names: list[str]

    def column(self, name: str) -> Sequence[Value]:
        return self.records[name].to_list()

    def times(self) -> Sequence[int | None]:
        return self.records[TIME].to_list()

    def rows(self, which: Ints) -> Iterable[list[Value]]:
        return map(list, self.records[which, self.names].iter_rows())


@dataclass(slots=True)
class EventFields:
    events: Sequence[Event]
    names: list[str]

    def column(self, name: str) -> Sequence[Value]:
        place = self.names.index(name)
        return [event.values[place] for event in self.events]

    def times(self) -> Sequence[int | None]:
        return [event.time for event in self.events]

    def rows(self, which: Ints) -> Iterable[list[Value]]:
        return [self.events[row].values for row in which.tolist()]
