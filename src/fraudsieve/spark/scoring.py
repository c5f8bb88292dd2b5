"""Features and scores for a table on Spark."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from pyspark.sql import DataFrame

from fraudsieve.features.featurizer import Featurizer
from fraudsieve.model import scoring
from fraudsieve.model.archive import pack, unpack
from fraudsieve.model.model import Model
from fraudsieve.model.timeline import ROW
from fraudsieve.policy.rules import Lists, Rule
from fraudsieve.schema.arrays import Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.spark.blocks import TASK_ROWS, counted, read_blocks, with_stored
from fraudsieve.spark.histories import Histories
from fraudsieve.spark.lanes import lanes_of
from fraudsieve.spark.parcels import Parcel, as_rows, deal, in_order
from fraudsieve.spark.sources import Table, open_source
from fraudsieve.tables.names import FAULT
from fraudsieve.tables.pieces import spread

Chunks = Iterator[tuple[slice, Matrix]]
Finish = Callable[[Model, pl.DataFrame, pl.DataFrame, Chunks], pl.DataFrame]
"""From a home's rows, its counted records and their features, to a row of output for each row."""
_ROWS = -1
"""The part of a parcel that brings rows home, and not their features."""


def score(
    model: Model,
    table: Table,
    *,
    rules: Iterable[Rule] = (),
    lists: Lists | None = None,
    task_rows: int = TASK_ROWS,
) -> DataFrame:
    """What `Model.score` gives, for a Spark DataFrame or a Parquet folder, in no set order.

    The column `@row` counts the table's rows from 0. The table is read and checked at once, and
    scored when the result is used. A task holds about `task_rows` rows.
    """
    rules, lists = list(rules), {name: dict(listed) for name, listed in (lists or {}).items()}

    def finish(
        model: Model, rows: pl.DataFrame, records: pl.DataFrame, chunks: Chunks
    ) -> pl.DataFrame:
        decided = scoring.conclude(model, records, chunks, model.rulebook(rules, lists))
        answers = scoring.answers_of(decided, model.judge.classes).with_columns(records[ROW])
        return scoring.with_faults(spread(answers, rows), rows[FAULT])

    return _run(model, model.featurizer_for(model.rulebook(rules, lists)), table, finish, task_rows)


def features(
    model: Model, table: Table, names: Sequence[str] | None = None, *, task_rows: int = TASK_ROWS
) -> DataFrame:
    """`@row`, the id and the model's features, or those named, as `score` computes them.

    A missing value is NaN. All the features of a row that cannot be read are null.
    """
    known = {feature.name: column for column, feature in enumerate(model.judge.featurizer.features)}
    names = list(known if names is None else dict.fromkeys(names))
    for name in set(names) - set(known):
        raise InputError(f"This model has no feature {name!r}; leave out the names to get all.")
    columns = [known[name] for name in names]

    def finish(
        model: Model, rows: pl.DataFrame, records: pl.DataFrame, chunks: Chunks
    ) -> pl.DataFrame:
        values = np.empty((len(columns), len(records)), np.float32)
        for part, chunk in chunks:
            values[:, part] = chunk[:, columns].T
        return spread(pl.DataFrame([records[ROW], *map(pl.Series, names, values)]), rows)

    wanted = np.isin(np.arange(len(known)), columns)
    return _run(model, model.judge.featurizer.only(wanted), table, finish, task_rows)


def _run(
    model: Model, featurizer: Featurizer, table: Table, finish: Finish, task_rows: int
) -> DataFrame:
    spec, wanted, packed = model.spec, featurizer.wanted, pack(model)
    blocks = read_blocks(open_source(table), spec, task_rows)
    histories = Histories.with_homes(featurizer, lanes_of(featurizer, blocks), blocks.tasks)
    blocks, survey = with_stored(blocks, model.history, spec), blocks.survey

    def output(model: Model, rows: pl.DataFrame, computed: Iterable[Parcel]) -> pl.DataFrame:
        records = counted(rows)
        chunks = histories.chunks(model.judge.featurizer.only(wanted), records, computed)
        rows, records = (frame.filter(pl.col(ROW) >= 0) for frame in (rows, records))
        found = scoring.with_ids(finish(model, rows, records, chunks), survey.ids(rows, spec))
        return found.insert_column(0, rows[ROW])

    def at_home(parcels: list[Parcel]) -> pl.DataFrame:
        rows = in_order(found for found in parcels if found.part == _ROWS)
        return output(_unpacked(packed), rows, (found for found in parcels if found.part != _ROWS))

    sent = blocks.each(lambda rows: deal(rows, histories.home_of(rows), _ROWS))
    no_rows = survey.placed(model.history.clear().with_columns(pl.lit("").alias(FAULT)), -1)
    like = output(model, no_rows, ())
    return as_rows(sent.union(histories.computed(blocks)), histories.homes, at_home, like)


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Model:
    """Once for each worker, which runs many tasks."""
    return unpack(packed)
