"""Excel and OpenDocument workbooks."""

import logging

import fastexcel
import polars as pl

from fraudsieve.schema.errors import InputError
from fraudsieve.tables.layout import HEAD_ROWS, Page, find_header
from fraudsieve.tables.limits import check_shape
from fraudsieve.tables.names import ROW, headings, matches

_DAY_ZERO = r"^1899-12-3[01] "

# The library warns of each empty column, which is nothing for a user to act on.
logging.getLogger("fastexcel").setLevel(logging.ERROR)


def read_workbook(name: str, data: bytes, sheet: str | None) -> Page:
    try:
        book = fastexcel.read_excel(data)
        chosen = _choose(name, book, sheet)
        head = book.load_sheet(
            chosen, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string"
        )
        check_shape(name, head.width)
        rows = head.to_polars().rows()
        if not rows:
            raise InputError(f"{name} is empty; export it again.")
        index = find_header(rows)[0]
        body = book.load_sheet(
            chosen, header_row=None, skip_rows=index + 1, schema_sample_rows=None
        ).to_polars()
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name} is no readable workbook ({cause}); save it again.") from None
    names = headings(rows[index])
    cells = pl.DataFrame(
        _times_of_day(cells).alias(name) for name, cells in zip(names, body, strict=False)
    )
    where = f"{name}, sheet {chosen}" if len(book.sheet_names) > 1 else name
    return Page(where, cells.with_row_index(ROW, index + 2))


def _choose(name: str, book: fastexcel.ExcelReader, wanted: str | None) -> str:
    """The sheet asked for, or the only one that holds a table of any size."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    if wanted and (found := matches([wanted], book.sheet_names)):
        return found[wanted]
    listed = ", ".join(book.sheet_names)
    if wanted:
        raise InputError(f"{name} has no sheet {wanted!r}; pass --sheet with one of {listed}.")
    sheets = (book.load_sheet(sheet, header_row=None, n_rows=1) for sheet in book.sheet_names)
    sizes = {
        sheet.name: sheet.total_height * (sheet.width - 1) * (sheet.visible == "visible")
        for sheet in sheets
    }
    first, second = sorted(sizes, key=sizes.__getitem__, reverse=True)[:2]
    if sizes[second] > sizes[first] // 10:
        raise InputError(f"{name} has several tables; pass --sheet with one of {listed}.")
    return first


def _times_of_day(cells: pl.Series) -> pl.Series:
    """A workbook holds a bare time of day as a moment on its day zero."""
    if cells.dtype == pl.Datetime and (cells.dt.year() < 1900).all():
        return cells.dt.time()
    return cells.str.replace(_DAY_ZERO, "") if cells.dtype == pl.String else cells
