"""A table parsed on the executors, and dealt into blocks by id.

Every use of an id is then in one block, where repeats can be settled, and each block is a fair
sample of the table, from which the driver can learn which entities are busy.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame

from fraudsieve.model.timeline import OPENING, ROW, after_stored, by_time
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ID, TIME
from fraudsieve.schema.spec import Spec
from fraudsieve.spark.parcels import (
    NOTE,
    Parcel,
    by_bucket,
    deal,
    each,
    hashed,
    joined,
    kept,
    made,
    parcel,
)
from fraudsieve.spark.sources import Source, pieces
from fraudsieve.tables.names import FAULT
from fraudsieve.tables.pieces import COUNTED, REPEATS, Breakage, Summary, parse_piece, with_repeats
from fraudsieve.tables.survey import Survey, survey

TASK_ROWS = 250_000
BLOCK = -1
"""The part of the parcel that holds a block."""


class _Tally(msgspec.Struct):
    earliest: list[int]
    counted: int
    clashes: list[Breakage]


@dataclass(frozen=True)
class Blocks:
    """`parcels` has one for each block with rows, which are in order of ROW.

    `earliest` are the first few times, and `counted` rows are neither broken nor copies.
    """

    parcels: DataFrame
    count: int
    task_rows: int
    survey: Survey
    causes: dict[str, int]
    earliest: list[int]
    counted: int


def counted(rows: pl.DataFrame) -> pl.DataFrame:
    """A block's records that count, by time and then by position."""
    return by_time(rows.filter(COUNTED).drop(FAULT, REPEATS))


def read_blocks(source: Source, spec: Spec, task_rows: int) -> Blocks:
    if task_rows < 1:
        raise InputError("task_rows must be at least 1.")
    rounds = []

    def parse_all(settled: Spec) -> list[Summary]:
        job = partial(_parse, settled, source.files, _versions())
        rounds.append(kept(made(source.used_by(spec), job)))
        return [msgspec.msgpack.decode(note.data, type=Summary) for note in rounds[-1][1]]

    found = survey(source.name, spec, parse_all)
    parsed, notes = rounds[-1]
    numbers = {note.part: number for number, note in enumerate(notes)}
    count = -(-found.rows // task_rows)
    dealt = each(parsed, partial(_deal_by_id, spec, found, numbers, count))
    parcels, notes = kept(by_bucket(dealt, count, partial(_settle, spec)))
    tallies = [msgspec.msgpack.decode(note.data, type=_Tally) for note in notes]
    return Blocks(
        parcels,
        count,
        task_rows,
        found,
        found.causes(clash for tally in tallies for clash in tally.clashes),
        sorted(time for tally in tallies for time in tally.earliest)[:OPENING],
        sum(tally.counted for tally in tallies),
    )


def with_stored(blocks: Blocks, stored: pl.DataFrame, spec: Spec) -> DataFrame:
    """The blocks, and after them the model's records that precede the table, with ROW below 0."""
    if not blocks.earliest or not (stored[TIME] <= blocks.earliest[-1]).any():
        return blocks.parcels
    opening_ends, task_rows = blocks.earliest[-1], blocks.task_rows
    packed = parcel(0, 0, stored.filter(pl.col(TIME) <= opening_ends))

    def opening(block: Parcel) -> Iterator[Parcel]:
        yield parcel(0, 0, block.frame().filter(pl.col(TIME) <= opening_ends))

    def preceding(parts: list[Parcel]) -> Iterator[Parcel]:
        rows = joined(parts).sort(ROW)
        records = after_stored(packed.frame(), counted(rows), spec).filter(pl.col(ROW).is_null())
        records = records.with_columns(pl.int_range(-len(records), 0).alias(ROW))
        for part in pl.concat([rows.clear(), records], how="diagonal").iter_slices(task_rows):
            yield parcel(0, 0, part)

    return blocks.parcels.union(by_bucket(each(blocks.parcels, opening), 1, preceding))


def _versions() -> str:
    """Executors that hashed or parsed otherwise would split an entity's history without a sign."""
    return f"fraudsieve {version('fraudsieve')} and Polars {pl.__version__}"


def _parse(
    spec: Spec, files: list[str], drivers: str, batches: Iterable[pa.RecordBatch]
) -> Iterator[Parcel]:
    try:
        if _versions() != drivers:
            raise InputError(f"An executor has {_versions()}; install {drivers}, as on the driver.")
        for position, raw in pieces(batches, files):
            rows, summary = parse_piece(raw, spec)
            yield parcel(0, position, rows)
            yield Parcel(NOTE, position, msgspec.msgpack.encode(summary))
    except InputError as error:
        yield Parcel(NOTE, -1, msgspec.msgpack.encode(Summary("", 0, str(error))))


def _deal_by_id(
    spec: Spec, found: Survey, numbers: dict[int, int], count: int, piece: Parcel
) -> Iterator[Parcel]:
    rows = found.placed(piece.frame(), numbers[piece.part])
    keys = hashed(rows[ROW])
    if not spec.id_is_row_number:
        keys = np.where(rows[ID].is_null().to_numpy(), keys, hashed(rows[ID]))
    return deal(rows, keys % count, piece.part)


def _settle(spec: Spec, parts: list[Parcel]) -> Iterator[Parcel]:
    rows, clashes = with_repeats(joined(sorted(parts, key=lambda part: part.part)), spec)
    times = rows.select(pl.col(TIME).filter(COUNTED)).to_series()
    tally = _Tally(times.drop_nulls().bottom_k(OPENING).to_list(), len(times), clashes)
    yield parcel(parts[0].bucket, BLOCK, rows)
    yield Parcel(NOTE, parts[0].bucket, msgspec.msgpack.encode(tally))
