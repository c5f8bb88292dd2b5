"""Files too long to hold, parsed piece by piece into a folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.records import ID
from fraudsieve.schema.spec import Spec
from fraudsieve.tables.cutting import cut
from fraudsieve.tables.names import FAULT, ROW
from fraudsieve.tables.pieces import COUNTED, REPEATS, Breakage, Summary, parse_piece, with_repeats
from fraudsieve.tables.survey import survey

_GROUP_ROWS = 8192
"""The least that is read to get at a row."""
_HASHES_AT_ONCE, _SUSPECTS_AT_ONCE = 128, 4
"""In pieces' worth of rows."""


@dataclass(frozen=True)
class Shelf:
    """Numbered frames in a folder. Packing them would take longer than writing and reading."""

    folder: Path
    name: str

    def put(self, number: int, frame: pl.DataFrame) -> None:
        frame.write_ipc(self._path(number), record_batch_size=_GROUP_ROWS)

    def scan(self, number: int) -> pl.LazyFrame:
        return pl.scan_ipc(self._path(number), glob=False)

    def gather(self, starts: Ints, stops: Ints) -> pl.DataFrame:
        """A stretch of each frame, end to end."""
        parts = [
            self.scan(number).slice(int(starts[number]), int(stops[number] - starts[number]))
            for number in np.flatnonzero(stops > starts).tolist()
        ]
        return pl.concat(parts or [self.scan(0).clear()]).collect()

    def clear(self) -> None:
        for path in self.folder.glob(f"{self.name}-*"):
            path.unlink()

    def _path(self, number: int) -> Path:
        return self.folder / f"{self.name}-{number}"


class Spilled:
    """Only the rows whose id came before are noted in memory. `originals` are the ROWs copied."""

    def __init__(self, paths: Sequence[Path], spec: Spec, folder: Path, piece_rows: int) -> None:
        self._paths, self._spec, self._piece_rows = paths, spec, piece_rows
        self._parsed, self._hashes = Shelf(folder, "parsed"), Shelf(folder, "hashes")
        self.survey = survey(str(paths[0]), spec, self._parse_all)
        self._count = len(self.survey.starts) - 1
        repeated = [pl.DataFrame(schema={ROW: pl.Int64, REPEATS: pl.Int64, FAULT: pl.String})]
        clashes: list[Breakage] = []
        for suspects in self._suspects() if spec.id and not spec.id_is_row_number else ():
            rows, found = with_repeats(suspects, spec)
            repeated.append(rows.filter(~COUNTED).select(ROW, REPEATS, FAULT))
            clashes += found
        self._repeated = pl.concat(repeated)
        self.originals = self._repeated[REPEATS].drop_nulls().unique()
        self.causes = self.survey.causes(clashes)

    def pieces(self) -> Iterator[pl.DataFrame]:
        """The rows in the table's order, with ROW, FAULT and REPEATS."""
        for piece in range(self._count):
            rows = self._placed(piece)
            repeated = self._repeated.filter(pl.col(ROW).is_between(rows[ROW][0], rows[ROW][-1]))
            yield rows.update(repeated, on=ROW) if len(repeated) else rows

    def _parse_all(self, spec: Spec) -> list[Summary]:
        summaries = []
        for piece, raw in enumerate(cut(self._paths, spec.sheet, self._piece_rows)):
            rows, summary = parse_piece(raw, spec)
            summaries.append(summary)
            if not summary.doubt:
                self._parsed.put(piece, rows)
                self._hashes.put(piece, rows.select(pl.col(ID).drop_nulls().hash()))
        return summaries

    def _placed(self, piece: int) -> pl.DataFrame:
        return self.survey.placed(self._parsed.scan(piece).collect(), piece)

    def _suspects(self) -> Iterator[pl.DataFrame]:
        """The rows whose ids hash alike, in lots that each hold every use of their ids."""
        shares = self.survey.rows // (_HASHES_AT_ONCE * self._piece_rows) + 1
        twice = np.concatenate([self._twice(share, shares) for share in range(shares)])
        for lot in pl.Series(twice).to_frame().iter_slices(_SUSPECTS_AT_ONCE * self._piece_rows):
            suspect = pl.col(ID).hash().is_in(lot.to_series().implode())
            yield pl.concat(self._placed(piece).filter(suspect) for piece in range(self._count))

    def _twice(self, share: int, shares: int) -> NDArray[np.uint64]:
        scans = pl.concat(map(self._hashes.scan, range(self._count)))
        hashes = scans.filter(pl.col(ID) % shares == share).collect()[ID].to_numpy(writable=True)
        hashes.sort()
        return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])
