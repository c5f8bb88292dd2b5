"""Polars, pandas and Arrow frames, as cells of the few types that the parsers take."""

from typing import Any

import polars as pl

from fraudsieve.schema.errors import InputError
from fraudsieve.tables.cells import column_of
from fraudsieve.tables.layout import Page
from fraudsieve.tables.limits import check_shape
from fraudsieve.tables.names import ROW, headings

NAME = "The table"


def frame_page(source: Any) -> Page:
    if isinstance(source, pl.LazyFrame):
        frame = source.collect()
    elif isinstance(source, pl.DataFrame):
        frame = source
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        frame = _from_pandas(source)
    elif hasattr(source, "__arrow_c_stream__"):
        frame = pl.DataFrame(source)
    else:
        raise InputError(
            f"A table is a path or a Polars, pandas or Arrow frame, not {type(source).__name__}."
        )
    check_shape(NAME, frame.width)
    return Page(NAME, flat(frame).with_row_index(ROW, 1), loose=False)


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """A struct becomes a column for each field, NaN becomes null, and rarer types become text."""
    while structs := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(structs, separator=".")
    names = headings(frame.columns)
    return pl.DataFrame(
        _simple(cells).alias(name) for name, cells in zip(names, frame, strict=True)
    )


def _simple(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    if dtype.is_float():
        return cells.fill_nan(None) if cells.is_nan().any() else cells
    if dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if dtype == pl.Binary:
        return cells.bin.encode("hex")
    if dtype.is_nested() or dtype == pl.Object:
        return column_of(cells.name, cells.to_list())
    return cells.cast(pl.String) if dtype in (pl.Categorical, pl.Enum, pl.Null) else cells


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, which needs no PyArrow and lets a column hold mixed objects."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for name, (_, cells) in zip(headings(frame.columns), frame.items(), strict=True):
        if getattr(cells.dtype, "tz", None) is not None:
            naive = cells.dt.tz_convert(None).to_numpy().astype("datetime64[us]")
            columns.append(pl.Series(name, naive).dt.replace_time_zone("UTC"))
        elif getattr(cells.dtype, "storage", None) == "pyarrow":
            columns.append(pl.Series(name, cells))
        elif hasattr(cells.dtype, "char") and cells.dtype.kind in "biufMm":
            values = cells.to_numpy()
            if values.dtype.kind in "Mm":
                values = values.astype(f"{values.dtype.kind}8[us]")
            columns.append(pl.Series(name, values))
        else:
            objects = cells.astype(object)
            columns.append(column_of(name, objects.where(cells.notna(), None).tolist()))
    return pl.DataFrame(columns)
