"""Opening Parquet files with Spark, whichever program wrote them."""

import io
from typing import Any

import polars as pl
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from fraudsieve.schema.errors import InputError

_NANOS_AS_LONG = "spark.sql.legacy.parquet.nanosAsLong"
_TAIL = 8
"""A file ends with its footer, the footer's length in four bytes, and the four of `PAR1`."""


def read_parquet(session: SparkSession, path: str) -> tuple[DataFrame, dict[str, pl.DataType]]:
    """The files as Spark reads them, and each column's type in the first file that has it."""
    before = session.conf.get(_NANOS_AS_LONG)
    # Only finding the schema needs this setting, so the session gets its own back at once.
    session.conf.set(_NANOS_AS_LONG, "true")
    try:
        frame = session.read.parquet(path, mergeSchema=True, recursiveFileLookup=True)
    except (PySparkException, Py4JJavaError) as error:
        raise InputError(f"Spark cannot read {path}: {_reason(error)}") from None
    finally:
        session.conf.set(_NANOS_AS_LONG, str(before))
    types: dict[str, pl.DataType] = {}
    for uri in frame.inputFiles():
        types = dict(pl.read_parquet_schema(io.BytesIO(_footer(session, uri)))) | types
        if types.keys() >= set(frame.columns):
            break
    return frame, types


def _reason(error: PySparkException | Py4JJavaError) -> str:
    if isinstance(error, PySparkException):
        return error.getMessage().splitlines()[0]
    said: str = error.java_exception.getMessage()
    if "CANNOT_MERGE_SCHEMAS" in said:
        return "its files give a column different types; read them apart, and pass their union."
    return said.splitlines()[0]


def _footer(session: SparkSession, uri: str) -> bytes:
    """Read through Hadoop, which reaches every store that Spark does, with the same rights."""
    java: Any = session._jvm
    path = java.org.apache.hadoop.fs.Path(java.java.net.URI(uri))
    store = path.getFileSystem(session._jsparkSession.sessionState().newHadoopConf())
    size, file = store.getFileStatus(path).getLen(), store.open(path)
    try:
        file.seek(size - _TAIL)
        length = int.from_bytes(file.readNBytes(4), "little")
        file.seek(size - _TAIL - length)
        return b"PAR1" + bytes(file.readNBytes(length + _TAIL))
    finally:
        file.close()
