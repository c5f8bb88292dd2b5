"""A column's values as groups of rows, as histograms and as violins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final, Self

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d

from fraudsieve.report.plots import Axis, Lines, Series, Spread, Spreads
from fraudsieve.schema.arrays import Floats, Mask
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Spec

BLANK, OTHERS = "(blank)", "(others)"
MOST_GROUPS: Final = 10
PERCENTILES: Final = (1, 25, 50, 75, 99)
_BINS = 30
_SKEW = 12
"""A column whose top is this many times its median is drawn on a logarithmic axis."""


@dataclass(frozen=True)
class Scale:
    """The axis and the bins of a column. Its outer half percents count in the end bins."""

    axis: Axis
    edges: Floats

    @classmethod
    def of(cls, name: str, *groups: Floats) -> Self | None:
        """A scale that suits every group, however small. None for a column of one value."""
        parts = [known for values in groups if len(known := finite(values))]
        if not parts:
            return None
        values = np.concatenate(parts)
        ends = np.array([np.quantile(part, [0.005, 0.995], method="nearest") for part in parts])
        low, high = ends.min(), ends.max()
        if low == high:
            low, high = values.min(), values.max()
        if high - low <= 1e-9 * abs(high):
            return None
        whole = bool(np.all(values == values.round()))
        if low >= 0 and high > _SKEW * np.median(values) > 0 and not (whole and high < 2 * _BINS):
            low = max(low, np.quantile(values[values > 0], 0.005, method="nearest"))
            return cls(Axis(f"{name} (log scale)", log=True), np.geomspace(low, high, _BINS + 1))
        if whole and high - low < 1e6:
            step = max(round((high - low) / _BINS), 1)
            return cls(Axis(name, "whole"), np.arange(low, high + step + 1, step) - 0.5)
        return cls(Axis(name), np.linspace(low, high, _BINS + 1))

    def clipped(self, values: Floats) -> Floats:
        return np.asarray(values.clip(self.edges[0], self.edges[-1]))

    def shares(self, values: Floats) -> Floats:
        return np.asarray(np.histogram(self.clipped(values), self.edges)[0] / len(values))


def finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def histogram(title: str, reading: str, scale: Scale, groups: Mapping[str, Floats]) -> Lines:
    edges, series = scale.edges.tolist(), []
    for look, (name, values) in enumerate(groups.items()):
        if len(known := finite(values)):
            shares = scale.shares(known).tolist()
            series.append(Series(f"{name} ({len(known):,})", edges, shares, "steps", look=look))
    reading += " Each outline adds up to 100%, and the end bins hold the tails."
    return Lines(
        title, reading, scale.axis, Axis("Share of the group", "share", limits=(0, None)), series
    )


def violins(title: str, by: str, scale: Scale, groups: Mapping[str, Floats]) -> Spreads:
    spreads = []
    for name, values in groups.items():
        if len(known := finite(values)):
            at, width = _outline(scale, known)
            box = scale.clipped(np.percentile(known, PERCENTILES)).tolist()
            spreads.append(Spread(name, box, at.tolist(), (width / width.max()).tolist()))
    reading = (
        "The shape is wider where values are commoner. The dot is the median, the box holds the "
        "middle half, and the line runs from the 1st to the 99th percentile."
    )
    return Spreads(title, reading, scale.axis, by, spreads)


def _outline(scale: Scale, values: Floats) -> tuple[Floats, Floats]:
    """A few whole numbers stay blocks, because a smooth shape would invent values between them."""
    edges, shares = scale.edges, scale.shares(values)
    if len(shares) < _BINS / 2:
        return np.repeat(edges, 2)[1:-1], np.repeat(shares, 2)
    return (edges[:-1] + edges[1:]) / 2, gaussian_filter1d(shares, 0.8, mode="constant")


def grouped(column: pl.Series) -> dict[str, Mask]:
    """The rows of each common value; for a number with many values, of each quarter."""
    if column.dtype.is_numeric() and column.n_unique() > MOST_GROUPS:
        values = column.cast(pl.Float64).to_numpy()
        edges = np.unique(np.nanquantile(values, [0.25, 0.5, 0.75], method="nearest"))
        quarter = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
        names = [*(f"up to {edge:,.10g}" for edge in edges), f"over {edges[-1]:,.10g}"]
        groups = {name: quarter == place for place, name in enumerate(names)}
    else:
        counts = column.drop_nulls().rename("value").value_counts()
        common = counts.sort("count", "value", descending=[True, False])["value"].head(MOST_GROUPS)
        groups = {
            f"{value:,.10g}" if isinstance(value, float) else str(value): column.eq_missing(
                value
            ).to_numpy()
            for value in (common.sort() if column.dtype.is_numeric() else common)
        }
        groups[_unused(OTHERS, groups)] = (
            (~column.is_in(common.implode())).fill_null(False).to_numpy()
        )
    groups[_unused(BLANK, groups)] = column.is_null().to_numpy()
    return {name: rows for name, rows in groups.items() if rows.any()}


def check_columns(spec: Spec, names: Sequence[str], flag: str) -> None:
    """Ids are refused, since a page that lists them would name customers."""
    offered = [name for name in spec.of_kind("number", "category") if name not in spec.text]
    for name in names:
        if name not in offered:
            raise InputError(
                f"{flag} is {name!r}, which is no number or category in use; "
                f"choose from {', '.join(offered[:20])}{', ...' * (len(offered) > 20)}."
            )


def _unused(name: str, groups: Mapping[str, Mask]) -> str:
    return _unused(f"({name})", groups) if name in groups else name
