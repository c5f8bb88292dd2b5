"""Writing tables: whole or not at all, and safe to open in a spreadsheet."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from fraudsieve.schema.errors import InputError

_SUFFIXES = (".csv", ".csv.gz", ".parquet")
_FORMULA = r"^(?:\s*[=+@-]|[\t\r])"
_NUMBER = r"^(?:[-+][0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?|-)$"


def check_output(path: str | os.PathLike[str]) -> None:
    """Refuse a destination that `write` could not fill."""
    path = Path(path)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file that ends in .csv or .parquet.")
        if not path.name.lower().endswith(_SUFFIXES):
            raise InputError(f"{path} must end in .csv, .csv.gz or .parquet.")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{path} cannot be written, as {folder} is no writable folder.")


def write(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write CSV or Parquet, as the name says. A failure leaves an existing file as it was."""
    with _drafting(path) as file:
        if _is_parquet(path):
            frame.write_parquet(file)
        else:
            _write_text([frame], file, path)


def write_pieces(frames: Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> None:
    """`write` for a table that comes a piece at a time, and is never held whole."""
    with _drafting(path) as file:
        if not _is_parquet(path):
            _write_text(frames, file, path)
            return
        with scratch_beside(path) as scratch:
            parts = []
            for number, frame in enumerate(frames):
                parts.append(scratch / str(number))
                frame.write_ipc(parts[-1])
            pl.scan_ipc(parts, glob=False).sink_parquet(file)


@contextmanager
def scratch_beside(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A hidden, private folder on an output's disk: the system's own may be held in memory."""
    folder = Path(path).resolve().parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".fraudsieve-") as scratch:
            yield Path(scratch)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} cannot be written: {error}.") from None


def _is_parquet(path: str | os.PathLike[str]) -> bool:
    return Path(path).name.lower().endswith(".parquet")


def _write_text(
    frames: Iterable[pl.DataFrame], file: IO[bytes], path: str | os.PathLike[str]
) -> None:
    for number, frame in enumerate(frames):
        _as_text(frame).write_csv(
            file,
            include_header=number == 0,
            compression="gzip" if Path(path).name.lower().endswith(".gz") else "uncompressed",
            check_extension=False,
        )


@contextmanager
def _drafting(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the path's place once it is whole."""
    check_output(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(mode=target.stat().st_mode & 0o777 if target.exists() else 0o666)
        with draft.open("wb") as file:
            yield file
        draft.replace(target)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} cannot be written: {error}.") from None
    finally:
        draft.unlink(missing_ok=True)


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    names = _quoted(pl.Series(frame.columns, dtype=pl.String))
    texts = (pl.String, pl.Categorical, pl.Enum)
    return pl.DataFrame(
        (_quoted(cells) if cells.dtype in texts else cells).alias(name)
        for name, cells in zip(names, frame, strict=True)
    )


def _quoted(cells: pl.Series) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run. Signed numbers are left alone."""
    text = cells.cast(pl.String)
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return cells
    return ("'" + text).zip_with(risky & ~text.str.contains(_NUMBER), text)
