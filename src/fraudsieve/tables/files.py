"""Opening a file by what it holds, whatever it is called: packed or not, in any encoding."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any

import polars as pl

from fraudsieve.schema.errors import InputError
from fraudsieve.tables.delimited import HEAD_BYTES, check_lines, read_delimited
from fraudsieve.tables.frames import flat
from fraudsieve.tables.json_lines import is_json, read_json
from fraudsieve.tables.layout import Page
from fraudsieve.tables.limits import ALWAYS_UNPACKED, check_shape, check_sheet, check_size
from fraudsieve.tables.names import ROW, vocabulary

_TABLES = vocabulary(
    ".csv .tsv .parquet .pq .jsonl .ndjson .xlsx .xlsm .xls .ods .gz .bz2 .xz .zip"
)
_PERHAPS_TABLES = vocabulary(".txt .json .dat")
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_WIDE = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "utf-32",
    rb"\xff\xfe|\xfe\xff": "utf-16",
    rb".\0": "utf-16-le",
    rb"\0.": "utf-16-be",
}
_CODE_PAGES = {"Shift_JIS": "cp932", "GBK": "gb18030", "EUC-KR": "cp949", "windows-874": "cp874"}
"""Python's names for what browsers, and so the detector, mean by these."""
_GUESSED_LINES = 5_000
_LONE_SIGN = re.compile(rb"(?<![\x80-\xffA-Za-z])[\xa3\xa5](?![\x80-\xffA-Za-z])")
_CORNER = re.compile(rb'<dimension ref="[A-Z0-9]+:([A-Z]{1,3})([0-9]{1,9})"')
_DAMAGED = (
    EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, gzip.BadGzipFile,
    pl.exceptions.PolarsError, pl.exceptions.PanicException,
)  # fmt: skip


def pages(path: Path, sheet: str | None, verbatim: bool) -> Iterator[Page]:
    """The tables in a file, or in the files of a folder by the order of their names."""
    for each in files_in(path):
        with reading(each) as file:
            yield from _opened(str(each), file, sheet, verbatim)


def files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = [str(file.relative_to(path)) for file in path.rglob("*") if file.is_file()]
    return [path / name for name in _tables(str(path), inside)]


def unpacker(magic: bytes) -> Callable[[IO[bytes]], Any] | None:
    return next((how for start, how in _UNPACKERS.items() if magic.startswith(start)), None)


@contextmanager
def reading(path: Path) -> Iterator[IO[bytes]]:
    """A file that can seek. Whatever goes wrong while it is open is put down to it."""
    try:
        with path.open("rb") as file:
            yield file if file.seekable() else io.BytesIO(file.read())
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path.") from None
    except _DAMAGED as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged ({cause}); export it again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def _tables(place: str, names: list[str]) -> list[str]:
    visible = [
        name
        for name in sorted(names)
        if not any(part.startswith((".", "_", "~$")) for part in PurePath(name).parts)
    ]
    for suffixes in (_TABLES, _PERHAPS_TABLES):
        if found := [name for name in visible if PurePath(name).suffix.lower() in suffixes]:
            return found
    raise InputError(f"{place} holds no CSV, Parquet, Excel or JSON Lines file; check the path.")


def _opened(name: str, file: IO[bytes], sheet: str | None, verbatim: bool) -> Iterator[Page]:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    magic = file.read(8)
    file.seek(0)
    unpack = unpacker(magic)
    if magic.startswith(b"PAR1"):
        yield _parquet(name, file)
    elif magic.startswith(b"PK\x03\x04"):
        yield from _archive(name, file, size, sheet, verbatim)
    elif unpack:
        with unpack(file) as unpacked:
            data = _unpacked(name, unpacked, size)
        check_lines(name, io.BytesIO(data))
        yield _page(name, data, sheet, verbatim)
    else:
        check_size(name, size, size)
        check_lines(name, file)
        yield _page(name, file.read(size), sheet, verbatim)


def _archive(
    name: str, file: IO[bytes], size: int, sheet: str | None, verbatim: bool
) -> Iterator[Page]:
    with zipfile.ZipFile(file) as archive:
        check_size(name, size, sum(member.file_size for member in archive.infolist()))
        if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            _check_sheets(name, archive)
            file.seek(0)
            yield _workbook(name, file.read(), sheet)
            return
        for member in _tables(name, archive.namelist()):
            try:
                data = archive.read(member)
            except (RuntimeError, NotImplementedError):
                raise InputError(f"{name} is locked or oddly packed; unpack it first.") from None
            if member.lower().endswith(".zip"):
                raise InputError(f"{name} holds another archive; unpack it first.")
            yield from _opened(f"{name}/{member}", io.BytesIO(data), sheet, verbatim)


def _check_sheets(name: str, archive: zipfile.ZipFile) -> None:
    """A sheet is held as one block, so a stray cell in its far corner would fill the memory."""
    for member in archive.namelist():
        if member.startswith("xl/worksheets/"):
            with archive.open(member) as sheet:
                corner = _CORNER.search(sheet.read(4096))
            if corner:
                width = sum((code - 64) * 26**place for place, code in enumerate(corner[1][::-1]))
                check_sheet(name, width * int(corner[2]))


def _unpacked(name: str, stream: IO[bytes], packed: int) -> bytes:
    """A large stream is measured before it is held, so that a refusal needs little memory."""
    chunks, size = [], 0
    while chunk := stream.read(8 * HEAD_BYTES):
        size += len(chunk)
        check_size(name, packed, size)
        if size <= ALWAYS_UNPACKED // 2:
            chunks.append(chunk)
    if size <= ALWAYS_UNPACKED // 2:
        return b"".join(chunks)
    stream.seek(0)
    return stream.read(size)


def _parquet(name: str, file: IO[bytes]) -> Page:
    scan = pl.scan_parquet(file)
    check_shape(name, len(scan.collect_schema()), scan.select(pl.len()).collect().item())
    return Page(name, flat(scan.collect()).with_row_index(ROW, 1), loose=False)


def _workbook(name: str, data: bytes, sheet: str | None) -> Page:
    from fraudsieve.tables.workbook import read_workbook

    return read_workbook(name, data, sheet)


def _page(name: str, data: bytes, sheet: str | None, verbatim: bool) -> Page:
    if data.startswith(b"PAR1"):
        return _parquet(name, io.BytesIO(data))
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return _workbook(name, data, sheet)
    data = _utf8(name, data)
    if is_json(data):
        return read_json(name, data)
    return read_delimited(name, data, verbatim)


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32, by a byte-order mark or by the zero bytes of a first Latin letter."""
    return next((name for start, name in _WIDE.items() if re.match(start, data, re.DOTALL)), None)


def _code_page(data: bytes) -> str:
    """The detector is made for prose, and would take a lone £ or ¥ for a letter."""
    from chardetng_py import detect  # type: ignore[import-untyped]

    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), _GUESSED_LINES)
    guess: str = detect(_LONE_SIGN.sub(b"", b"".join(lines)))
    return _CODE_PAGES.get(guess, guess)


def _utf8(name: str, data: bytes) -> bytes:
    encoding = wide_encoding(data)
    # Only what is not UTF-8 is guessed at: a guess can mistake even valid UTF-8 with a few symbols.
    with suppress(UnicodeDecodeError):
        if not encoding and (data.isascii() or data.decode()):
            return data.removeprefix(BOM_UTF8)
    with suppress(UnicodeDecodeError):
        text = data.decode(encoding or _code_page(data))
        if "\0" not in text[:HEAD_BYTES]:
            return text.encode()
    raise InputError(f"{name} is not a table in a known encoding; save it as UTF-8 CSV.")
