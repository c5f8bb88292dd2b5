"""Moving frames between executors.

Spark sees only parcels: a bucket's number and the bytes of a whole frame. It so shuffles a few
large values rather than many small ones, and converts rows only on their way in and out.
"""

import gc
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from fraudsieve.model.timeline import ROW
from fraudsieve.schema.arrays import Ints

Facts = TypeVar("Facts")

_NOTE = -1
_SCHEMA = pa.schema({"bucket": pa.int32(), "part": pa.int64(), "data": pa.binary()})
_BATCH_BYTES = 2**20
"""Parcels below this are sent together; a larger one goes alone, which spares a copy."""
_BATCH_ROWS = 16_384


class Parcel(NamedTuple):
    """`part` tells apart the parcels of one bucket."""

    bucket: int
    part: int
    data: bytes | pa.Buffer

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(pa.ipc.open_stream(self.data).read_all())


def parcel(bucket: int, part: int, frame: pl.DataFrame) -> Parcel:
    # The oldest layout of text has just these rows' bytes, and not all the buffers they share.
    table, data = frame.to_arrow(compat_level=pl.CompatLevel.oldest()), pa.BufferOutputStream()
    with pa.ipc.new_stream(data, table.schema) as writer:
        writer.write_table(table)
    return Parcel(bucket, part, data.getvalue())


def note(part: int, facts: object) -> Parcel:
    """A few facts for the driver, which gets them from `kept`."""
    return Parcel(_NOTE, part, msgspec.msgpack.encode(facts))


def deal(frame: pl.DataFrame, buckets: Ints, part: int = 0) -> Iterator[Parcel]:
    """A parcel for each bucket that has rows, which keep their order."""
    shares = frame.with_columns(pl.Series("@bucket", buckets, dtype=pl.Int32)).partition_by(
        "@bucket", as_dict=True, include_key=False
    )
    return (parcel(bucket, part, rows) for (bucket,), rows in shares.items())


def in_order(parcels: Iterable[Parcel]) -> pl.DataFrame:
    """The parcels' rows by ROW. Mostly they need only be put end to end."""
    frames = sorted(map(Parcel.frame, parcels), key=lambda frame: frame[ROW].head(1).to_list())
    rows = pl.concat(frames, rechunk=True)
    return rows if rows[ROW].is_sorted() else rows.sort(ROW)


def made(
    source: DataFrame, job: Callable[[Iterable[pa.RecordBatch]], Iterable[Parcel]]
) -> DataFrame:
    """The parcels that a job makes of each partition."""
    return _mapped(source, lambda batches: _batches(job(batches)), _SCHEMA)


def by_task(parcels: DataFrame, job: Callable[[Iterable[Parcel]], Iterable[Parcel]]) -> DataFrame:
    return made(parcels, lambda batches: job(_parcels(batches)))


def by_bucket(
    parcels: DataFrame, tasks: int, job: Callable[[list[Parcel]], Iterable[Parcel]]
) -> DataFrame:
    """Run a job on all the parcels of each bucket together. Buckets go to the tasks in turn."""
    return made(
        parcels.repartitionById(tasks, "bucket"),
        lambda batches: (new for bucket in _buckets(batches) for new in job(bucket)),
    )


def as_rows(
    parcels: DataFrame,
    tasks: int,
    job: Callable[[list[Parcel]], pl.DataFrame],
    like: pl.DataFrame,
) -> DataFrame:
    """`by_bucket` for a job that gives ordinary rows, with the columns of `like`."""
    schema = pa.schema(
        (field.name, pa.string() if pa.types.is_large_string(field.type) else field.type)
        for field in like.to_arrow().schema
    )

    def rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for bucket in _buckets(batches):
            for frame in job(bucket).iter_slices(_BATCH_ROWS):
                yield from frame.to_arrow().cast(schema).to_batches()

    return _mapped(parcels.repartitionById(tasks, "bucket"), rows, schema)


def kept(parcels: DataFrame, facts: type[Facts]) -> tuple[DataFrame, dict[int, Facts]]:
    """Work parcels out once and keep them on the executors' disks. Notes come back by rising part.

    Spark frees them when no DataFrame that was made from them is left.
    """
    parcels = parcels.localCheckpoint(eager=False, storageLevel=StorageLevel.DISK_ONLY)
    is_note = sql.col("bucket") == _NOTE
    notes = sorted(map(_from_row, parcels.filter(is_note).collect()))
    return parcels.filter(~is_note), {
        found.part: msgspec.msgpack.decode(found.data, type=facts) for found in notes
    }


def fetched(parcels: DataFrame) -> Iterator[Parcel]:
    """Bring parcels to the driver a partition at a time, so that no one result is too large."""
    return map(_from_row, kept(parcels, object)[0].toLocalIterator())


def _mapped(
    source: DataFrame,
    job: Callable[[Iterable[pa.RecordBatch]], Iterable[pa.RecordBatch]],
    schema: pa.Schema,
) -> DataFrame:
    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield from job(batches)
        _freeze(len(sys.modules))

    return source.mapInArrow(task, from_arrow_schema(schema))


@cache
def _freeze(modules: int) -> None:
    """Spark collects garbage after each task, which is quick only if it can skip the imports."""
    gc.collect()
    gc.freeze()


def _from_row(row: Any) -> Parcel:
    return Parcel(row.bucket, row.part, bytes(row.data))


def _parcels(batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
    for batch in batches:
        buckets, parts, data = batch.columns
        yield from map(
            Parcel, buckets.to_pylist(), parts.to_pylist(), (d.as_buffer() for d in data)
        )


def _buckets(batches: Iterable[pa.RecordBatch]) -> Iterable[list[Parcel]]:
    buckets = defaultdict(list)
    for found in _parcels(batches):
        buckets[found.bucket].append(found)
    return buckets.values()


def _batches(parcels: Iterable[Parcel]) -> Iterator[pa.RecordBatch]:
    waiting, size = [], 0
    for found in parcels:
        waiting.append(found)
        size += len(found.data)
        if size >= _BATCH_BYTES:
            yield _batch(waiting)
            waiting, size = [], 0
    if waiting:
        yield _batch(waiting)


def _batch(parcels: list[Parcel]) -> pa.RecordBatch:
    buckets, parts, data = zip(*parcels, strict=True)
    ends = pa.py_buffer(np.cumsum([0, *map(len, data)], dtype=np.int32))
    values = pa.py_buffer(data[0] if len(data) == 1 else b"".join(data))
    column = pa.Array.from_buffers(pa.binary(), len(data), [None, ends, values])
    return pa.record_batch([buckets, parts, column], schema=_SCHEMA)


def hashed(values: pl.Series) -> Ints:
    """Numbers that are never negative, and the same in every process with the same Polars."""
    return np.asarray(values.hash().to_numpy() >> np.uint64(1), np.int64)
