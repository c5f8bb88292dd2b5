"""What the pieces of a long table settle together, so that they read as the whole would."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate

import polars as pl
from msgspec.structs import asdict, replace

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ID, LABEL, TIME, UNLABELLED
from fraudsieve.schema.spec import Spec
from fraudsieve.tables.cards import SECRET_VARIABLE
from fraudsieve.tables.limits import tolerated
from fraudsieve.tables.moments import second_pass
from fraudsieve.tables.names import ROW
from fraudsieve.tables.pieces import REPEATS, Breakage, Summary
from fraudsieve.tables.sources import no_rows

_MOST_NOTES = 10
_INTEGERS = {str(dtype): dtype for dtype in pl.datatypes.group.INTEGER_DTYPES}


@dataclass(frozen=True)
class Survey:
    """`starts` has each piece's first ROW, and then the number of rows.

    `id_type` is that of the id column in output, or None if there is none. `moved` has, by piece,
    the rows that belong to the second pass of the hour that repeats in autumn, and their times.
    """

    starts: list[int]
    labelled: bool
    id_type: pl.DataType | type[pl.DataType] | None
    secret: str | None
    broken: list[Breakage]
    notes: list[str]
    moved: dict[int, dict[int, int]]

    @property
    def rows(self) -> int:
        return self.starts[-1]

    def placed(self, rows: pl.DataFrame, piece: int) -> pl.DataFrame:
        """A parsed piece as a part of the table. No row is a copy until `with_repeats` says so."""
        if moved := self.moved.get(piece):
            rows = rows.with_columns(rows[TIME].clone().scatter(list(moved), list(moved.values())))
        return rows.with_columns(
            pl.col(LABEL).fill_null(UNLABELLED) if self.labelled else pl.col(LABEL),
            (pl.int_range(pl.len(), dtype=pl.Int64) + self.starts[piece]).alias(ROW),
            pl.lit(None, pl.Int64).alias(REPEATS),
        )

    def ids(self, rows: pl.DataFrame, spec: Spec) -> pl.Series | None:
        """The id column as it should appear in output."""
        return rows[ID].cast(self.id_type).alias(spec.id) if self.id_type and spec.id else None

    def causes(self, clashes: Iterable[Breakage] = ()) -> dict[str, int]:
        """How many rows are broken for each cause. Raises if they are more than a few."""
        broken = [*self.broken, *clashes]
        counts: Counter[str] = Counter()
        for breakage in broken:
            counts[breakage.kind] += breakage.rows
        if counts.total() > tolerated(self.rows):
            commonest = counts.most_common(1)[0][0]
            raise InputError(next(each.refusal for each in broken if each.kind == commonest))
        return dict(counts.most_common())


def survey(name: str, spec: Spec, parse_all: Callable[[Spec], list[Summary]]) -> Survey:
    """Parse every piece, and once more if some of them prove a form that others left open."""
    pieces = parse_all(spec)
    if not pieces:
        raise no_rows(name)
    proven = _with_forms(spec, pieces)
    if proven != spec and any(_misread(piece, spec, proven) for piece in pieces):
        pieces = parse_all(proven)
        for piece in pieces:
            for column in _misread(piece, proven, proven) if not piece.doubt else ():
                raise InputError(
                    f"{piece.place} and below: {column} is written otherwise than in the rest of "
                    "the table; write all its dates or numbers one way.",
                    column,
                )
    if doubt := next((piece.doubt for piece in pieces if piece.doubt), None):
        raise InputError(doubt)
    secrets = {piece.secret for piece in pieces} - {""}
    if len(secrets) > 1:
        raise InputError(
            f"Card numbers were made tokens with different secrets; set one {SECRET_VARIABLE} "
            "on every machine."
        )
    types = {piece.id_type for piece in pieces} - {""}
    found = Survey(
        starts=list(accumulate((piece.rows for piece in pieces), initial=0)),
        labelled=any(piece.labelled for piece in pieces),
        id_type=_INTEGERS.get("+".join(types), pl.String) if types else None,
        secret=next(iter(secrets), None),
        broken=[breakage for piece in pieces for breakage in piece.broken],
        notes=list(dict.fromkeys(note for piece in pieces for note in piece.notes))[:_MOST_NOTES],
        moved=_moved(pieces, spec.timezone),
    )
    found.causes()
    return found


def _with_forms(spec: Spec, pieces: list[Summary]) -> Spec:
    """The spec with each form that some piece changed, as the most rows have it."""
    votes: Counter[tuple[str, str, object]] = Counter()
    for piece in pieces:
        for name, column in piece.forms.items():
            for form, value in asdict(column).items() - asdict(spec.columns[name]).items():
                votes[name, form, value] += piece.rows
    columns = dict(spec.columns)
    for (name, form, value), _ in reversed(votes.most_common()):
        columns[name] = replace(columns[name], **{form: value})
    return replace(spec, columns=columns)


def _misread(piece: Summary, given: Spec, proven: Spec) -> list[str]:
    """The columns that a piece, parsed by one spec, may have read otherwise than another would."""
    read = given.columns | piece.forms
    return [name for name in read if piece.doubt or read[name] != proven.columns[name]]


def _moved(pieces: list[Summary], zone: str) -> dict[int, dict[int, int]]:
    marks = [(number, *mark) for number, piece in enumerate(pieces) for mark in piece.landmarks]
    moved: dict[int, dict[int, int]] = {}
    if marks:
        times = second_pass(pl.Series([time for *_, time in marks], dtype=pl.Int64), zone)
        for (number, row, before), time in zip(marks, times, strict=True):
            if time != before:
                moved.setdefault(number, {})[row] = time
    return moved
