"""A DataFrame or a Parquet folder as pieces of cells, each with its place in the table."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Spec
from fraudsieve.tables.cutting import rows_at_once, slices
from fraudsieve.tables.frames import NAME, frame_page
from fraudsieve.tables.names import ROW, matches
from fraudsieve.tables.sources import Raw

Table = DataFrame | str | os.PathLike[str]

POSITION = "@position"
_ROW_BITS = 33
"""A position is a partition's or a file's number, and below it a row's, as Spark's own ids are."""


@dataclass(frozen=True)
class Source:
    """`frame` has POSITION beside the table's columns. `files` is empty for a DataFrame."""

    name: str
    frame: DataFrame
    files: list[str]

    def used_by(self, spec: Spec) -> DataFrame:
        found = matches(spec.columns, self.frame.columns).items()
        return self.frame.drop(
            *(as_is for name, as_is in found if spec.columns[name].kind == "unused")
        )


def open_source(table: Table) -> Source:
    """A DataFrame's order is that of its partitions, and a folder's that of its files' names."""
    if isinstance(table, DataFrame):
        return Source(NAME, table.withColumn(POSITION, sql.monotonically_increasing_id()), [])
    if not isinstance(table, str | os.PathLike):
        raise InputError(
            f"A table on Spark is a Spark DataFrame or a path, not {type(table).__name__}."
        )
    path, session = os.fspath(table), SparkSession.getActiveSession()
    if session is None:
        raise InputError(f"Start a SparkSession to read {path} with.")
    try:
        frame = session.read.parquet(path, mergeSchema=True, recursiveFileLookup=True)
    except AnalysisException as error:
        raise InputError(
            f"Spark cannot read {path}: {error.getMessage().splitlines()[0]}"
        ) from None
    file, row = sql.col("_metadata.file_path").alias("@file"), sql.col("_metadata.row_index")
    rows = frame.select("*", row.alias(POSITION), file)
    if len(frame.inputFiles()) == 1:
        return Source(path, rows.drop("@file"), [path])
    files = sorted((found[0] for found in rows.select("@file").distinct().collect()), key=unquote)
    starts = session.createDataFrame(
        [(name, number << _ROW_BITS) for number, name in enumerate(files)],
        "`@file` string, `@start` long",
    )
    rows = rows.join(sql.broadcast(starts), "@file")
    rows = rows.withColumn(POSITION, sql.col(POSITION) + sql.col("@start"))
    return Source(path, rows.drop("@file", "@start"), list(map(unquote, files)))


def pieces(batches: Iterable[pa.RecordBatch], files: list[str]) -> Iterator[tuple[int, Raw]]:
    """Runs of neighbouring rows from one partition, each with its first position."""
    for cells in _runs(batches):
        position = cells[POSITION][0]
        number, row = divmod(position, 1 << _ROW_BITS)
        page = frame_page(cells.drop(POSITION))
        name = files[number] if files else f"{NAME}'s partition {number}"
        numbered = page.cells.with_columns(pl.col(ROW).cast(pl.Int64) + row)
        for raw in slices(replace(page, name=name, cells=numbered)):
            yield position, raw
            position += len(raw.cells)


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
