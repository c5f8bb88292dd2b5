"""What each kind of plot puts on a Matplotlib figure."""

import textwrap
from collections.abc import Sequence
from typing import Any, Final, cast

import numpy as np
from matplotlib import dates, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.projections.polar import PolarAxes

from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.report.plots import Axis, Bars, Lines, Pairs, Plot, Radar, Series, Spreads

COLOURS: Final = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's palette, which every common kind of colour blindness can tell apart."""
DASHES: Final = ("-", "--", "-.", ":")
MARKERS: Final = "os^Dv"
"""Series differ in dashes or marker too, so that they survive print and outnumber the colours."""
INK, FAINT, RULE = "#1b2733", "#566575", "#e3e8ee"
_FEW_DOTS: Final = 50

Legend = dict[str, Artist]


def fill(figure: Figure, plot: Plot) -> Legend:
    match plot:
        case Lines():
            return _lines(figure, plot)
        case Bars():
            return _bars(figure, plot)
        case Spreads():
            return _spreads(figure, plot)
        case Radar():
            return _radar(figure, plot)
        case Pairs():
            return _pairs(figure, plot)


def shortened(name: str, most: int) -> str:
    """The middle goes, since like names often differ only at one end."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def _lines(figure: Figure, plot: Lines) -> Legend:
    axes = figure.add_axes((0.15, 0.14, 0.81, 0.82))
    legend = {series.name: _series(axes, series, n) for n, series in enumerate(plot.series)}
    _set_axis(axes, "x", plot.x)
    _set_axis(axes, "y", plot.y)
    return {} if list(legend) == [plot.y.label] else legend


def _series(axes: Axes, series: Series, number: int) -> Artist:
    x, y = np.asarray(series.x), np.asarray(series.y)
    style = _style(number if series.look is None else series.look)
    match series.mark:
        case "line" if len(x) > 1:
            style["marker"] = ""
        case "steps":
            x, y = np.repeat(x, 2), np.pad(np.repeat(y, 2), 1)
            axes.fill_between(x, y, color=style["color"], alpha=0.12, linewidth=0)
            style |= {"marker": "", "linewidth": 1.5}
        case "dots":
            style["linestyle"] = ""
            if len(series.low) == 0:
                size, alpha = (4, 0.6) if len(x) > _FEW_DOTS else (6, 0.85)
                style |= {"markersize": size, "alpha": alpha, "markeredgewidth": 0}
        case "reference":
            style = {"color": FAINT, "linestyle": ":", "linewidth": 1.2}
        case "point":
            style = {"color": INK, "marker": "o", "markersize": 8, "markeredgecolor": "white"}
            style["linestyle"] = ""
    if len(series.low):
        axes.vlines(x, series.low, series.high, color=style["color"], linewidth=1.2, alpha=0.7)
    return axes.plot(x, y, **style)[0]


def _style(number: int) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "linestyle": DASHES[number % len(DASHES)],
        "marker": MARKERS[number % len(MARKERS)],
        "markersize": 4.5,
    }


def _bars(figure: Figure, plot: Bars) -> Legend:
    count, legend = len(plot.series), Legend()
    axes = _rows(figure, plot.names, plot.y, 0.12 + 0.13 * count)
    for number, (name, values) in enumerate(plot.series.items()):
        colour = COLOURS[number % len(COLOURS)]
        for row, value in enumerate(values):
            at = row + 0.8 * ((number + 0.5) / count - 0.5)
            if isinstance(value, Estimate):
                axes.hlines(at, value.low, value.high, color=INK, linewidth=1)
            if value is None:
                axes.text(0, at, " n/a", color=FAINT, fontsize=8, va="center")
            else:
                length = value.value if isinstance(value, Estimate) else value
                legend[name] = axes.barh(at, length, 0.72 / count, color=colour)[0]
    _set_axis(axes, "x", plot.x)
    return legend if count > 1 else {}


def _spreads(figure: Figure, plot: Spreads) -> Legend:
    violins = any(len(spread.at) for spread in plot.spreads)
    names = [spread.name for spread in plot.spreads]
    axes = _rows(figure, names, plot.y, 0.45 if violins else 0.22)
    for row, spread in enumerate(plot.spreads):
        half = 0.45 * np.asarray(spread.width)
        axes.fill_between(spread.at, row - half, row + half, color=COLOURS[5], alpha=0.6, lw=0)
        least, lower, median, upper, most = spread.percentiles
        axes.hlines([row, row], [least, lower], [most, upper], color=INK, linewidth=[1, 7])
        axes.plot(median, row, "o", color="white", markeredgecolor=INK, markersize=5)
    _set_axis(axes, "x", plot.x)
    return {}


def _rows(figure: Figure, names: Sequence[str], label: str, inches: float) -> Axes:
    """Axes with a named row for each of `names`, on a figure as tall as they need."""
    height = 0.6 + max(len(names) * inches, 1.5)
    shown = [shortened(name, 28) for name in names]
    left = 0.09 + 0.0145 * max(map(len, shown))
    figure.set_figheight(height)
    axes = figure.add_axes((left, 0.52 / height, 0.96 - left, 1 - 0.6 / height))
    axes.set_yticks(range(len(names)), shown, color=INK, fontsize=9)
    axes.set(ylim=(len(names) - 0.5, -0.5), ylabel=shortened(label, 24))
    axes.grid(False, axis="y")
    return axes


def _radar(figure: Figure, plot: Radar) -> Legend:
    axes = cast(PolarAxes, figure.add_axes((0.15, 0.1, 0.7, 0.74), polar=True))
    angles = np.linspace(0, 2 * np.pi, len(plot.spokes) + 1)
    axes.set(theta_offset=np.pi / 2, theta_direction=-1, ylim=(0, 1.03))
    axes.set_xticks(angles[:-1], [textwrap.fill(spoke, 12) for spoke in plot.spokes], color=INK)
    axes.tick_params(axis="x", pad=2, labelsize=9)
    for label, side in zip(axes.get_xticklabels(), np.sin(angles), strict=False):
        label.set_horizontalalignment(
            "center" if abs(side) < 0.1 else "left" if side > 0 else "right"
        )
    axes.set_yticks([0.25, 0.5, 0.75, 1], ["0.25", "0.5", "0.75", "1"], fontsize=8)
    axes.set_rlabel_position(180 / len(plot.spokes))
    axes.spines["polar"].set_visible(False)
    axes.grid(color="#c9d2dc")
    return {
        name: axes.plot(angles, [*values, values[0]], **_style(number))[0]
        for number, (name, values) in enumerate(plot.series.items())
    }


def _pairs(figure: Figure, plot: Pairs) -> Legend:
    side, legend = len(plot.axes) - 1, Legend()
    grid = figure.add_gridspec(side, side, left=0.09, right=0.98, top=0.96, bottom=0.07)
    for down, across in np.transpose(np.tril_indices(side)).tolist():
        axes = figure.add_subplot(grid[down, across])
        for number, (name, columns) in enumerate(plot.groups.items()):
            x, y = (np.array(columns[at], np.float64).tolist() for at in (across, down + 1))
            legend[name] = _series(axes, Series(name, x, y, "dots"), number)
        _set_axis(axes, "x", plot.axes[across], ticks=3, letters=26)
        _set_axis(axes, "y", plot.axes[down + 1], ticks=4, letters=24)
        axes.label_outer()
    return legend


def _set_axis(axes: Axes, which: str, axis: Axis, ticks: int = 6, letters: int = 48) -> None:
    ruler = axes.xaxis if which == "x" else axes.yaxis
    ruler.set_label_text(shortened(axis.label, letters))
    if axis.log:
        axes.set(**{f"{which}scale": "log"})
    if axis.limits != (None, None):
        axes.set(**{f"{which}lim": axis.limits})
    ruler.set_minor_locator(ticker.NullLocator())
    if axis.unit == "day":
        days = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        ruler.set_major_locator(days)
        ruler.set_major_formatter(dates.ConciseDateFormatter(days))  # type: ignore[no-untyped-call]
        return
    low, high = ruler.get_view_interval()
    if axis.log:
        between = (1, 2, 5) if high < 50 * low else (1,)
        ruler.set_major_locator(ticker.LogLocator(subs=between, numticks=ticks + 2))
    else:
        whole = axis.unit == "whole"
        ruler.set_major_locator(ticker.MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=whole))

    def written(value: float, _: int) -> str:
        if axis.unit == "share":
            return f"{round(100 * value, 8) + 0:g}%"
        return _number(value, abs(value) if axis.log else max(-low, high))

    ruler.set_major_formatter(ticker.FuncFormatter(written))
    if axis.ticks:
        ruler.set_ticks(list(axis.ticks.values()), list(axis.ticks))


def _number(number: float, size: float) -> str:
    """In thousands or millions if `size`, which stands for the numbers beside it, is as large."""
    if number and 1e4 <= size < 1e10:
        return f"{number / 1e3:g}k" if size < 1e6 else f"{number / 1e6:,g}M"
    return f"{round(number, 12) + 0:,g}"
