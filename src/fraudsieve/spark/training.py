"""Training on a table on Spark: features come from every row, and the fit from a sample."""

from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace
from pyspark.sql import functions as sql

from fraudsieve.evaluation.splits import HELD_OUT, MOST_HELD_OUT
from fraudsieve.model.model import Model
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.spec import Spec, make_spec
from fraudsieve.spark.blocks import TASK_ROWS, read_blocks
from fraudsieve.spark.sampling import draw
from fraudsieve.spark.sources import POSITION, Source, Table, open_source
from fraudsieve.tables import learn
from fraudsieve.tables.names import matches
from fraudsieve.trainers.registry import find_trainer

SAMPLE_ROWS = round(MOST_HELD_OUT / HELD_OUT)
"""Enough for validation and the test to have as many rows as they ever get on one machine."""
_ROWS_FOR_ROLES, _ROWS_OF_LATER_CLASSES = 200_000, 5_000


def train(
    table: Table,
    *,
    spec: str | Path | None = None,
    progress: Progress = silent,
    sample_rows: int = SAMPLE_ROWS,
    history: bool = True,
    task_rows: int = TASK_ROWS,
    **flags: Any,
) -> Model:
    """`fraudsieve.train` for a Spark DataFrame or a Parquet folder.

    The driver gets about `sample_rows` rows drawn evenly, and the frauds, up to as many again. It
    also gets the last horizon's rows for the model to start from, unless `history` is False.
    """
    from fraudsieve.training.pipeline import train_on

    given, source = make_spec(spec, **flags), open_source(table)
    supervised = find_trainer(given.model).supervised
    progress("Reading", 0)
    roles = learn(_first_rows(source, given), given).spec
    blocks = read_blocks(source, roles, task_rows)
    roles = replace(roles, secret_fingerprint=blocks.survey.secret)
    data = draw(blocks, roles, source.name, sample_rows, supervised=supervised, history=history)
    return train_on(data, progress, search=not given.columns)


def _first_rows(source: Source, given: Spec) -> pl.DataFrame:
    """Rows to infer roles from: neighbours, so that entities recur, and some of every class."""
    rows = source.frame.limit(_ROWS_FOR_ROLES).toArrow()
    written = matches(filter(None, [given.label]), source.layout.names.values()).values()
    labels = [column for column, name in source.layout.names.items() if name in written]
    parts = [rows]
    if labels and len(rows) == _ROWS_FOR_ROLES:
        unseen = ~sql.col(labels[0]).isin(rows[labels[0]].drop_null().unique().to_pylist())
        parts.append(source.frame.filter(unseen).limit(_ROWS_OF_LATER_CLASSES).toArrow())
    return source.layout.cells(pl.concat(map(pl.DataFrame, parts)).sort(POSITION))
