"""Times as microseconds: from written dates, epochs, offsets and spreadsheets' counts of days."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from fraudsieve.schema.spec import Column, DateOrder, DecimalMark, Spec
from fraudsieve.schema.times import DAY, EPOCH, SECOND, UNITS, from_datetime
from fraudsieve.tables.cells import ABSENT, Parsed, Unreadable, blank, patch, spell, tidy, where
from fraudsieve.tables.dates import NOT_A_TIME, written_date
from fraudsieve.tables.numbers import number

LATEST = from_datetime(datetime(2100, 1, 1, tzinfo=UTC))
EPOCH_SECONDS = (3e8, LATEST / SECOND)
"""From 1979 to 2100. A thousand times as much is milliseconds, and so on: the spans never meet."""
SERIAL_DAYS = (25_569, 73_051)
"""From 1970 to 2100, in days since the last but one of 1899."""
ORDER_SCALE = 1_000
"""A time that gives only order keeps three decimals."""

_MICROSECOND = timedelta(microseconds=1)
_NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[-+]\d\d:[0-5]\d)?", re.ASCII
).fullmatch
_NUMERIC = re.compile(r"[-+]?[0-9]+(?:[.,][0-9]+)*(?:e[-+]?[0-9]+)?").fullmatch
_DOTTED = re.compile(r"\d+\.\d\d?\.\d{2,4}").fullmatch
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:\d{4}|\d{6})?").fullmatch
_MIDNIGHT = r"[ T]00:00:00(?:\.0+)?$"
_DATE_FORMATS = {
    None: ("%Y-%m-%d", "%Y/%m/%d", "%Y %m %d", "%Y%m%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"),
    "dmy": ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"),
    "mdy": ("%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"),
}
_CLOCK_FORMATS = (
    " %H:%M:%S", "T%H:%M:%S", " %H:%M:%S%.f", "T%H:%M:%S%.f", "T%H:%M:%SZ", "T%H:%M:%S%.fZ",
    "T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z", " %H:%M:%S%.f %z", " %H:%M:%S%.f UTC", " %H:%M",
    " %I:%M:%S %p", " %I:%M %p", " %H%M%S", "",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Clock:
    """How one column's times are read.

    `scale` is the microseconds in one unit of a number; without it a number is an epoch. Only a
    transaction's own time is `bounded` to 1970-2099, since a birth or an expiry may lie outside.
    """

    zone: str = "UTC"
    order: DateOrder | None = None
    decimal: DecimalMark | None = None
    scale: int | None = None
    serial: bool = False
    counter: bool = False
    bounded: bool = False

    def moment(self, value: Any) -> int | None:
        """A value's time. The hour that repeats in autumn is read as its first pass."""
        if type(value) is str and not self.counter and _ISO(value):
            try:
                return self._placed(datetime.fromisoformat(value))
            except ValueError:
                pass
        text = tidy(spell(value)).casefold()
        if text in ABSENT or text.startswith("0000-00-00"):
            return None
        if _NUMERIC(text) and not _DOTTED(text):
            return self._counted(value, text)
        if self.counter:
            raise Unreadable("is not a number")
        return self._placed(written_date(text, self.order))

    def moments(self, cells: pl.Series) -> Parsed:
        if cells.dtype == pl.Date:
            cells = cells.cast(pl.Datetime("us"))
        if isinstance(cells.dtype, pl.Datetime) and not self.counter:
            fast = self._located(cells)
            if fast.null_count() == cells.null_count():
                return Parsed(fast)
            return patch(cells.cast(pl.String), fast, self.moment)
        if not cells.dtype.is_numeric():
            cells = cells.cast(pl.String)
        first = cells.drop_nulls().head(20).cast(pl.Float64, strict=False)
        if first.null_count() < len(first):
            return patch(cells, self._whole_numbers(cells), self.moment)
        if self.counter or cells.dtype != pl.String:
            return patch(cells, blank(pl.Int64, len(cells)), self.moment)
        return patch(cells, self._formatted(cells), self.moment)

    def _placed(self, moment: datetime) -> int:
        if moment.tzinfo is not None:
            time = (moment - EPOCH) // _MICROSECOND
        elif self.zone == "UTC":
            time = (moment - _NAIVE_EPOCH) // _MICROSECOND
        else:
            zone: tzinfo = ZoneInfo(self.zone)
            time = from_datetime(moment.replace(tzinfo=zone))
        if self.bounded and not 0 <= time < LATEST:
            raise Unreadable("is not between 1970 and 2099")
        return time

    def _counted(self, value: Any, text: str) -> int | None:
        count = number(value, self.decimal) or 0.0
        exact: int | float = int(text) if text.isdigit() else count
        if exact == int(exact):
            exact = int(exact)
        if self.scale:
            if abs(count) * self.scale >= (2**62 if self.counter else LATEST):
                raise Unreadable("is out of range")
            return round(exact * self.scale)
        for per_second in (1, 10**3, 10**6, 10**9):
            if EPOCH_SECONDS[0] <= count / per_second < EPOCH_SECONDS[1]:
                return int(exact * SECOND // per_second)
        if _COMPACT(str(exact)):
            return self._placed(written_date(str(exact), None))
        if self.serial and 0 < count < SERIAL_DAYS[1]:
            seconds = round((count - SERIAL_DAYS[0]) * DAY / SECOND)
            return self._placed(_NAIVE_EPOCH + timedelta(seconds=seconds))
        if count == 0 and not self.bounded:
            return None
        raise Unreadable(NOT_A_TIME)

    def _whole_numbers(self, cells: pl.Series) -> pl.Series:
        whole = cells.cast(pl.Int64, strict=False)
        if cells.dtype == pl.String and whole.has_nulls():
            whole = cells.str.strip_suffix(".0").cast(pl.Int64, strict=False)
        elif cells.dtype != pl.String and not cells.dtype.is_integer():
            whole = where(whole == cells, whole)
        if self.scale:
            return where(whole.is_between(0, LATEST // self.scale - 1), whole) * self.scale
        low, high = (int(bound) for bound in EPOCH_SECONDS)
        count = pl.lit(whole)
        return pl.select(
            pl.when(count.is_between(low, high - 1))
            .then(count * SECOND)
            .when(count.is_between(low * 1000, high * 1000 - 1))
            .then(count * 1000)
            .when(count.is_between(low * SECOND, high * SECOND - 1))
            .then(count)
        ).to_series()

    def _formatted(self, cells: pl.Series) -> pl.Series:
        """Parse by the format of a first cell, then of the first that it leaves, and so on."""
        times = blank(pl.Int64, len(cells))
        left = cells
        for _ in range(3):
            layout = next(filter(None, map(self._layout, left.drop_nulls().head(3))), None)
            if layout is None:
                break
            found = self._by_layout(left, layout)
            times = found if left is cells else times.fill_null(found)
            if times.null_count() - cells.null_count() < len(cells) // 100 + 1:
                break
            left = where(times.is_null(), cells)
        return times

    def _layout(self, cell: str) -> str | None:
        """A format by which Polars reads this cell just as `moment` does."""
        try:
            expected = self.moment(cell)
        except Unreadable:
            return None
        one = pl.Series([cell])
        for date in _DATE_FORMATS[None] + _DATE_FORMATS.get(self.order, ()):
            if one.str.to_date(date, strict=False, exact=False).has_nulls():
                continue
            for clock in _CLOCK_FORMATS:
                if expected is not None and self._by_layout(one, date + clock)[0] == expected:
                    return date + clock
        return None

    def _by_layout(self, cells: pl.Series, layout: str) -> pl.Series:
        parsed = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        if layout.endswith(("Z", "UTC")):
            parsed = parsed.dt.replace_time_zone("UTC")
        return self._located(parsed)

    def _located(self, moments: pl.Series) -> pl.Series:
        if self.zone != "UTC" and getattr(moments.dtype, "time_zone", None) is None:
            moments = moments.dt.replace_time_zone(
                self.zone, ambiguous="earliest", non_existent="null"
            )
        times = moments.dt.epoch("us")
        return where(times.is_between(0, LATEST - 1), times)


def repeats_an_hour(spec: Spec) -> bool:
    """Whether the table's times may need `second_pass`."""
    return spec.timing == "clock" and spec.timezone != "UTC"


def _autumn_shift(times: pl.Series, zone: str) -> pl.Series:
    local = times.cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
    later = local.dt.replace_time_zone(None).dt.replace_time_zone(zone, ambiguous="latest")
    return later.dt.epoch("us") - times


def landmarks(times: pl.Series, zone: str) -> pl.Series:
    """The few rows of a piece that `second_pass` needs, to act as it would on the whole table:
    the repeated hour and its neighbours, the ends, and one step up and one step down."""
    frame = pl.DataFrame({"time": times, "twice": _autumn_shift(times, zone) != 0})
    twice = pl.col("twice").fill_null(False)
    near = twice | twice.shift(1, fill_value=True) | twice.shift(-1, fill_value=True)
    frame = frame.with_row_index("row")
    dated = frame.drop_nulls()
    plain = dated.filter(~twice)
    steps = plain["time"].diff()
    turns = [row for found in (steps > 0, steps < 0) for row in found.arg_true().head(1)]
    parts = [frame.filter(near), dated.filter(near), *(plain[row - 1 : row + 1] for row in turns)]
    return pl.concat(parts)["row"].unique().sort()


def second_pass(times: pl.Series, zone: str) -> pl.Series:
    """In a table sorted by time, move rows to the second pass of the hour that repeats in autumn.

    Such rows show as a step back. Where moving them would not sort the table, none is moved.
    """
    shift = _autumn_shift(times, zone)
    if not shift.cast(pl.Boolean).any():
        return times
    for sign in (1, -1):
        frame = pl.DataFrame({"time": times, "shift": shift})[::sign]
        night = pl.col("shift").rle_id()
        again = (pl.col("time") < pl.col("time").cum_max()).cum_max().over(night)
        moved = frame.select(pl.col("time") + pl.col("shift") * again).to_series()
        if moved.drop_nulls().is_sorted():
            return moved[::sign]
    return times


def clock_for(spec: Spec, name: str) -> Clock:
    """The clock of a column, or of the columns joined in `spec.time`."""
    column = spec.columns.get(spec.parts(name)[0], Column("time"))
    counts = name in (spec.time, spec.label_time)
    counter = counts and spec.timing == "order"
    scale = UNITS[spec.time_unit] if counts and spec.time_unit else None
    return Clock(
        spec.timezone,
        column.date_order or spec.date_order,
        column.decimal,
        ORDER_SCALE if counter else scale,
        column.serial,
        counter,
        bounded=name == spec.time,
    )


def join(texts: Sequence[str], digits: Sequence[int]) -> str:
    """One text for a time that is spread over columns, each with its `Column.digits`."""
    parts = zip((re.sub(_MIDNIGHT, "", texts[0]), *texts[1:]), digits, strict=True)
    return " ".join(text.removesuffix(".0").zfill(width) for text, width in parts)


def joined(spec: Spec, name: str, cells: pl.DataFrame) -> pl.Series:
    """`join` for the whole columns in a name such as Date+Time; null where any is blank."""
    parts = [cells[part] for part in spec.parts(name)]
    if len(parts) == 1:
        return parts[0]
    texts = [part.cast(pl.String).str.strip_chars().replace("", None) for part in parts]
    texts[0] = texts[0].str.replace(_MIDNIGHT, "")
    texts = [t.str.strip_suffix(".0").str.zfill(spec.columns[t.name].digits) for t in texts]
    return pl.select(pl.concat_str(texts, separator=" ")).to_series()
