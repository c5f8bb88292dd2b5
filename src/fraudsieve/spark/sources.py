"""A DataFrame or a Parquet folder as pieces of cells, each with its place in the table."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Spec
from fraudsieve.spark.parquet import read_parquet
from fraudsieve.tables.cutting import rows_at_once, slices
from fraudsieve.tables.frames import NAME, frame_page
from fraudsieve.tables.names import ROW, headings, matches
from fraudsieve.tables.sources import Raw

Table = DataFrame | str | os.PathLike[str]

POSITION = "@position"
_ROW_BITS = 33
"""A position is a partition's or a file's number, and below it a row's, as Spark's own ids are."""


@dataclass(frozen=True)
class Layout:
    """What an executor must know to read a source's frame. `files` is empty for a DataFrame.

    `names` has the table's name for each of the frame's columns, which are numbered because Spark
    would take a dot in a name for a path. `types` are those that the files give, by column.
    """

    names: dict[str, str]
    files: list[str] = field(default_factory=list)
    types: dict[str, pl.DataType] = field(default_factory=dict)

    def cells(self, frame: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(
            _as_written(frame[column], self.types.get(column)).alias(name)
            for column, name in self.names.items()
        )

    def pieces(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Raw]]:
        """Runs of neighbouring rows from one partition, each with its first position."""
        for run in _runs(batches):
            position = run[POSITION][0]
            number, row = divmod(position, 1 << _ROW_BITS)
            page = frame_page(self.cells(run))
            name = self.files[number] if self.files else f"{NAME}'s partition {number}"
            numbered = page.cells.with_columns(pl.col(ROW).cast(pl.Int64) + row)
            for raw in slices(replace(page, name=name, cells=numbered)):
                yield position, raw
                position += len(raw.cells)


@dataclass(frozen=True)
class Source:
    """`frame` has POSITION beside the columns of its layout."""

    name: str
    frame: DataFrame
    layout: Layout

    def used_by(self, spec: Spec) -> "Source":
        found = matches(spec.columns, self.layout.names.values()).items()
        unused = {as_is for name, as_is in found if spec.columns[name].kind == "unused"}
        names = {column: name for column, name in self.layout.names.items() if name not in unused}
        frame = self.frame.select(*names, POSITION)
        return Source(self.name, frame, replace(self.layout, names=names))


def open_source(table: Table) -> Source:
    """A DataFrame's order is that of its partitions, and a folder's that of its files' names."""
    if isinstance(table, DataFrame):
        names = _numbered(table)
        frame = table.toDF(*names).withColumn(POSITION, sql.monotonically_increasing_id())
        return Source(NAME, frame, Layout(names))
    if not isinstance(table, str | os.PathLike):
        raise InputError(
            f"A table on Spark is a Spark DataFrame or a path, not {type(table).__name__}."
        )
    path, session = os.fspath(table), SparkSession.getActiveSession()
    if session is None:
        raise InputError(f"Start a SparkSession to read {path} with.")
    frame, written = read_parquet(session, path)
    names, files = _numbered(frame), [path]
    types = {column: written[name] for column, name in zip(names, frame.columns, strict=True)}
    rows = frame.select("*", "_metadata.row_index", "_metadata.file_path")
    rows = rows.toDF(*names, POSITION, "@file")
    if len(frame.inputFiles()) > 1:
        uris = sorted((row[0] for row in rows.select("@file").distinct().collect()), key=unquote)
        starts = session.createDataFrame(
            [(uri, number << _ROW_BITS) for number, uri in enumerate(uris)],
            "`@file` string, `@start` long",
        )
        rows = rows.join(sql.broadcast(starts), "@file")
        rows = rows.withColumn(POSITION, sql.col(POSITION) + sql.col("@start"))
        files = list(map(unquote, uris))
    return Source(path, rows.select(*names, POSITION), Layout(names, files, types))


def _numbered(frame: DataFrame) -> dict[str, str]:
    return {f"@{number}": name for number, name in enumerate(headings(frame.columns))}


def _as_written(cells: pl.Series, written: pl.DataType | None) -> pl.Series:
    """Spark reads durations, and times in nanoseconds, as bare integers."""
    if isinstance(written, pl.Struct):
        types = pl.Schema(written.to_schema())
        fields = (_as_written(inner, types.get(inner.name)) for inner in cells.struct.unnest())
        return pl.DataFrame(fields).to_struct(cells.name)
    if written is not None and written.is_temporal() and cells.dtype == pl.Int64:
        return cells.cast(written)
    return cells


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[pl.DataFrame]:
    run: list[pl.DataFrame] = []
    for batch in batches:
        frame = pl.DataFrame(batch)
        breaks = np.flatnonzero(np.diff(frame[POSITION].to_numpy()) != 1) + 1
        for start, stop in pairwise([0, *breaks.tolist(), len(frame)]) if len(frame) else ():
            follows = run and frame[POSITION][start] == run[-1][POSITION][-1] + 1
            full = sum(map(len, run)) + stop - start > rows_at_once(frame.width)
            if run and (full or not follows):
                yield pl.concat(run, rechunk=True)
                run = []
            run.append(frame[start:stop])
    if run:
        yield pl.concat(run, rechunk=True)
