"""A table on disk, taken in order of time whatever its own order, and then put back."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from fraudsieve.model.timeline import OPENING, ROW, by_time
from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.records import TIME
from fraudsieve.tables.spilled import Shelf

_MARKS_IN_A_SLAB = 128


class Merge:
    """Pieces that are each in order of time, as slabs of about equal size in order of time.

    A table that was in order already is read straight through. Each slab's results are kept, and
    can then be had by piece. With `whole_opening`, the first slab has all that `after_stored`
    needs to see.
    """

    def __init__(
        self, pieces: Iterable[pl.DataFrame], folder: Path, slab_rows: int, *, whole_opening: bool
    ) -> None:
        self._pieces, self._results = Shelf(folder, "sorted"), Shelf(folder, "results")
        self._count = 0
        for records in pieces:
            self._pieces.put(self._count, records)
            self._count += 1
        marks = self._marks(slab_rows, whole_opening)
        # Slab s takes rows cuts[s, p] to cuts[s + 1, p] of piece p.
        self._cuts = np.stack([self._cuts_of(piece, marks) for piece in range(self._count)], 1)
        self._ends = np.diff(self._cuts, axis=0).cumsum(axis=1)

    def __len__(self) -> int:
        return len(self._ends)

    def slabs(self) -> Iterator[pl.DataFrame]:
        """They can be had once, after which their room on disk is freed."""
        for starts, stops in pairwise(self._cuts):
            yield by_time(self._pieces.gather(starts, stops))
        self._pieces.clear()

    def keep(self, slab: int, results: pl.DataFrame) -> None:
        """`results` has a row, with its ROW, for each of the slab's."""
        self._results.put(slab, results if results[ROW].is_sorted() else results.sort(ROW))

    def results(self, piece: int) -> pl.DataFrame:
        stops = self._ends[:, piece]
        return self._results.gather(stops - np.diff(self._cuts[:, piece]), stops)

    def _times(self, piece: int) -> Ints:
        return self._pieces.scan(piece).select(TIME).collect()[TIME].fill_null(0).to_numpy()

    def _marks(self, slab_rows: int, whole_opening: bool) -> pl.DataFrame:
        """The first record of each slab but the first: its time, its piece and its place there."""
        step = max(slab_rows // _MARKS_IN_A_SLAB, 1)
        marks, earliest = [], []
        for piece in range(self._count):
            times = self._times(piece)
            earliest += times[:OPENING].tolist()
            places = np.arange(0, len(times), step)
            numbers = np.full(len(places), piece)
            marks.append(pl.DataFrame({TIME: times[places], "piece": numbers, "place": places}))
        chosen = by_time(pl.concat(marks)).gather_every(slab_rows // step)[1:]
        opening = max(sorted(earliest)[:OPENING], default=0)
        return chosen.filter(pl.col(TIME) > opening) if whole_opening else chosen

    def _cuts_of(self, piece: int, marks: pl.DataFrame) -> Ints:
        times = self._times(piece)
        at, pieces, places = (column.to_numpy() for column in marks)
        before, through = np.searchsorted(times, at, "left"), np.searchsorted(times, at, "right")
        inner = np.select([piece < pieces, piece > pieces], [through, before], places)
        return np.concatenate([[0], inner, [len(times)]], dtype=np.int64)
