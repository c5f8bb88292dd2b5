"""Moving frames between executors.

Spark sees only parcels: a bucket's number and the bytes of a whole frame. It so shuffles a few
large values rather than many small ones, and converts rows only on their way in and out.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from fraudsieve.schema.arrays import Ints

NOTE = -1
"""The bucket of a parcel with a few facts for the driver."""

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


def deal(frame: pl.DataFrame, buckets: Ints, part: int = 0) -> Iterator[Parcel]:
    """A parcel for each bucket that has rows, which keep their order."""
    shares = frame.with_columns(pl.Series("@bucket", buckets, dtype=pl.Int32)).partition_by(
        "@bucket", as_dict=True, include_key=False
    )
    return (parcel(bucket, part, rows) for (bucket,), rows in shares.items())


def joined(parcels: Iterable[Parcel]) -> pl.DataFrame:
    return pl.concat(map(Parcel.frame, parcels), rechunk=True)


def made(
    source: DataFrame, job: Callable[[Iterable[pa.RecordBatch]], Iterable[Parcel]]
) -> DataFrame:
    """The parcels that a job makes of each partition."""
    return source.mapInArrow(lambda batches: _batches(job(batches)), from_arrow_schema(_SCHEMA))


def each(parcels: DataFrame, job: Callable[[Parcel], Iterable[Parcel]]) -> DataFrame:
    return made(parcels, lambda batches: (new for old in _parcels(batches) for new in job(old)))


def by_bucket(
    parcels: DataFrame, buckets: int, job: Callable[[list[Parcel]], Iterable[Parcel]]
) -> DataFrame:
    """Run a job on all the parcels of each bucket together. Each bucket is a task."""
    return made(
        parcels.repartitionById(buckets, "bucket"),
        lambda batches: (new for bucket in _buckets(batches) for new in job(bucket)),
    )


def as_rows(
    parcels: DataFrame,
    buckets: int,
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

    return parcels.repartitionById(buckets, "bucket").mapInArrow(rows, from_arrow_schema(schema))


def kept(parcels: DataFrame) -> tuple[DataFrame, list[Parcel]]:
    """Work parcels out once and keep them on the executors' disks. The notes come back by part.

    Spark frees them when no DataFrame that was made from them is left.
    """
    parcels = parcels.localCheckpoint(eager=False, storageLevel=StorageLevel.DISK_ONLY)
    is_note = sql.col("bucket") == NOTE
    return parcels.filter(~is_note), sorted(map(_from_row, parcels.filter(is_note).collect()))


def fetched(parcels: DataFrame) -> Iterator[Parcel]:
    """Bring parcels to the driver a partition at a time, so that no one result is too large."""
    return map(_from_row, kept(parcels)[0].toLocalIterator())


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
