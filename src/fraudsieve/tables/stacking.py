"""Putting the rows of several files, or batches, under one header."""

from collections.abc import Sequence

import polars as pl

from fraudsieve.tables.cells import as_text
from fraudsieve.tables.names import matches


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Names match loosely, and a column whose type differs between frames becomes text."""
    types: dict[str, set[pl.DataType]] = {}
    aligned = []
    for frame in frames:
        found = matches(types, frame.columns)
        aligned.append(frame.rename({written: name for name, written in found.items()}))
        for cells in aligned[-1]:
            kinds = types.setdefault(cells.name, set())
            if cells.null_count() < len(cells):
                kinds.add(cells.dtype)

    def typed(cells: pl.Series) -> pl.Series:
        kinds = types[cells.name]
        return cells.cast(next(iter(kinds))) if len(kinds) == 1 else as_text(cells)

    return pl.concat([pl.DataFrame(map(typed, frame)) for frame in aligned], how="diagonal")
