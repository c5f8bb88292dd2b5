"""Guessing which column is the label, the time, the amount, the id, the status and the currency."""

from collections.abc import Callable, Sequence

from fraudsieve.tables import vocabulary as known
from fraudsieve.tables.cells import Unreadable
from fraudsieve.tables.dates import written_date
from fraudsieve.tables.keys import category, texts
from fraudsieve.tables.limits import MOST_CLASSES, tolerated
from fraudsieve.tables.names import words
from fraudsieve.tables.numbers import currency_code
from fraudsieve.tables.shapes import MOSTLY, Shape
from fraudsieve.tables.statuses import says_failure

NEARLY_ALL = 0.99
MOST_CURRENCIES = 200

_THINGS = frozenset().union(*known.THINGS, known.SENDER, known.RECEIVER)
_PLAINLY = known.TRANSACTION | known.FILLERS


def guess_label(shapes: Sequence[Shape]) -> str | None:
    """The one column that is named as a label and nothing else, if there is just one."""
    found = [
        shape.name
        for shape in shapes
        if shape.words & known.LABEL
        and shape.words <= known.LABEL | known.LABEL_FILLERS
        and 2 <= shape.distinct <= MOST_CLASSES
    ]
    return found[0] if len(found) == 1 else None


def guess_time(shapes: Sequence[Shape]) -> str | None:
    """A column, or columns joined by a plus. Real dates come before counters."""
    filled = [shape for shape in shapes if shape.filled >= MOSTLY * len(shape.cells)]
    dates = [
        shape
        for shape in filled
        if shape.dated
        and not shape.words & known.LABEL_NEWS
        and (not shape.words & known.OTHER_TIME or shape.words <= _PLAINLY | known.TIME | {"card"})
    ]
    clocks = [shape for shape in filled if shape.type == "clock" or _is_clock_in_figures(shape)]
    if dates:
        best = max(dates, key=_time_merit)
        parts = [best]
        if not best.has_clock:
            parts += _time_of_day(best, clocks, filled)
        return _with_zone(parts, filled)
    calendar = _named_parts(known.DATE_PARTS, filled)
    if len(calendar) == len(known.DATE_PARTS) and min(calendar[0].numbers, default=0) > 1900:
        return _with_zone(calendar + _time_of_day(calendar[0], clocks, filled), filled)
    counters = (
        shape.name
        for shape in filled
        if shape.type == "number"
        and shape.words & known.TIME_MARKS
        and shape.words <= known.TIME | _PLAINLY
        and not shape.constant
    )
    return next(counters, None) or _unreadable(shapes, known.TIME_MARKS, known.TIME)


def guess_label_time(shapes: Sequence[Shape]) -> str | None:
    named = (shape for shape in shapes if shape.words & known.LABEL_NEWS)
    earlier = known.OTHER_TIME | {"due"}
    return next((s.name for s in named if s.dated and not s.words & earlier), None)


def guess_amount(shapes: Sequence[Shape]) -> str | None:
    numbers = [s for s in shapes if s.type == "number" and not s.words & known.OTHER_AMOUNT]
    for names in known.AMOUNTS:
        named = [
            shape
            for shape in numbers
            if shape.words & names and not shape.words & (known.IDENTIFYING | known.TIME_MARKS)
        ]
        if named:
            return max(
                named,
                key=lambda shape: (
                    shape.filled >= MOSTLY * len(shape.cells),
                    -len(shape.words - names - _PLAINLY - {"paid"}),
                ),
            ).name
    signed = (s for s in numbers if any(sign in "".join(s.texts[:20]) for sign in "$€£¥₹"))
    return next((shape.name for shape in signed), None) or _unreadable(shapes, known.AMOUNTS[0])


def guess_id(shapes: Sequence[Shape], distinct_rows: Callable[[], int], files: int) -> str | None:
    """The best named column that differs on every row, copies of whole rows aside."""
    merits = {shape: _id_merit(shape, place) for place, shape in enumerate(shapes)}
    for shape in sorted(shapes, key=merits.__getitem__, reverse=True):
        rows = len(shape.cells)
        if not merits[shape] or shape.filled < MOSTLY * rows:
            continue
        if not (shape.type == "text" or shape.whole) or shape.dated or shape.cards:
            continue
        spare = tolerated(rows) // 3 if merits[shape] > 2 else 0
        if shape.distinct >= NEARLY_ALL * shape.filled - spare or is_row_number(shape, files):
            return shape.name
        copies = merits[shape] > 2 and 2 * files * shape.distinct >= rows
        if copies and shape.distinct >= NEARLY_ALL * distinct_rows() - spare:
            return shape.name
    return None


def is_row_number(shape: Shape, files: int) -> bool:
    """A count from 0 or 1, unless it is named as the transaction's id and never starts again."""
    if shape.words & known.ROW_NUMBER and shape.words <= known.ROW_NUMBER | known.IDENTIFYING:
        return shape.whole and 2 * files * shape.distinct > shape.filled
    if shape.words & known.TRANSACTION and (files == 1 or shape.distinct == shape.filled):
        return False
    return shape.counts_rows(files)


def guess_currency(shapes: Sequence[Shape], amount: str) -> str | None:
    named = [
        shape
        for shape in shapes
        if shape.words & known.CURRENCY
        and (shape.type == "text" or shape.whole)
        and shape.words.isdisjoint(known.AMOUNTS[0] | {"rate", "balance", "is", "mismatch"})
        and shape.distinct <= MOST_CURRENCIES
    ]
    own = set(words(amount)) | known.CURRENCY | _PLAINLY | {"code", "iso"}
    best = min(named, key=lambda shape: (len(shape.words - own), -len(shape.words)), default=None)
    coded = (shape for shape in shapes if shape.type == "text" and _holds_currencies(shape))
    best = best or next(coded, None)
    return best.name if best else None


def guess_status(shapes: Sequence[Shape]) -> str | None:
    """A column named as a status, or full of statuses, in which some value means failure."""
    own = known.STATUS | known.SUCCESS_FLAG | known.FAILURE
    plain = [
        shape
        for shape in shapes
        if shape.words <= own | _PLAINLY | known.STATUS_FILLERS and shape.distinct <= MOST_CLASSES
    ]
    named = sorted((s for s in plain if s.words & own), key=lambda s: not s.words & known.STATUS)
    outcomes = known.SUCCESS | known.FAILURE
    worded = [s for s in plain if all(outcomes.intersection(words(text)) for text in set(s.texts))]
    return next((shape.name for shape in named + worded if failures(shape)), None)


def failures(shape: Shape) -> tuple[str, ...]:
    """The values of a status column that mean failure."""
    values = set(texts(shape.cells.unique(), category).values.drop_nulls())
    if values <= known.NO | known.YES and not shape.words & known.RESPONSE:
        if shape.words & known.FAILURE:
            return tuple(sorted(values & known.YES))
        return tuple(sorted(values & known.NO)) if shape.words & known.SUCCESS_FLAG else ()
    if shape.words & known.RESPONSE and all(len(value) <= 3 for value in values):
        # The card networks' codes, in which zero is an approval.
        approvals = {value for value in values if not value.strip("0")}
        if 2 * sum(text in approvals for text in shape.texts) > len(shape.texts):
            return tuple(sorted(values - approvals))
    return tuple(sorted(value for value in values if says_failure(value)))


def comes_later(shape: Shape) -> bool:
    """Whether a column tells how the transaction ended, which no decision on it can know."""
    if shape.words & known.AFTERMATH and shape.words <= known.AFTERMATH | known.AFTERMATH_FILLERS:
        return True
    amended = shape.words <= known.AMENDED | known.TIME | _PLAINLY | {"last"}
    if amended and shape.words & known.AMENDED and shape.dated:
        return True
    own = shape.words & known.TRANSACTION and shape.words & (known.STATUS - known.STATE)
    return bool(own and shape.words <= known.STATUS | _PLAINLY) or guess_status([shape]) is not None


def _unreadable(
    shapes: Sequence[Shape], names: frozenset[str], others: frozenset[str] = frozenset()
) -> str | None:
    """A column of varied text that is plainly named for a role, so that parsing says its fault."""
    found = (
        shape.name
        for shape in shapes
        if shape.words & names
        and shape.words <= names | others | _PLAINLY
        and shape.type == "text"
        and shape.distinct > min(MOST_CLASSES, shape.filled // 2)
    )
    return next(found, None)


def _holds_currencies(shape: Shape) -> bool:
    values = set(shape.texts)
    return len(values) > 1 and all(currency_code(value.casefold()) for value in values)


def _time_merit(shape: Shape) -> tuple[bool, ...]:
    return (
        not shape.constant,
        not shape.words & known.LATER_TIME,
        shape.filled >= NEARLY_ALL * len(shape.cells),
        shape.words <= known.TIME | _PLAINLY,
        shape.has_clock,
        shape.type == "date",
        bool(shape.words & known.TRANSACTION),
    )


def _is_clock_in_figures(shape: Shape) -> bool:
    named = shape.words & known.TIME_MARKS and not shape.words & known.COUNTERS
    return bool(named and not shape.dated and shape.clock_digits)


def _named_parts(names: Sequence[frozenset[str]], shapes: Sequence[Shape]) -> list[Shape]:
    """The columns for year, month and day, or for hour, minute and second, as far as they go."""
    parts = []
    for name in names:
        part = next((s for s in shapes if s.words & name and s.words <= name | _PLAINLY), None)
        if part is None:
            break
        parts.append(part)
    return parts


def _time_of_day(date: Shape, clocks: Sequence[Shape], shapes: Sequence[Shape]) -> list[Shape]:
    own = [clock for clock in clocks if clock.words <= known.TIME | _PLAINLY | date.words]
    if own and not (date.type == "number" and date.serial):
        return [max(own, key=lambda clock: len(clock.words & date.words))]
    hours = _named_parts(known.CLOCK_PARTS[:1], shapes)
    return [hour for hour in hours if hour.whole and max(hour.numbers) < 24 and not date.serial]


def _with_zone(parts: list[Shape], shapes: Sequence[Shape]) -> str:
    """Add a column of zones, such as PST and PDT, to times of day that have none."""
    zoned = any(_has_zone(text) for text in parts[-1].texts[:1])
    if parts[-1].has_clock and parts[-1].type != "number" and not zoned:
        zones = [
            shape
            for shape in shapes
            if shape.words & known.ZONE
            and shape.words <= known.ZONE | known.TIME | {"horaire"}
            and shape.filled == len(shape.cells)
            and all(_has_zone(f"2000-01-01 00:00 {text}") for text in set(shape.texts))
        ]
        parts = parts + zones[:1]
    return "+".join(part.name for part in parts)


def _has_zone(text: str) -> bool:
    try:
        return written_date(text.casefold(), None).tzinfo is not None
    except Unreadable:
        return False


def _id_merit(shape: Shape, place: int) -> int:
    naming = known.IDENTIFYING | {"code"}
    if shape.words & known.TRANSACTION and shape.words <= naming | _PLAINLY | {"unique"}:
        return 5 if shape.words & naming else 1
    if shape.words and shape.words <= known.IDENTIFYING | known.FILLERS:
        numbered = any(map(str.isdigit, words(shape.name)))
        return 0 if numbered else 6 if place == 0 and shape.type == "text" else 4
    if shape.words & known.IDENTIFYING and not shape.words & _THINGS:
        return 2
    if shape.words & known.ROW_NUMBER and shape.words <= known.ROW_NUMBER | known.IDENTIFYING:
        return 1
    first_code = place == 0 and shape.type == "text" and not any(" " in t for t in shape.texts)
    return int(first_code and not shape.words & _THINGS)
