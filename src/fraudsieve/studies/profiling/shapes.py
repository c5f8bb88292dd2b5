"""How values are spread, by class and by category, and how columns go together."""

from itertools import combinations

import numpy as np

from fraudsieve.evaluation.intervals import proportion
from fraudsieve.report.document import Cell, Section, Table
from fraudsieve.report.plots import Axis, Bars, Pairs, Plot, Spread, Spreads
from fraudsieve.schema.arrays import Floats, Mask
from fraudsieve.studies.distributions import PERCENTILES, Scale, finite, grouped, histogram, violins
from fraudsieve.studies.profiling.view import View, correlation

_MOST_NUMBERS, _MOST_CATEGORIES, _NUMBERS_BY_CATEGORY = 8, 5, 2
_MOST_BOXES, _MOST_IN_MATRIX, _MOST_BARS = 30, 12, 20
_MOST_PAIRED, _PAIRED_ROWS, _FEW_VALUES = 5, 600, 12


def numbers(view: View) -> Section:
    names, charts = view.ranked("number"), list[Plot]()
    if not names:
        return Section("Numbers", notes=["The table has no column of numbers."])
    for name in names[:_MOST_NUMBERS]:
        groups, overlaid = (view.divided(name, by) for by in (view.classes, view.overlaid))
        if scale := Scale.of(name, *groups.values()):
            reading = "Where the outlines part, the column tells the classes apart."
            reading = reading if len(groups) > 1 else "Higher is commoner."
            charts.append(histogram(f"Histogram of {name}", reading, scale, overlaid))
            charts.append(violins(f"Spread of {name}", "Class", scale, groups))
    if len(names) > 1:
        charts += _boxes(view, names[:_MOST_BOXES])
    return Section("Numbers", _chosen(len(names), _MOST_NUMBERS), charts=charts)


def _boxes(view: View, names: list[str]) -> list[Spreads]:
    spreads = []
    for name in names:
        values = finite(view.values(name)[view.sampled])
        if len(values) and np.ptp(values):
            values = values / np.abs(values).max()
            box = (np.percentile(values, PERCENTILES) - values.mean()) / values.std()
            spreads.append(Spread(name, box.tolist()))
    reading = (
        "Every number on one scale. The dot is the median, the box holds the middle half, and the "
        "line runs from the 1st to the 99th percentile: a long one means outliers."
    )
    axis = Axis("Standard deviations from the mean")
    return [Spreads("Box plots", reading, axis, "Column", spreads)] if spreads else []


def categories(view: View) -> Section:
    names, followed = view.ranked("category"), view.ranked("number")[:_NUMBERS_BY_CATEGORY]
    if not names:
        return Section("Categories", notes=["The table has no column of categories."])
    scales = {name: Scale.of(name, view.values(name)) for name in followed}
    tables, charts = {}, list[Plot]()
    for name in names[:_MOST_CATEGORIES]:
        groups = grouped(view.data.records[name])
        rows: dict[str, dict[str, Cell]] = {
            g: {"Rows": int(own.sum())} for g, own in groups.items()
        }
        if view.data.spec.label:
            outcomes = {group: finite(view.is_fraud[own]) for group, own in groups.items()}
            rates = {group: proportion(own.sum(), len(own)) for group, own in outcomes.items()}
            reading = "The share of labelled rows that are not normal, with 95% intervals."
            axis = Axis("Fraud rate", "share", limits=(0, None))
            series = {"Fraud rate": list(rates.values())}
            charts.append(Bars(f"Fraud by {name}", reading, axis, name, list(rates), series))
            for group, rate in rates.items():
                rows[group]["Fraud rate"] = rate
        for number, scale in scales.items():
            values = {group: finite(view.values(number)[own]) for group, own in groups.items()}
            for group, own in values.items():
                rows[group][f"Mean {number}"] = float(own.mean()) if len(own) else None
            if scale:
                charts.append(violins(f"{number} by {name}", name, scale, values))
        reading = "The commonest values come first."
        tables[name] = Table(f"Rows and means by {name}", reading, name, rows, folded=True)
    return Section("Categories", _chosen(len(names), _MOST_CATEGORIES), tables, charts)


def relations(view: View) -> Section:
    names, tables, charts = view.ranked("number")[:_MOST_IN_MATRIX], {}, list[Plot]()
    if len(names) > 1:
        values = {name: view.values(name)[view.sampled] for name in names}
        found = {
            frozenset(pair): correlation(*map(values.__getitem__, pair))
            for pair in combinations(names, 2)
        }
        tables["matrix"] = Table(
            "Correlations between columns",
            "Pearson's, from -1 (orange) to 1 (blue). It sees only straight-line relations.",
            "Column",
            {a: {b: _rounded(found.get(frozenset((a, b)), 1.0)) for b in names} for a in names},
            shade="value",
        )
    signals = {signal: r for own in view.with_label.values() for signal, r in own.items()}
    if top := sorted(signals, key=lambda signal: -abs(signals[signal]))[:_MOST_BARS]:
        charts.append(
            Bars(
                "Correlation with fraud",
                "To the right, a higher number or this value goes with fraud; to the left, with "
                "normal rows. One near 1 or -1 is more likely a leak than a find.",
                Axis("Pearson's correlation"),
                "Column",
                top,
                {"Correlation": [signals[signal] for signal in top]},
            )
        )
    charts += _pairs(view)
    total = len(view.data.records)
    lead = f"On {len(view.sampled):,} rows drawn at random." if len(view.sampled) < total else ""
    notes = [] if tables or charts else ["There are too few columns that vary to relate."]
    return Section("Relations", lead, tables, charts, notes)


def _pairs(view: View) -> list[Pairs]:
    """Coloured by class or, without labels, by the first category."""
    groups: dict[str, Mask] = view.overlaid
    if len(groups) == 1 and (category := next(iter(view.ranked("category")), None)):
        groups = grouped(view.data.records[category])
    random, each = np.random.default_rng(view.data.spec.seed), max(_PAIRED_ROWS // len(groups), 1)
    picked = {
        group: random.permutation(np.flatnonzero(own))[:each] for group, own in groups.items()
    }
    # Dots of a column with few values fall on top of each other, so such columns come last.
    names, records = view.ranked("number")[:_MOST_BOXES], view.data.records
    names.sort(key=lambda name: name not in view.first and records[name].n_unique() <= _FEW_VALUES)
    scales = {
        name: scale
        for name in names[:_MOST_PAIRED]
        if (scale := Scale.of(name, *(view.values(name)[rows] for rows in picked.values())))
    }
    reading = (
        f"Each dot is a row, with at most {each} drawn from each group, so rare groups look "
        "commoner than they are. Look for regions that one colour has to itself."
    )
    points = {
        group: [_listed(scale.clipped(view.values(name)[rows])) for name, scale in scales.items()]
        for group, rows in picked.items()
    }
    axes = [scale.axis for scale in scales.values()]
    return [Pairs("Pair plot", reading, axes, points)] if len(axes) > 1 else []


def _listed(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 3) + 0.0


def _chosen(count: int, most: int) -> str:
    if count <= most:
        return ""
    return f"{most} of {count} columns, those closest to the label first; --show picks others."
