"""A table parsed on the executors, and kept there as blocks of rows.

The blocks are the pieces as they were parsed. Only if some id repeats are the rows dealt anew, by
id, so that every use of an id is in one block where it can be settled.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from fraudsieve.model.timeline import OPENING, ROW, after_stored, by_time
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ID, TIME
from fraudsieve.schema.spec import Spec
from fraudsieve.spark.parcels import (
    Parcel,
    by_bucket,
    by_task,
    deal,
    hashed,
    in_order,
    kept,
    made,
    note,
    parcel,
)
from fraudsieve.spark.sources import Layout, Source
from fraudsieve.tables.names import FAULT
from fraudsieve.tables.pieces import COUNTED, REPEATS, Breakage, Summary, parse_piece, with_repeats
from fraudsieve.tables.survey import Survey, survey

TASK_ROWS = 250_000
_PIECE, _PLACED, _SAMPLE = -2, -3, -4
"""The buckets of a piece as parsed, of rows that have their ROW, and of a piece's sample. The
hashes of a piece's ids are in the buckets from 0 up."""
_ID_BUCKETS = 256
_IDS_FOR_A_ROW = 16
"""A task holds this many hashes of ids in far less than the room of one row."""
_SAMPLED = 1024
"""About how many rows of the sample stand for a task's rows."""


class _Parsed(msgspec.Struct):
    summary: Summary
    earliest: list[int] = []
    counted: int = 0


class _Settled(msgspec.Struct):
    clashes: list[Breakage]
    earliest: list[int]
    counted: int


@dataclass(frozen=True)
class Blocks:
    """`sample` has parcels with about one row in `thinning`, to tell which entities are busy.

    `earliest` has each block's first few times, by its part. `counted` rows are neither broken nor
    copies.
    """

    parcels: DataFrame
    sample: DataFrame
    task_rows: int
    survey: Survey
    pieces: dict[int, int]
    causes: dict[str, int]
    earliest: dict[int, list[int]]
    counted: int

    @property
    def tasks(self) -> int:
        return -(-self.survey.rows // self.task_rows)

    @property
    def thinning(self) -> int:
        return _thinning(self.task_rows)

    def each(self, job: Callable[[pl.DataFrame], Iterable[Parcel]]) -> DataFrame:
        """The parcels that a job makes of all rows, given about a task's rows at a time."""
        found, pieces, task_rows = self.survey, self.pieces, self.task_rows

        def run(blocks: Iterable[Parcel]) -> Iterator[Parcel]:
            waiting = []
            for block in blocks:
                rows = block.frame()
                waiting.append(
                    found.placed(rows, pieces[block.part]) if block.bucket == _PIECE else rows
                )
                if sum(map(len, waiting)) >= task_rows:
                    yield from job(pl.concat(waiting, rechunk=True))
                    waiting = []
            if waiting:
                yield from job(pl.concat(waiting, rechunk=True))

        return by_task(self.parcels, run)


def counted(rows: pl.DataFrame) -> pl.DataFrame:
    """The records that count, by time. Those with equal times keep their order."""
    return by_time(rows.filter(COUNTED).drop(FAULT, REPEATS))


def read_blocks(source: Source, spec: Spec, task_rows: int) -> Blocks:
    if task_rows < 1:
        raise InputError("task_rows must be at least 1.")
    used, rounds = source.used_by(spec), []

    def parse_all(settled: Spec) -> list[Summary]:
        job = partial(_parse, settled, used.layout, _thinning(task_rows), _versions())
        rounds.append(kept(made(used.frame, job), _Parsed))
        return [parsed.summary for parsed in rounds[-1][1].values()]

    found = survey(source.name, spec, parse_all)
    (parcels, notes), bucket = rounds[-1], sql.col("bucket")
    blocks = Blocks(
        parcels.filter(bucket == _PIECE),
        parcels.filter(bucket == _SAMPLE),
        task_rows,
        found,
        {part: number for number, part in enumerate(notes)},
        found.causes(),
        {part: parsed.earliest for part, parsed in notes.items()},
        sum(parsed.counted for parsed in notes.values()),
    )
    if _has_ids(spec):
        tasks = min(-(-blocks.tasks // _IDS_FOR_A_ROW), _ID_BUCKETS)
        if kept(by_bucket(parcels.filter(bucket >= 0), tasks, _find_repeated), bool)[1]:
            return _with_repeats_settled(blocks, spec)
    return blocks


def with_stored(blocks: Blocks, stored: pl.DataFrame, spec: Spec) -> Blocks:
    """With more blocks for the model's records that precede the table, whose ROW is below 0."""
    opening = sorted(time for times in blocks.earliest.values() for time in times)[:OPENING]
    if not opening or not (stored[TIME] <= opening[-1]).any():
        return blocks
    is_early, task_rows = pl.col(TIME) <= opening[-1], blocks.task_rows
    packed = parcel(0, 0, stored.filter(is_early))

    def preceding(parts: list[Parcel]) -> Iterator[Parcel]:
        rows = in_order(parts)
        records = after_stored(packed.frame(), counted(rows), spec).filter(pl.col(ROW).is_null())
        records = records.with_columns(pl.int_range(-len(records), 0).alias(ROW))
        for part in pl.concat([rows.clear(), records], how="diagonal").iter_slices(task_rows):
            yield parcel(_PLACED, 0, part)

    parts = [part for part, times in blocks.earliest.items() if times and times[0] <= opening[-1]]
    early = replace(blocks, parcels=blocks.parcels.filter(sql.col("part").isin(parts)))
    firsts = early.each(lambda rows: [parcel(0, 0, rows.filter(is_early))])
    before, _ = kept(by_bucket(firsts, 1, preceding), object)
    return replace(blocks, parcels=blocks.parcels.union(before))


def _versions() -> str:
    """Executors that hashed or parsed otherwise would split an entity's history without a sign."""
    return f"fraudsieve {version('fraudsieve')} and Polars {pl.__version__}"


def _thinning(task_rows: int) -> int:
    return max(task_rows // _SAMPLED, 1)


def _has_ids(spec: Spec) -> bool:
    return bool(spec.id) and not spec.id_is_row_number


def _tally(times: pl.Series) -> tuple[list[int], int]:
    return sorted(times.drop_nulls().bottom_k(OPENING)), len(times)


def _parse(
    spec: Spec, layout: Layout, thinning: int, drivers: str, batches: Iterable[pa.RecordBatch]
) -> Iterator[Parcel]:
    try:
        if _versions() != drivers:
            raise InputError(f"An executor has {_versions()}; install {drivers}, as on the driver.")
        for position, raw in layout.pieces(batches):
            rows, summary = parse_piece(raw, spec)
            if summary.doubt:
                yield note(position, _Parsed(summary))
                continue
            good = rows[FAULT].is_null()
            yield note(position, _Parsed(summary, *_tally(rows[TIME].filter(good))))
            yield parcel(_PIECE, position, rows)
            places = pl.int_range(position, position + len(rows), eager=True).alias(ROW)
            drawn = good & pl.Series(hashed(places) % thinning == 0)
            sample = rows.with_columns(places, pl.lit(None, pl.Int64).alias(REPEATS)).filter(drawn)
            yield parcel(_SAMPLE, position, sample)
            if _has_ids(spec):
                yield from _hashes(rows[ID])
    except InputError as error:
        yield note(-1, _Parsed(Summary("", 0, str(error))))


def _hashes(ids: pl.Series) -> Iterator[Parcel]:
    hashes = np.sort(hashed(ids.drop_nulls()))
    edges = np.searchsorted(hashes, np.arange(1, _ID_BUCKETS) * (2**63 // _ID_BUCKETS))
    for bucket, share in enumerate(np.split(hashes, edges)):
        if len(share):
            yield Parcel(bucket, 0, share.tobytes())


def _find_repeated(parts: list[Parcel]) -> Iterator[Parcel]:
    hashes = np.sort(np.frombuffer(b"".join(part.data for part in parts), np.int64))
    if (hashes[1:] == hashes[:-1]).any():
        yield note(parts[0].bucket, True)


def _with_repeats_settled(blocks: Blocks, spec: Spec) -> Blocks:
    tasks = blocks.tasks

    def by_id(rows: pl.DataFrame) -> Iterator[Parcel]:
        keys = np.where(rows[ID].is_null().to_numpy(), hashed(rows[ROW]), hashed(rows[ID]))
        return deal(rows, keys % tasks)

    def settle(parts: list[Parcel]) -> Iterator[Parcel]:
        rows, clashes = with_repeats(in_order(parts), spec)
        times = rows.select(pl.col(TIME).filter(COUNTED)).to_series()
        yield parcel(_PLACED, parts[0].bucket, rows)
        yield note(parts[0].bucket, _Settled(clashes, *_tally(times)))

    parcels, notes = kept(by_bucket(blocks.each(by_id), tasks, settle), _Settled)
    return replace(
        blocks,
        parcels=parcels,
        causes=blocks.survey.causes(clash for each in notes.values() for clash in each.clashes),
        earliest={part: settled.earliest for part, settled in notes.items()},
        counted=sum(settled.counted for settled in notes.values()),
    )
