"""Charts as plain data, so that JSON can hold what a page draws. `charts.draw` draws them.

A chart's `reading` is the line under it that says how to read it.
"""

from collections.abc import Mapping, Sequence
from typing import Final, Literal

import msgspec

from fraudsieve.evaluation.intervals import Estimate

WHOLE_RANGE: Final = (-0.02, 1.02)


class Axis(msgspec.Struct, frozen=True, omit_defaults=True):
    """A "share" is shown as a percentage, and a "day" counts days since 1970.

    `ticks` names the only places that are marked.
    """

    label: str
    unit: Literal["number", "whole", "share", "day"] = "number"
    log: bool = False
    limits: tuple[float | None, float | None] = (None, None)
    ticks: dict[str, float] = {}


class Series(msgspec.Struct, frozen=True, omit_defaults=True):
    """With `low` and `high`, each point has a bar for its interval.

    "marked" is a line with its points marked, and "steps" a histogram whose `x` is its edges. A
    "reference" is a quiet line to measure the others against, and a "point" is one bold dot.
    `look` picks its colour and dashes, which otherwise follow from its place in the chart.
    """

    name: str
    x: Sequence[float]
    y: Sequence[float]
    mark: Literal["line", "marked", "steps", "dots", "reference", "point"] = "line"
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    look: int | None = None


class Spread(msgspec.Struct, frozen=True, omit_defaults=True):
    """The 1st, 25th, 50th, 75th and 99th percentiles, and a violin's `width` `at` some values."""

    name: str
    percentiles: Sequence[float]
    at: Sequence[float] = ()
    width: Sequence[float] = ()


class _Plot(msgspec.Struct, frozen=True, tag_field="kind", tag=str.lower):
    title: str
    reading: str


class Lines(_Plot, frozen=True):
    x: Axis
    y: Axis
    series: Sequence[Series]


class Bars(_Plot, frozen=True):
    """`series` maps each colour's name to a value for each of `names`, which run down the side."""

    x: Axis
    y: str
    names: Sequence[str]
    series: Mapping[str, Sequence[float | Estimate | None]]


class Spreads(_Plot, frozen=True):
    x: Axis
    y: str
    spreads: Sequence[Spread]


class Radar(_Plot, frozen=True):
    """`series` maps a name to a value from 0 to 1 for each of `spokes`."""

    spokes: Sequence[str]
    series: dict[str, list[float]]


class Pairs(_Plot, frozen=True):
    """Each axis against each other. `groups` maps a name to a list of values for each axis."""

    axes: Sequence[Axis]
    groups: dict[str, list[list[float | None]]]


Plot = Lines | Bars | Spreads | Radar | Pairs


def estimated(name: str, x: Sequence[float], figures: Sequence[Estimate | float | None]) -> Series:
    """A marked line through the figures that are defined, with the intervals that they have."""
    known = [(at, figure) for at, figure in zip(x, figures, strict=True) if figure is not None]
    bounded = [figure for _, figure in known if isinstance(figure, Estimate)]
    return Series(
        name,
        [at for at, _ in known],
        [figure.value if isinstance(figure, Estimate) else figure for _, figure in known],
        "marked",
        [figure.low for figure in bounded],
        [figure.high for figure in bounded],
    )
