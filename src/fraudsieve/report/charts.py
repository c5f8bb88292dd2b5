"""Matplotlib charts as inline SVG, all in one style.

Text is left as text for the browser to draw, so any script shows and `$` is never mathematics.
"""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

COLOURS: Final = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's palette, which every common kind of colour blindness can tell apart."""
DASHES: Final = ("-", "--", "-.", ":")
INK, FAINT, RULE = "#1b2733", "#566575", "#e3e8ee"
SIZE: Final = (4.6, 3.7)
"""Inches, at which text is legible on a phone. A chart grows if its labels need more room."""

_NAMED: Final = "named"
_STYLE: Final[dict[Any, Any]] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 10,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": RULE,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "legend.columnspacing": 1.1,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.8,
}


@dataclass(frozen=True)
class Chart:
    """`reading` is the line under the chart that says how to read it."""

    title: str
    reading: str
    svg: Markup


def draw(title: str, reading: str, x: str, y: str, plot: Callable[[Axes], None]) -> Chart:
    """A chart whose axes are labelled `x` and `y`. Marks from this module enter its legend."""
    text = io.StringIO()
    with mpl.rc_context(_STYLE | {"svg.hashsalt": title}), warnings.catch_warnings():
        # Matplotlib only measures the text; the browser has the fonts to draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=SIZE)
        axes = figure.add_axes((0.15, 0.135, 0.80, 0.76), xlabel=x, ylabel=y)
        plot(axes)
        _add_legend(axes)
        frame = Bbox.union([figure.bbox_inches, figure.get_tightbbox()])
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=unsigned, bbox_inches=frame, transparent=True)
    document = text.getvalue()
    # Group ids repeat from chart to chart, and a page may use an id only once.
    svg = re.sub(r'<g id="[^"]*"', "<g", document[document.index("<svg") :])
    return Chart(title, reading, Markup(svg))


def line(axes: Axes, x: Sequence[float], y: Sequence[float], name: str, series: int = 0) -> None:
    """A named series. Series differ in dashes as well as colour, so that they survive print."""
    colour, dashes = COLOURS[series % len(COLOURS)], DASHES[series % len(DASHES)]
    marker = "o" if len(x) == 1 else ""
    axes.plot(x, y, label=name, gid=_NAMED, color=colour, linestyle=dashes, marker=marker)


def reference(axes: Axes, x: Sequence[float], y: Sequence[float], name: str) -> None:
    """A quiet line to measure the others against."""
    axes.plot(x, y, label=name, gid=_NAMED, color=FAINT, linestyle=":", linewidth=1.2)


def point(axes: Axes, x: float, y: float, name: str) -> None:
    axes.plot(x, y, "o", label=name, gid=_NAMED, color=INK, markeredgecolor="white", markersize=8)


def whiskers(
    axes: Axes,
    x: Sequence[float],
    y: Sequence[float],
    bounds: tuple[Sequence[float], Sequence[float]],
    name: str,
) -> None:
    """Points, each with a line from its lower to its upper bound."""
    axes.vlines(x, *bounds, color=COLOURS[0], linewidth=1.2)
    axes.plot(x, y, "o", label=name, gid=_NAMED, color=COLOURS[0], markersize=5)


def _add_legend(axes: Axes) -> None:
    """Matplotlib's own choice of entries would drop a user's name that starts with "_"."""
    marks = [mark for mark in axes.lines if mark.get_gid() == _NAMED]
    if marks:
        names = [str(mark.get_label()) for mark in marks]
        axes.legend(marks, names, loc="lower left", bbox_to_anchor=(-0.17, 1.01), ncols=4)
