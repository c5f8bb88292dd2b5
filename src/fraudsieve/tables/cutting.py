"""Cutting files into pieces, holding only one piece of a Parquet or UTF-8 CSV file at a time."""

import codecs
import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import polars as pl

from fraudsieve.tables.delimited import HEAD_BYTES, delimited_pieces
from fraudsieve.tables.files import files_in, pages, reading, unpacker, wide_encoding
from fraudsieve.tables.frames import flat
from fraudsieve.tables.json_lines import is_json
from fraudsieve.tables.layout import Page
from fraudsieve.tables.limits import PIECE_ROWS, check_packing, check_shape
from fraudsieve.tables.names import ROW
from fraudsieve.tables.sources import Raw, gathered

_PARQUET = b"PAR1"
_CELL_BYTES = 8
"""About what a cell takes as text, which puts Parquet and CSV on one scale."""
_USUAL_PACKING = 5
_WIDE, _LONG = 64, 256
"""Pieces have fewer rows if a table has more columns than this, or its lines more bytes."""


def size_as_text(paths: Iterable[Path]) -> int:
    """Roughly, in bytes. It is 0 if any is a pipe, which cannot be read a second time."""
    files = [file for path in paths for file in files_in(path)]
    return sum(map(_size, files)) if all(file.is_file() for file in files) else 0


def _size(path: Path) -> int:
    with reading(path) as file:
        magic = file.read(8)
        if magic.startswith(_PARQUET):
            scan = pl.scan_parquet(file)
            rows: int = scan.select(pl.len()).collect().item()
            return rows * len(scan.collect_schema()) * _CELL_BYTES
        return file.seek(0, io.SEEK_END) * (_USUAL_PACKING if unpacker(magic) else 1)


def cut(paths: Iterable[Path], sheet: str | None, rows: int = PIECE_ROWS) -> Iterator[Raw]:
    """The cells of files and folders in their order, at most `rows` at a time."""
    for path in paths:
        for file in files_in(path):
            for page in _short_pages(file, sheet, rows):
                yield from slices(page, rows)


def slices(page: Page, rows: int = PIECE_ROWS) -> Iterator[Raw]:
    raw = gathered([page])
    for start in range(0, len(raw.cells), rows):
        part = slice(start, start + rows)
        yield replace(raw, cells=raw.cells[part], places=raw.places[part], whole=False)


def rows_at_once(columns: int, rows: int = PIECE_ROWS) -> int:
    return max(rows * _WIDE // max(columns, _WIDE), 1)


def _short_pages(path: Path, sheet: str | None, rows: int) -> Iterator[Page]:
    name = str(path)
    with reading(path) as file:
        magic, size = file.read(8), file.seek(0, io.SEEK_END)
        file.seek(0)
        if magic.startswith(_PARQUET):
            yield from _parquet_pieces(name, file, rows)
            return
        unpack = unpacker(magic)
        with unpack(file) if unpack else file as text:
            if _is_delimited(name, text, size):
                text.seek(0)
                head = text.read(HEAD_BYTES)
                line = min(len(head) // head.count(b"\n"), _LONG)
                text.seek(0)
                yield from delimited_pieces(name, text, rows * line)
                return
    yield from pages(path, sheet, verbatim=False)


def _parquet_pieces(name: str, file: IO[bytes], rows: int) -> Iterator[Page]:
    scan = pl.scan_parquet(file)
    columns = len(scan.collect_schema())
    check_shape(name, columns)
    rows = rows_at_once(columns, rows)
    for start in range(0, scan.select(pl.len()).collect().item(), rows):
        cells = flat(scan.slice(start, rows).collect())
        yield Page(name, cells.with_row_index(ROW, start + 1), loose=False)


def _is_delimited(name: str, text: IO[bytes], packed: int) -> bool:
    """Whether all of it is lines of UTF-8 and not JSON. Any other encoding is guessed from all."""
    block = text.read(HEAD_BYTES)
    lines = block.count(b"\n")
    if not lines or block.count(b"\r") > lines + 1 or is_json(block.removeprefix(codecs.BOM_UTF8)):
        return False
    if wide_encoding(block):
        return False
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        while block:
            decoder.decode(block)
            check_packing(name, packed, text.tell())
            block = text.read(HEAD_BYTES)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True
