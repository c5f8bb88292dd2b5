"""CSV and its relatives."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from typing import IO

import polars as pl

from fraudsieve.schema.errors import InputError
from fraudsieve.tables.layout import HEAD_ROWS, Page, find_header
from fraudsieve.tables.limits import LONGEST_CELL, check_shape, oversized
from fraudsieve.tables.names import FAULT, ROW, headings

SEPARATORS = ",;\t|"
HEAD_BYTES = 2**20

_BATCH = 50_000
_FLOAT = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]+)?(?:[eE]-[0-9]+)?)?").fullmatch
_PROVES_POINT = re.compile(r"\.(?:[1-9]|[0-9][1-9]|[0-9]{3,}[1-9])$").search
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))


def read_delimited(name: str, data: bytes, verbatim: bool) -> Page:
    """Cells are text, except that columns of plain fractions are floats unless `verbatim`."""
    return _read(name, data, data[:HEAD_BYTES], verbatim)


def delimited_pieces(name: str, file: IO[bytes], size: int) -> Iterator[Page]:
    """The rows of UTF-8 text, about `size` bytes at a time, each read below the file's header."""
    mark = len(BOM_UTF8) * (file.read(len(BOM_UTF8)) == BOM_UTF8)
    file.seek(mark)
    start = file.read(HEAD_BYTES)
    try:
        separator, _, index = _survey(name, start)
    except csv.Error:
        raise oversized(name) from None
    header = start[: _end_of_rows(start, separator, f"{{{index + 1}}}")]
    file.seek(mark + len(header))
    text = iter(partial(file.read, size), b"")
    data, skipped = next(text, b""), 0
    # The last piece gets two blocks, so that a row of totals is never alone in it.
    for block, following in pairwise(chain(text, [b""])):
        end = _end_of_rows(data, separator, "*+") if following else 0
        if end:
            page = _read(name, header + data[:end], start, False, skipped)
            skipped += len(page.cells)
            yield replace(page, ends=False)
        elif len(data) > size + HEAD_BYTES:
            raise oversized(name)
        data = data[end:] + block
    yield _read(name, header + data, start, False, skipped)


def _end_of_rows(data: bytes, separator: str, count: str) -> int:
    """Where some whole rows end. `count` is a regular expression's quantifier."""
    if count == "*+" and b'"' not in data:
        return data.rfind(b"\n") + 1
    mark = re.escape(separator)
    cell = rf'(?: *+"[^"]*+(?:""[^"]*+)*+"|(?! *+"))[^{mark}\n]*+'
    rows = re.match(rf'(?:[^"\n]*+\n|{cell}(?:{mark}{cell})*+\n){count}'.encode(), data)
    return rows.end() if rows else 0


def _read(name: str, data: bytes, start: bytes, verbatim: bool, skipped: int = 0) -> Page:
    """`start` is how the file begins, and `skipped` counts its rows that `data` leaves out."""
    try:
        separator, head, index = _survey(name, start)
        names = headings(head[index])
        floats = [] if verbatim else _float_columns(head[index + 1 :], names)
        cells = _regular(data, separator, head[: index + 1], names, floats)
        if cells is None:
            cells = _irregular(data, separator, index, names)
    except csv.Error:
        raise oversized(name) from None
    cells = cells.with_columns(pl.col(ROW) + skipped)
    if b'"' in data:
        _check_quotes(name, cells, separator, len(names))
    return Page(name, cells, separator)


def check_lines(name: str, file: IO[bytes]) -> None:
    """Refuse a file with a line past a limit, by probing it rather than holding it."""
    file.seek(0)
    line = re.split(rb"[\r\n]", file.read(HEAD_BYTES), maxsplit=1)[0]
    opening = line.lstrip(b"\xef\xbb\xbf ")[:1]
    if opening not in (b"{", b"["):
        check_shape(name, max(line.count(mark.encode()) for mark in SEPARATORS))
    # A whole JSON document may be written on one line.
    if len(line) < HEAD_BYTES or not (opening == b"[" or b"[{" in line[:4096]):
        for start in range(0, file.seek(0, io.SEEK_END), HEAD_BYTES):
            file.seek(start)
            if b"\n" not in file.read(4096):
                rest = file.read(HEAD_BYTES)
                if len(rest) == HEAD_BYTES and b"\n" not in rest and b"\r" not in rest:
                    raise oversized(name)
    file.seek(0)


def _rows(data: bytes, separator: str) -> Iterator[list[str]]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", errors="replace", newline="")
    return csv.reader(text, delimiter=separator, skipinitialspace=True)


def _survey(name: str, data: bytes) -> tuple[str, list[list[str]], int]:
    """The separator that makes the best table of the first rows, those rows, and the header's."""
    heads = {mark: list(islice(_rows(data, mark), HEAD_ROWS)) for mark in SEPARATORS}
    headers = {mark: find_header(rows) for mark, rows in heads.items()}
    separator = max(SEPARATORS, key=lambda mark: headers[mark][1])
    if headers[separator][0]:  # a mark that parts every row alike, the first too, is not in a memo
        even = (m for m, rows in heads.items() if len({len(row) for row in rows if row}) == 1)
        separator = next((mark for mark in even if headers[mark][1]), separator)
    if not any(map(any, heads[separator])):
        raise InputError(f"{name} is empty; export it again.")
    index = headers[separator][0]
    check_shape(name, len(heads[separator][index]))
    return separator, heads[separator], index


def _float_columns(rows: Sequence[Sequence[str]], names: list[str]) -> list[str]:
    columns = zip(*(row for row in rows if len(row) == len(names)), strict=True)
    return [
        name
        for name, cells in zip(names, columns, strict=False)
        if all(map(_FLOAT, cells)) and any(map(_PROVES_POINT, cells))
    ]


def _regular(
    data: bytes, separator: str, head: list[list[str]], names: list[str], floats: list[str]
) -> pl.DataFrame | None:
    """Polars' reading of a file in which every row has every cell; None for any other file."""
    start = data[:HEAD_BYTES]
    if start.count(b"\r") > start.count(b"\r\n") or f'{separator} "'.encode() in start:
        return None
    try:
        cells = pl.read_csv(
            data,
            has_header=False,
            skip_lines=len(head) + sum(cell.count("\n") for row in head for cell in row),
            separator=separator,
            schema={name: pl.Float64 if name in floats else pl.String for name in names},
            truncate_ragged_lines=False,
        )
    except pl.exceptions.PolarsError:
        return _regular(data, separator, head, names, []) if floats else None
    text = pl.col(pl.String)
    sizes = cells.select(text.str.len_bytes().max())
    if any((size[0] or 0) > LONGEST_CELL for size in sizes):
        return None
    if cells[names[-1]].has_nulls():
        # Polars fills a short row with nulls, so count whether any separator is missing.
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
        quoted = cells.select(text.str.count_matches(separator, literal=True).sum())
        above = sum(max(len(row) - 1, 0) + "".join(row).count(separator) for row in head)
        between = data.count(separator.encode()) - above - sum(count[0] for count in quoted)
        if between != filled * (len(names) - 1):
            return None
    return cells.fill_nan(None).with_row_index(ROW, len(head) + 1)


def _irregular(data: bytes, separator: str, header: int, names: list[str]) -> pl.DataFrame:
    """Read row by row, keeping those with too few or too many cells as faults."""
    rows = islice(_rows(data, separator), header + 1, None)
    schema = dict.fromkeys([*names, FAULT], pl.String)
    width = len(names)
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH)):
        for row in batch:
            fault = ""
            if len(row) > width and "".join(row[width:]).strip():
                fault = "the row has more cells than the header"
                row[width - 1] = separator.join(row[width - 1 :])
            elif len(row) < width and "".join(row).strip():
                fault = "the row has fewer cells than the header"
            row[width:] = [""] * (width - len(row)) + [fault]
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    cells = pl.concat(batches).select(pl.all().replace("", None))
    return cells.with_row_index(ROW, header + 2)


def _check_quotes(name: str, cells: pl.DataFrame, separator: str, width: int) -> None:
    """A quote left open swallows the rows after it, which then sit in one cell as its lines."""
    for column in cells.select(pl.col(pl.String)):
        rows = column.str.contains("\n", literal=True).arg_true()
        texts = column.gather(rows).str.strip_chars_end()
        lines = texts.str.count_matches("\n", literal=True)
        marks = texts.str.count_matches(separator, literal=True)
        rows = rows.filter((lines > 0) & (marks >= lines * max(width - 1, 4)))
        if len(rows):
            row = cells[ROW][rows[0]]
            raise InputError(f"{name}, row {row}: a quote is never closed; close or remove it.")
