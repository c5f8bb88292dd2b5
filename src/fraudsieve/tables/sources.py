"""Everything that a user may hand over as a table, gathered into one frame of cells."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from fraudsieve.schema.errors import InputError
from fraudsieve.tables.files import pages
from fraudsieve.tables.frames import frame_page
from fraudsieve.tables.layout import Page, trim
from fraudsieve.tables.limits import check_shape
from fraudsieve.tables.names import FAULT, FILE, ROW, matches
from fraudsieve.tables.stacking import stack


class Frame(Protocol):
    """A Polars, pandas or Arrow table."""

    @property
    def columns(self) -> Any: ...


Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Frame


@dataclass(frozen=True)
class Raw:
    """Cells as they were written.

    `places` has a row for each of them: FILE (an index into `sources`), ROW, and FAULT for a row
    that does not fit the header. `lacking` names, for a column, a file that does not have it.
    Cells that are not the `whole` table are a piece of it, and what needs all rows is put off.
    """

    cells: pl.DataFrame
    places: pl.DataFrame
    sources: list[str]
    separators: set[str]
    lacking: dict[str, str]
    notes: list[str]
    whole: bool = True

    @property
    def name(self) -> str:
        more = len(self.sources) - 1
        return self.sources[0] + (f" (and {more} more)" if more else "")

    @cached_property
    def columns(self) -> frozenset[str]:
        """Polars lists the names afresh each time that it is asked, which a wide table feels."""
        return frozenset(self.cells.columns)

    def place(self, index: int) -> str:
        return f"{self.sources[self.places[FILE][index]]}, row {self.places[ROW][index]}"


def load(source: Source, sheet: str | None, verbatim: bool = False) -> Raw:
    if isinstance(source, str | os.PathLike):
        source = [source]
    found: list[Page] = []
    if isinstance(source, Sequence):
        for path in source:
            if isinstance(path, str | os.PathLike):
                found += pages(Path(path), sheet, verbatim)
            else:
                found.append(frame_page(path))
    else:
        found.append(frame_page(source))
    if not found:
        raise InputError("No table was given; name at least one file.")
    raw = gathered(found)
    if raw.cells.is_empty():
        raise no_rows(found[0].name)
    return raw


def no_rows(name: str) -> InputError:
    return InputError(f"{name} has no rows below its header; export it again.")


def gathered(found: Sequence[Page]) -> Raw:
    frames, notes = [], []
    for index, page in enumerate(found):
        cells, total = trim(page.cells, page.ends) if page.loose else (page.cells, None)
        if total:
            notes.append(f"{page.name}, row {total} holds totals and was skipped.")
        if FAULT not in cells.columns:
            cells = cells.with_columns(pl.lit(None, pl.String).alias(FAULT))
        frames.append(cells.with_columns(pl.lit(index, pl.UInt32).alias(FILE)))
    whole = stack(frames) if len(frames) > 1 else frames[0]
    cells = whole.drop(FILE, ROW, FAULT)
    check_shape(found[0].name, cells.width)
    lacking = {
        name: page.name
        for page, frame in zip(found, frames, strict=True)
        if len(frame) and frame.width < whole.width
        for name in set(cells.columns) - set(matches(cells.columns, frame.columns))
    }
    sources, separators = [page.name for page in found], {page.separator for page in found}
    return Raw(cells, whole.select(FILE, ROW, FAULT), sources, separators, lacking, notes)


def read_raw(source: Source, sheet: str | None = None) -> pl.DataFrame:
    """The table with its cells as they were written: text, unless the format has types."""
    return load(source, sheet, verbatim=True).cells


def read_to_rewrite(path: Path, sheet: str | None = None) -> pl.DataFrame:
    """`read_raw`, keeping a row of totals, and the blanks of a table with a single column."""
    found = [
        replace(
            page, ends=False, loose=page.loose and len({*page.cells.columns} - {ROW, FAULT}) > 1
        )
        for page in pages(path, sheet, verbatim=True)
    ]
    return gathered(found).cells
