"""A report as plain data. Its page, its JSON and its summary on a terminal all show this."""

from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec

from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.report.plots import Plot

Cell = Estimate | float | int | str | None
"""None is a figure that the rows do not define."""
_NARROW = 4


class Table(msgspec.Struct, frozen=True, omit_defaults=True):
    """`rows` maps a row's name to its cells by heading, and `corner` heads the names.

    With `shade` it is a heat map: of each value, from -1 to 1, or of its share of its row. A
    `folded` table is detail, shown on request. A `summary` table is printed on the terminal too.
    """

    title: str
    reading: str
    corner: str
    rows: Mapping[str, Mapping[str, Cell]]
    shade: Literal["value", "row"] | None = None
    folded: bool = False
    summary: bool = False

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(heading for cells in self.rows.values() for heading in cells))

    def lines(self) -> list[list[str]]:
        """As text for a terminal, where a wide table has room for its first intervals only."""
        headings = self.headings
        whole = headings if len(headings) <= _NARROW else headings[:1]
        return [
            [name, *(written(cells.get(one, ""), interval=one in whole) for one in headings)]
            for name, cells in self.rows.items()
        ]

    def tint(self, cells: Mapping[str, Cell], heading: str) -> float:
        cell = cells.get(heading)
        value = cell.value if isinstance(cell, Estimate) else cell
        if not isinstance(value, int | float) or self.shade is None:
            return 0.0
        whole = sum(other for other in cells.values() if isinstance(other, int | float))
        return value / (whole or 1) if self.shade == "row" else value


class Section(msgspec.Struct, frozen=True, omit_defaults=True):
    """`lead` says what was done, and each of `notes` what could not be, or what to bear in mind."""

    heading: str
    lead: str = ""
    tables: Mapping[str, Table] = {}
    charts: Sequence[Plot] = ()
    notes: Sequence[str] = ()


class Document(msgspec.Struct, frozen=True):
    """The first sentence of `verdict` is its headline. `doubts` is as on a model's card."""

    title: str
    byline: str
    verdict: Sequence[str]
    doubts: Mapping[str, str]
    notes: Sequence[str]
    sections: Mapping[str, Section]


def written(cell: Cell, *, interval: bool = False) -> str:
    if isinstance(cell, Estimate):
        value, low, high = estimate_parts(cell)
        return f"{value} ({low} to {high})" if interval else value
    if cell is None:
        return "n/a"
    if isinstance(cell, float):
        if 0 < abs(cell) < 0.001 or abs(cell) >= 1e12:
            return f"{cell:.2g}"
        if 0.9995 <= cell < 1:
            return f"{cell:.5f}"
        return f"{cell:,.{_decimals(cell)}f}"
    return f"{cell:,}" if isinstance(cell, int) else cell


def estimate_parts(estimate: Estimate) -> list[str]:
    """The value and its bounds, all to the same decimals."""
    digits = estimate.digits if abs(estimate.value) < 10 else _decimals(estimate.value)
    return [f"{end:,.{digits}f}" for end in (estimate.value, estimate.low, estimate.high)]


def _decimals(value: float) -> int:
    return 0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 3
