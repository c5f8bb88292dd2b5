"""A table after parsing, with an account of the rows that could not be read."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Spec
from fraudsieve.tables.cards import mask_text
from fraudsieve.tables.cells import blank, shown
from fraudsieve.tables.limits import tolerated
from fraudsieve.tables.names import FAULT, FILE, ROW, headings
from fraudsieve.tables.sources import Raw


@dataclass(frozen=True, slots=True)
class Fault:
    """What is wrong with a row: a `cause` such as "is not a number", of one column or of all."""

    cause: str
    column: str | None = None
    value: object = None

    @property
    def kind(self) -> str:
        return f"{self.column} {self.cause}" if self.column else self.cause

    def __str__(self) -> str:
        if self.value is None:
            return self.kind
        return f"{self.column} {shown(self.value)} {self.cause}"


class Faults:
    """The first fault of each row, gathered column by column."""

    def __init__(self, raw: Raw, spec: Spec) -> None:
        self._raw, self._spec = raw, spec
        self._allowed = tolerated(len(raw.cells)) if raw.whole else len(raw.cells)
        self.rows: dict[int, Fault] = {}
        layout = raw.places[FAULT]
        for row in layout.is_not_null().arg_true().head(self._allowed + 1):
            self.rows[row] = Fault(layout[row])
        self._check()

    def add(self, name: str, cells: pl.Series, causes: dict[int, str]) -> None:
        """Raises as soon as more than a few rows are broken."""
        rows = [row for row in causes if row not in self.rows][: self._allowed + 1]
        for row, value in zip(rows, cells.gather(rows).cast(pl.String), strict=True):
            self.rows[row] = Fault(causes[row], name, value if value and value.strip() else None)
        self._check()

    def good(self) -> pl.Series:
        return pl.repeat(True, len(self._raw.cells), eager=True).scatter(list(self.rows), False)

    def _check(self) -> None:
        if len(self.rows) <= self._allowed:
            return
        commonest = Counter(fault.kind for fault in self.rows.values()).most_common(1)[0][0]
        row = min(row for row, fault in self.rows.items() if fault.kind == commonest)
        raise refusal(self._spec, self._raw.place(row), self.rows[row], len(self.rows) > 1)


def refusal(spec: Spec, place: str, fault: Fault, several: bool = True) -> InputError:
    """The error for a table with too many broken rows, of which this is one."""
    fixes = {
        spec.time: "correct the times, or train with --time, --date-order or --time-unit",
        spec.amount: "correct the amounts, or train with another --amount",
        spec.id: "make the ids distinct, or train with --id none",
        spec.label: "correct the labels, or pass --classes or --unlabelled",
        None: "put quotes round cells that hold the separator, or export the file again",
    }
    fix = fixes.get(fault.column, f"correct the values, or train with --drop {fault.column!r}")
    others = ", and too many rows are broken to set them aside" * several
    return InputError(f"{place}: {fault}{others}; {fix}.", fault.column)


@dataclass(frozen=True)
class Table:
    """`records` has one row for each input row, in input order; so have the three Series.

    `repeats` holds, for a copy of an earlier good row, that row's index. `ids` is the id column as
    it should appear in output. `notes` are whole sentences.
    """

    spec: Spec
    records: pl.DataFrame
    repeats: pl.Series
    ids: pl.Series | None
    notes: list[str]
    _raw: Raw = field(repr=False)
    _faults: dict[int, Fault] = field(repr=False)

    @property
    def sources(self) -> list[str]:
        return self._raw.sources

    @cached_property
    def faults(self) -> pl.Series:
        """Null for a good row, else what is wrong with it."""
        rows = sorted(self._faults)
        sentences = pl.Series([str(self._faults[row]) for row in rows], dtype=pl.String)
        return blank(pl.String, len(self.records)).scatter(rows, sentences).alias("fault")

    def causes(self) -> dict[str, int]:
        """How many rows are broken for each cause, the commonest first."""
        return dict(Counter(fault.kind for fault in self._faults.values()).most_common())

    def broken(self) -> pl.DataFrame:
        """The faulty rows as they were written, after their file, row and cause."""
        rows = sorted(self._faults)
        places = self._raw.places[rows]
        columns = [
            pl.Series([self.sources[index] for index in places[FILE]], dtype=pl.String),
            places[ROW],
            self.faults.gather(rows),
        ]
        for cells in self._raw.cells[rows]:
            if self.ids is not None and cells.name == self.ids.name:
                columns.append(self.ids.gather(rows))
                continue
            masked = [text and mask_text(text) for text in cells.cast(pl.String)]
            columns.append(pl.Series(masked, dtype=pl.String))
        names = headings([*self._raw.cells.columns, "file", "row", "cause"])
        return pl.DataFrame(dict(zip(names[-3:] + names[:-3], columns, strict=True)))
