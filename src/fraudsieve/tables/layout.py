"""Where the table is on a page that also has titles, empty rows and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from fraudsieve.tables.names import FAULT, ROW, UNNAMED

HEAD_ROWS = 60
"""The header is looked for among this many rows."""

_VALUE = re.compile(r"[-+($€£]* ?[0-9][-+0-9.,:/ TZeE)%€]*").fullmatch
_TOTAL = re.compile(
    r"(grand |sub)?(totals?|totaux|totale|totaal|sum|summe|gesamt|итого|合计|合計)\W*",
    re.IGNORECASE,
).fullmatch


@dataclass(frozen=True)
class Page:
    """One file's cells, with ROW and perhaps FAULT beside them.

    `separator` is that of a delimited file, which hints at its decimal mark. A `loose` page
    may have empty rows and totals, whereas each row of a frame or Parquet file is a transaction.
    Totals are looked for only on a page that `ends` its file.
    """

    name: str
    cells: pl.DataFrame
    separator: str = ""
    loose: bool = True
    ends: bool = True


def find_header(rows: Sequence[Sequence[str | None]]) -> tuple[int, float]:
    """The index of the first row with the most names, and how much the rows look like a table."""
    widths = Counter(len(row) for row in rows if any(row))
    if not widths:
        return 0, 0.0
    width = max(widths, key=lambda width: (widths[width] * (width - 1), width))
    names = [
        len({cell for cell in row if cell and cell.strip() and not _VALUE(cell.strip())})
        * (len(row) >= width - 1)
        for row in rows
    ]
    # One more name than the first candidate is a row of text under a header with a gap in it.
    best = max(names)
    candidates = [i for i, count in enumerate(names) if count >= best - (best > 4)]
    # Details of the export may be as wide as the table, but a gap then follows them.
    index = candidates[0]
    if candidates[1:2] == [index + 2] and not any(rows[index + 1]):
        index += 2 * (not any(_VALUE(cell.strip()) for cell in rows[index + 2] if cell))
    below = [len(row) for row in rows[index:] if any(row)]
    even = below.count(width) / len(below) if below else 0.0
    return index, (names[index] + 1) * even * (width > 1)


def trim(cells: pl.DataFrame, ends: bool) -> tuple[pl.DataFrame, int | None]:
    """Drop empty rows, nameless empty columns and a last row of totals, whose number is given."""
    names = [name for name in cells.columns if name not in (ROW, FAULT)]
    if all(cells[name].has_nulls() for name in names if cells[name].dtype != pl.String):
        empty = pl.repeat(True, len(cells), eager=True)
        for name in [*names, FAULT] if FAULT in cells.columns else names:
            if empty.any():
                empty &= _empty(cells[name])
        cells = cells.filter(~empty) if empty.any() else cells
    cells = cells.drop(
        name for name in names if name.startswith(UNNAMED) and _empty(cells[name]).all()
    )
    if ends and len(cells) > 1:
        last, before = (cells.drop(ROW, FAULT, strict=False).row(index) for index in (-1, -2))
        filled = [cell for cell in last if cell is not None and str(cell).strip()]
        fewer = len(filled) < sum(cell is not None for cell in before)
        if fewer and filled and _TOTAL(str(filled[0]).strip()) and filled[0] not in before:
            return cells.head(-1), cells[ROW][-1]
    return cells, None


def _empty(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars_start().str.len_bytes() == 0).fill_null(True)
