"""A look at a table before any model is trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from fraudsieve.evaluation.assessment import percent
from fraudsieve.report.document import Document, Section, Table
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.records import NORMAL, TIME
from fraudsieve.schema.spec import Spec, make_spec
from fraudsieve.schema.times import to_datetime
from fraudsieve.studies import output
from fraudsieve.studies.distributions import check_columns
from fraudsieve.studies.profiling import overview, shapes
from fraudsieve.studies.profiling.view import View
from fraudsieve.tables import Source
from fraudsieve.training.dataset import Dataset, read_dataset
from fraudsieve.training.screening import Screening, screen


def profile(
    table: Source,
    out: str | Path,
    *,
    show: Sequence[str] = (),
    spec: str | Path | None = None,
    progress: Progress = silent,
    **flags: Any,
) -> Document:
    """Describe a table, with or without labels, and write profile.html and profile.json in `out`.

    `show` names columns to draw before any others. The other keywords are `fraudsieve.train`'s.
    """
    out, given = Path(out), make_spec(spec, **flags)
    output.check_folder(out)
    progress("Reading", 0)
    data = _read(table, given)
    check_columns(data.spec, show, "--show")
    progress("Checking columns", 0)
    labelled = bool(data.spec.label)
    rows = np.flatnonzero(data.labels >= NORMAL) if labelled else data.usable
    screening = screen(data, rows, supervised=labelled)
    progress("Measuring", 0)
    view = View(data, show)
    sections = {"classes": overview.balance(view)} if labelled else {}
    sections |= {
        "leaks": _leaks(screening, labelled),
        "time": overview.over_time(view),
        "columns": overview.columns(view),
        "numbers": shapes.numbers(view),
        "categories": shapes.categories(view),
        "relations": shapes.relations(view),
    }
    document = Document(
        "Profile of a table",
        output.byline(data),
        _verdict(data, screening),
        screening.doubts,
        output.reading_notes(data),
        sections,
    )
    output.save(document, out, "profile", progress)
    return document


def _read(table: Source, spec: Spec) -> Dataset:
    """A label is inferred as for training, but a table without one is still worth a profile."""
    try:
        return read_dataset(table, spec, supervised=False)
    except InputError:
        if spec.label:
            raise
    return read_dataset(table, replace(spec, model="anomaly"), supervised=False)


def _leaks(screening: Screening, labelled: bool) -> Section:
    columns = screening.spec.columns
    rows = {name: {"Why": columns[name].why} for name in screening.spec.of_kind("unused")}
    lead = "Each column was tried alone against the label. A leak through several is not found."
    if not labelled:
        lead = "Without a label, no column can be checked for giving it away."
    table = Table("Columns that training would leave out", "", "Column", rows, summary=True)
    notes = [] if rows else ["Training would leave no column out."]
    return Section("Leaks", lead, {"left out": table} if rows else {}, notes=notes)


def _verdict(data: Dataset, screening: Screening) -> list[str]:
    spec, records, labels = data.spec, data.records, data.labels
    lines = [f"{len(records):,} rows without labels; if a column holds them, pass --label."]
    if spec.label:
        frauds, known = int(np.sum(labels > NORMAL)), int(np.sum(labels >= NORMAL))
        lines = [
            f"{frauds:,} of {known:,} labelled rows ({percent(frauds / known)}) are fraud.",
            f"Fraud here is any class of {spec.label} but the normal one, {spec.classes[NORMAL]}.",
        ]
    if spec.timing == "clock":
        start, end = (to_datetime(int(time)) for time in data.times[[0, -1]])
        lines.append(f"They run from {start:%Y-%m-%d} to {end:%Y-%m-%d}.")
    if spec.entity and spec.timing == "clock":
        lines.append(f"A model would keep history for {', '.join(spec.entity)}.")
    gappy = sum(records[name].has_nulls() for name in spec.fields)
    lines.append(f"Columns with missing values: {gappy} of {len(spec.fields)}.")
    if spec.fields and (
        twins := len(records) - records[[TIME, *spec.fields]].hash_rows().n_unique()
    ):
        lines.append(f"{twins:,} rows are copies of an earlier row in all that a model reads.")
    dropped = [name for name in screening.spec.of_kind("unused") if name in spec.fields]
    if suspects := [*dropped, *screening.doubts]:
        lines.append(f"Suspected leaks: {', '.join(suspects)}.")
    elif spec.label:
        lines.append("No column that a model would read gives the label away by itself.")
    return lines
