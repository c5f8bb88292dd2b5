"""Plots as inline SVG, all in one style.

Text is left as text for the browser to draw, so any script shows and `$` is never mathematics.
"""

import io
import re
import warnings
from dataclasses import dataclass
from typing import Any, Final

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from fraudsieve.report import marks
from fraudsieve.report.marks import FAINT, INK, RULE, Legend
from fraudsieve.report.plots import Pairs, Plot

SIZE: Final = (4.6, 3.7)
"""Inches, at which text is legible on a phone. A chart grows if its labels need more room."""
WIDE_SIZE: Final = (9.2, 8.0)
_LEGEND_LETTERS: Final = 13
"""How many letters of a legend fit in an inch. An entry's mark takes the room of six."""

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
    "legend.handlelength": 2.2,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.8,
}


@dataclass(frozen=True)
class Chart:
    title: str
    reading: str
    svg: Markup
    wide: bool


def draw(plot: Plot) -> Chart:
    text, wide = io.StringIO(), isinstance(plot, Pairs)
    with mpl.rc_context(_STYLE | {"svg.hashsalt": repr(plot)[:500]}), warnings.catch_warnings():
        # Matplotlib only measures the text; the browser has the fonts to draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=WIDE_SIZE if wide else SIZE)
        _add_legend(figure, marks.fill(figure, plot))
        frame = Bbox.union([figure.bbox_inches, figure.get_tightbbox().padded(0.03)])
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=unsigned, bbox_inches=frame, transparent=True)
    document = text.getvalue()
    # Group ids repeat from chart to chart, and a page may use an id only once.
    svg = re.sub(r'<g id="[^"]*"', "<g", document[document.index("<svg") :])
    return Chart(plot.title, plot.reading, Markup(svg), wide)


def _add_legend(figure: Figure, legend: Legend) -> None:
    if not legend:
        return
    names = [marks.shortened(name, 44) for name in legend]
    room = _LEGEND_LETTERS * figure.get_figwidth()
    one_line = sum(len(name) + 6 for name in names) <= room
    figure.legend(
        list(legend.values()),
        names,
        loc="lower left",
        bbox_to_anchor=(0, 0.97),
        ncols=len(names) if one_line else max(int(room // (max(map(len, names)) + 6)), 1),
    )
