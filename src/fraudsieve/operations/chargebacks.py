"""Labels or outcomes from a file, such as a month's chargebacks."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fraudsieve.engine.changes import serving_model
from fraudsieve.engine.feedback import (
    Feedback,
    LabelFeedback,
    OutcomeFeedback,
    append_feedback,
    parser_of,
    read_feedback,
)
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.schema.errors import InputError
from fraudsieve.tables import read_raw
from fraudsieve.tables.names import matches

_AT_ONCE = 2000


@dataclass(frozen=True)
class Receipt:
    """`unknown` lists the ids that the ledger has never seen."""

    recorded: int
    unknown: list[str]


def record_file(
    ledger: Ledger, file: Path, *, id_column: str | None, label: str | None, who: str
) -> Receipt:
    """Take a file's label column and status column, or with `label`, that label for every row.

    Rows with a blank are skipped. If any row cannot be read, nothing is recorded.
    """
    spec, table = serving_model(ledger).spec, read_raw(file)

    def column(*names: str | None) -> pl.Series | None:
        found = matches(list(filter(None, names)), table.columns)
        return next((table[found[name]] for name in names if name in found), None)

    ids = column(id_column) if id_column else column(spec.id, "id")
    if ids is None:
        raise InputError(
            f"{file} has no column {id_column or spec.id or 'id'!r}; name its ids with --id."
        )
    labels = pl.Series([label] * len(ids)) if label else column(spec.label, "label")
    statuses = None if label or not spec.status else column(spec.status)
    if labels is None and statuses is None:
        raise InputError(
            f"{file} has no column {spec.label or 'label'!r}; "
            "if all its rows are fraud, pass --as fraud."
        )
    rows: list[int] = []
    feedback: list[Feedback] = []
    for values, kind in ((labels, LabelFeedback), (statuses, OutcomeFeedback)):
        for row, value in enumerate(() if values is None else values):
            if value is not None and str(value).strip():
                rows.append(row)
                feedback.append(kind(ids[row], value, who=who))
    read = read_feedback(parser_of(spec), spec, feedback)
    for row, item in zip(rows, read, strict=True):
        if isinstance(item, InputError):
            raise InputError(f"{file}, record {row + 1}: {item}")
    errors = []
    for start in range(0, len(read), _AT_ONCE):
        with ledger.writing():
            errors += append_feedback(ledger, read[start : start + _AT_ONCE])
    unknown = [
        item[0]
        for item, error in zip(read, errors, strict=True)
        if error and isinstance(item, tuple)
    ]
    return Receipt(len(read) - len(unknown), list(dict.fromkeys(unknown)))
