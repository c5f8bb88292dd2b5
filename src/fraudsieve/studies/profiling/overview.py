"""What a table holds: its classes, how it runs over time, its columns and their blanks."""

from typing import Final

import numpy as np
import polars as pl

from fraudsieve.evaluation.assessment import percent
from fraudsieve.evaluation.intervals import proportion
from fraudsieve.report.document import Cell, Section, Table
from fraudsieve.report.plots import Axis, Bars, Lines, Plot, Series
from fraudsieve.schema.arrays import Floats, Ints
from fraudsieve.schema.times import DAY, HOUR
from fraudsieve.studies.profiling.view import View

_MOST_PERIODS, _MOST_FOLLOWED, _MOST_BARS = 60, 2, 15
_PERIODS: Final = {
    "hour": HOUR,
    "6 hours": 6 * HOUR,
    "day": DAY,
    "week": 7 * DAY,
    "30 days": 30 * DAY,
}
_ROWS_IN_A_PERIOD = 20


def balance(view: View) -> Section:
    total = len(view.data.records)
    counts = {name: int(rows.sum()) for name, rows in view.classes.items()}
    rows: dict[str, dict[str, Cell]] = {
        name: {"Rows": count, "Share": percent(count / total)} for name, count in counts.items()
    }
    table = Table("Rows of each class", "The first class is normal.", "Class", rows, summary=True)
    bars = Bars(
        "Rows of each class",
        "The shorter the bars of fraud, the less accuracy says about a model.",
        Axis("Rows", "whole"),
        "Class",
        list(counts),
        {"Rows": list(counts.values())},
    )
    return Section("Classes", "", {"classes": table}, [bars])


def over_time(view: View) -> Section:
    if view.data.spec.timing == "none":
        return Section("Over time", notes=["The table has no time; name its column with --time."])
    each, axis, starts, period = _periods(view)
    rows = np.bincount(period)

    def line(name: str, values: Floats, look: int = 0) -> Series:
        known = ~np.isnan(values)
        return Series(name, starts[known].tolist(), values[known].tolist(), look=look)

    charts: list[Plot] = []
    if view.data.spec.label:
        _, *shares = (
            line(name, np.bincount(period, own) / rows, look)
            for look, (name, own) in enumerate(view.classes.items())
        )
        reading = f"Each class's share of the rows in each {each}. A fall at the very end often "
        reading += "means that labels have not arrived yet."
        y = Axis("Share of rows", "share", limits=(0, None))
        charts.append(Lines("Class balance", reading, axis, y, shares))
    if view.data.spec.timing == "clock":
        reading = f"Rows in each {each} that has any. The first and the last may be incomplete."
        y = Axis("Rows", "whole", limits=(0, None))
        charts.append(Lines("Volume", reading, axis, y, [line("Rows", rows.astype(np.float64))]))
    for name in view.ranked("number")[:_MOST_FOLLOWED]:
        frame = pl.DataFrame({"period": period, "value": view.data.records[name]})
        medians = frame.group_by("period").median().sort("period")["value"].to_numpy()
        reading = f"The median in each {each}. A step or a drift will age a model quickly."
        from_zero = (0, 1.15 * float(medians.max())) if np.all(medians > 0) else (None, None)
        y = Axis(f"Median {name}", limits=from_zero)
        charts.append(Lines(f"{name} over time", reading, axis, y, [line(y.label, medians)]))
    return Section("Over time", charts=charts)


def _periods(view: View) -> tuple[str, Axis, Floats, Ints]:
    """What a period is called, the axis, where on it each period starts, and each row's period."""
    times = view.data.times
    most = min(max(len(times) // _ROWS_IN_A_PERIOD, 2), _MOST_PERIODS)
    if view.data.spec.timing == "clock":
        # A few wrong dates must not squeeze all the others into one period.
        low, high = np.quantile(times, [0.001, 0.999], method="nearest")
        fitting = (name for name, span in _PERIODS.items() if high - low <= most * span)
        each = next(fitting, list(_PERIODS)[-1])
        numbers, period = np.unique(times.clip(low, high) // _PERIODS[each], return_inverse=True)
        return each, Axis("Time (UTC)", "day"), numbers * _PERIODS[each] / DAY, period
    numbers, period = np.unique(np.arange(len(times)) * most // len(times), return_inverse=True)
    return "stretch", Axis("Place in the order of time", "share"), numbers / most, period


def columns(view: View) -> Section:
    spec, records = view.data.spec, view.data.records
    rows: dict[str, dict[str, Cell]] = {}
    for name in spec.fields:
        column, kind = records[name], "text" if name in spec.text else spec.columns[name].kind
        rows[name] = {"Kind": kind, "Blank": column.null_count()}
        rows[name]["Different values"] = column.drop_nulls().n_unique()
        if kind == "number":
            figures = column.min(), column.median(), column.mean(), column.max()
            for heading, figure in zip(
                ("Least", "Median", "Mean", "Greatest"), figures, strict=True
            ):
                rows[name][heading] = figure if isinstance(figure, float) else None
    reading = "A key names a thing, such as a customer or a device; a category has few values."
    tables = {
        "columns": Table("Columns that a model can read", reading, "Column", rows, summary=True)
    }
    gappy = sorted(spec.fields, key=lambda name: -records[name].null_count())[:_MOST_BARS]
    blanks = {
        name: records[name].is_null().to_numpy() for name in gappy if records[name].has_nulls()
    }
    if not blanks:
        return Section("Columns", "No value is missing.", tables)
    chart = Bars(
        "Missing values",
        "The share of each class's rows that are blank, with 95% intervals. A column whose blanks "
        "differ by class may be filled in after the decision.",
        Axis("Rows that are blank", "share", limits=(0, None)),
        "Column",
        list(blanks),
        {
            group: [proportion(blank[own].sum(), own.sum()) for blank in blanks.values()]
            for group, own in view.classes.items()
        },
    )
    return Section("Columns", "", tables, [chart])
