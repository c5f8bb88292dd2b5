"""From a source to a `Table`: once to learn its spec, and after that by the spec."""

from dataclasses import replace as replace_fields

import polars as pl
from msgspec.structs import replace

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import FAILED, ID, LABEL, LABEL_TIME, TIME, UNLABELLED
from fraudsieve.schema.spec import Spec
from fraudsieve.tables.cards import TOKEN, TOKEN_LENGTH, check_secret, fingerprint
from fraudsieve.tables.cells import blank, shown
from fraudsieve.tables.columns import parse_columns
from fraudsieve.tables.forms import learn_currency, settle
from fraudsieve.tables.inference import complete
from fraudsieve.tables.keys import category, texts
from fraudsieve.tables.labels import Labeller, learn_classes
from fraudsieve.tables.names import matches, no_such_column
from fraudsieve.tables.repeats import CLASH, find_repeats
from fraudsieve.tables.shapes import Shape
from fraudsieve.tables.sides import find_sides, with_amount
from fraudsieve.tables.sources import Raw, Source, load
from fraudsieve.tables.table import Faults, Table


def learn(source: Source, spec: Spec) -> Table:
    """Read a training table, and complete the spec with its roles, forms and classes."""
    raw = _renamed(load(source, spec.sheet), spec)
    sides = find_sides(spec, raw.cells)
    amount = " or ".join(sides)
    raw = with_amount(raw, amount, sides)
    spec = complete(replace(spec, amount=amount or spec.amount), raw)
    if sides:
        merged = {amount: replace(spec.columns[amount], sides=sides)}
        spec = replace(spec, columns=spec.columns | merged)
    _check_columns(raw, spec, training=True)
    spec = settle(learn_currency(spec, raw), raw, training=True)
    notes = [
        f"{file} has no column {name}, so it is blank in that file's rows."
        for name, file in raw.lacking.items()
        if spec.columns[name].kind != "unused"
    ]
    faults = Faults(raw, spec)
    columns = parse_columns(raw, spec, faults)
    if spec.label:
        cells = raw.cells[spec.label]
        classes, ordered, guesses = learn_classes(spec, cells.filter(faults.good()))
        spec = replace(spec, classes=classes, ordered=ordered)
        labels = Labeller(spec).indexes(cells)
        faults.add(cells.name, cells, labels.causes)
        columns[LABEL] = labels.values
        notes += guesses
        _check_classes(spec, raw, labels.values.filter(faults.good()))
    if spec.timing == "order":
        notes.append(
            f"{spec.time} gives only the order of rows; pass --time-unit (such as s or h) "
            "to have windows of time as well."
        )
    tokens = any(map(has_tokens, columns.values()))
    spec = replace(spec, secret_fingerprint=fingerprint() if tokens else None)
    return _table(raw, spec, columns, faults, notes)


def read(source: Source, spec: Spec) -> Table:
    """Read a table by a completed spec. Only the model's inputs and the time must be there."""
    raw = checked(load(source, spec.sheet), spec)
    return parsed(raw, spec, settle(spec, raw, training=False), Faults(raw, spec))


def checked(raw: Raw, spec: Spec) -> Raw:
    """Cells under the spec's names, once it is sure that they hold what a model reads."""
    check_secret(spec)
    raw = _renamed(raw, spec)
    _check_columns(raw, spec, training=False)
    return raw


def parsed(raw: Raw, spec: Spec, settled: Spec, faults: Faults) -> Table:
    """Checked cells as a table. `settled` is the spec with the forms that these cells have."""
    columns = parse_columns(raw, settled, faults)
    notes = []
    if spec.label and spec.label in raw.columns:
        cells = raw.cells[spec.label]
        labels = Labeller(spec).indexes(cells)
        unknown = [row for row in labels.causes if row not in faults.rows]
        if unknown:
            notes.append(
                f"{raw.place(unknown[0])}: {spec.label} {shown(cells[unknown[0]])} "
                f"{labels.causes[unknown[0]]}; rows with such labels count as unlabelled."
            )
        known = (labels.values != UNLABELLED).any()
        if known or texts(cells, category).values.is_not_null().any():
            columns[LABEL] = labels.values
    return _table(raw, spec, columns, faults, notes)


def has_tokens(values: pl.Series) -> bool:
    if values.dtype != pl.String or not (values.str.len_bytes() >= TOKEN_LENGTH).any():
        return False
    return bool(values.str.contains(TOKEN).any())


def _renamed(raw: Raw, spec: Spec) -> Raw:
    """The table with its columns under the spec's spelling of their names, and its one amount."""
    names = {written: name for name, written in matches(spec.columns, raw.cells.columns).items()}
    lacking = {names.get(name, name): file for name, file in raw.lacking.items()}
    raw = replace_fields(raw, cells=raw.cells.rename(names), lacking=lacking)
    for name, column in spec.columns.items():
        raw = with_amount(raw, name, column.sides)
    return raw


def _check_columns(raw: Raw, spec: Spec, training: bool) -> None:
    inputs = [name for name in spec.fields if not spec.columns[name].within]
    for name in inputs + (spec.parts(spec.time) if spec.time else []):
        if name not in raw.columns:
            others = [other for other in raw.cells.columns if other not in spec.columns]
            if others:
                raise no_such_column(raw.name, name, raw.cells.columns, "for the model to read")
        if name not in raw.columns or (name in raw.lacking and not training):
            raise InputError(
                f"{raw.lacking.get(name, raw.name)} has no column {name!r}, which the model "
                "reads; add it, with blanks where it is not known.",
                name,
            )


def _check_classes(spec: Spec, raw: Raw, labels: pl.Series) -> None:
    present = [spec.classes[index] for index in labels.unique() if index != UNLABELLED]
    if len(present) >= 2 or spec.model == "anomaly":
        return
    found = f"only one class, {shown(present[0])}" if present else "no labels"
    blanks = " (blanks count as unlabelled, so fill in those that are normal)" * (
        UNLABELLED in labels
    )
    raise InputError(
        f"{raw.name}: {spec.label} has {found}{blanks}; training needs both normal and "
        "fraudulent rows, or --model anomaly.",
        spec.label,
    )


def _table(
    raw: Raw, spec: Spec, columns: dict[str, pl.Series], faults: Faults, notes: list[str]
) -> Table:
    types = {
        ID: pl.String,
        TIME: pl.Int64,
        LABEL: pl.Int16,
        LABEL_TIME: pl.Int64,
        FAILED: pl.Boolean,
    }
    absent = {name: blank(dtype, len(raw.cells)) for name, dtype in types.items()}
    filled = absent | columns
    records = pl.DataFrame({name: filled[name] for name in (*spec.fields, *types)})
    notes += [
        f"{name} holds long numbers that were rounded, as spreadsheets do, so different values "
        "may count as one; export it as text."
        for name in (*spec.of_kind("key", "category"), spec.id)
        if name in raw.columns and Shape(raw.cells[name]).rounded
    ]
    repeats = blank(pl.UInt32, len(records))
    ids = None
    if spec.id and ID in columns:
        cells = raw.cells[spec.id]
        keeps_type = cells.dtype.is_integer() and not has_tokens(columns[ID])
        ids = cells if keeps_type else columns[ID].alias(spec.id)
        if raw.whole and not spec.id_is_row_number:
            repeats = _repeats(records, spec.id, faults)
    return Table(spec, records, repeats.alias("repeats"), ids, raw.notes + notes, raw, faults.rows)


def _repeats(records: pl.DataFrame, name: str, faults: Faults) -> pl.Series:
    """For each copy, the row that it repeats. An id used again for other values is a fault."""
    repeats, clashes = find_repeats(records, faults.good())
    faults.add(name, records[ID], dict.fromkeys(clashes, CLASH))
    return repeats
