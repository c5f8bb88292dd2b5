"""Every measure, with its name and its words. Nothing else in the project describes a feature.

In a title or phrase: {who} is the entity, {span} a window ("30 days") and {spanned} its adjective
("30-day"), {field} a column and {raw} its value on this row, {amount} the row's amount, and the
feature's own value is {n} (a count), {x} (a ratio), {money}, {share}, {time} (seconds) or {days}.
"""

from dataclasses import dataclass
from enum import IntEnum, auto

from fraudsieve.schema.feature import Family


class Measure(IntEnum):
    """Saved models refer to a measure by its name, never by its number."""

    VALUE = 0
    CONVERTED = auto()
    FRACTION = auto()
    HOUR = auto()
    WEEKDAY = auto()
    ELAPSED = auto()
    COUNT = auto()
    SUM = auto()
    MEAN = auto()
    DEVIATION = auto()
    MAXIMUM = auto()
    OVER_MEAN = auto()
    ZSCORE = auto()
    FAILURE_RATE = auto()
    LAST_MEAN = auto()
    LAST_DEVIATION = auto()
    OVER_LAST_MEAN = auto()
    OVER_PREVIOUS = auto()
    SINCE_PREVIOUS = auto()
    AGE = auto()
    EVENTS = auto()
    KNOWN = auto()
    FRAUDS = auto()
    FRAUD_RATE = auto()
    YOUNG_FRAUDS = auto()
    SINCE_FRAUD = auto()
    FRAUD_AMOUNT = auto()
    RUN_LENGTH = auto()
    RUN_AGE = auto()
    CLEAN_SINCE = auto()
    SINCE_CLEAN = auto()
    OVER_GOOD = auto()
    GOOD_ZSCORE = auto()
    PEAK_OVER_GOOD = auto()
    NEW = auto()
    SEEN = auto()
    DISTINCT = auto()
    INFLOW = auto()
    OUTFLOW = auto()
    FLOW_RATIO = auto()
    SINCE_CREDIT = auto()
    OVER_CREDIT = auto()


@dataclass(frozen=True)
class Entry:
    """`phrase` states the value in a reason; `blank` and `zero` replace it for those values.

    `needs` names the roles without which the measure does not exist.
    """

    family: Family
    title: str
    phrase: str
    blank: str = "this {who} has no history to compare with"
    zero: str = ""
    needs: tuple[str, ...] = ()
    windowed: bool = False


_AMOUNT = ("amount",)
_QUIET = "this {who} had no other transaction in {span}"
_FIRST = "this {who} has no earlier transaction on record"
_NO_FRAUD = "this {who} has no known fraud"
_NO_GOOD = "this {who} has no known-good transaction yet"
_NO_CREDIT = "this {who} has received no money on record"


def _row(title: str, phrase: str, *needs: str) -> Entry:
    return Entry("row", title, phrase, "{field} is blank", needs=needs)


def _amounts(title: str, phrase: str) -> Entry:
    return Entry("windows", title, phrase, _QUIET, needs=_AMOUNT, windowed=True)


def _flow(title: str, phrase: str, *, windowed: bool) -> Entry:
    return Entry("flow", title, phrase, _NO_CREDIT, needs=_AMOUNT, windowed=windowed)


OPAQUE = {
    Measure.MEAN,
    Measure.DEVIATION,
    Measure.ZSCORE,
    Measure.LAST_MEAN,
    Measure.LAST_DEVIATION,
    Measure.KNOWN,
    Measure.GOOD_ZSCORE,
}
"""Measures that tell an analyst little, and give way in reasons to a plainer one nearby."""
AGAINST_USUAL = {
    Measure.OVER_MEAN,
    Measure.ZSCORE,
    Measure.OVER_LAST_MEAN,
    Measure.OVER_PREVIOUS,
    Measure.OVER_GOOD,
    Measure.GOOD_ZSCORE,
}
"""Measures that all say that the amount is unusual, whichever entity they are of."""

CATALOGUE: dict[Measure, Entry] = {
    Measure.VALUE: _row("{field}", "{field} is {raw}"),
    Measure.CONVERTED: _row(
        "amount in the main currency", "amount is about {money} in the main currency", "currency"
    ),
    Measure.FRACTION: _row("amount's fractional part", "amount {amount} ends in {x:.2f}", "amount"),
    Measure.HOUR: _row("hour of the day", "it happened in the hour from {n:02}:00", "time"),
    Measure.WEEKDAY: _row("day of the week", "it happened on a {weekday}", "time"),
    Measure.ELAPSED: _row("days since {field}", "{field} is {days} from the transaction", "time"),
    Measure.COUNT: Entry(
        "windows",
        "{who}: transactions in {span}",
        "this {who} had {n} other transaction{s} in {span}",
        zero=_QUIET,
        windowed=True,
    ),
    Measure.SUM: _amounts("{who}: {spanned} total", "this {who}'s {spanned} total is {money}"),
    Measure.MEAN: _amounts("{who}: {spanned} mean", "this {who}'s {spanned} mean is {money}"),
    Measure.DEVIATION: _amounts(
        "{who}: {spanned} deviation", "this {who}'s amounts varied by {money} over {span}"
    ),
    Measure.MAXIMUM: _amounts(
        "{who}: {spanned} maximum", "this {who}'s largest amount in {span} is {money}"
    ),
    Measure.OVER_MEAN: _amounts(
        "{who}: amount over {spanned} mean",
        "amount {amount} is {x} times this {who}'s {spanned} mean",
    ),
    Measure.ZSCORE: Entry(
        "windows",
        "{who}: {spanned} z-score",
        "amount {amount} is {x} deviations from this {who}'s {spanned} mean",
        "this {who} had too few transactions in {span} to compare with",
        needs=_AMOUNT,
        windowed=True,
    ),
    Measure.FAILURE_RATE: Entry(
        "recent",
        "{who}: {spanned} failure rate",
        "{share} of this {who}'s transactions in {span} failed",
        _QUIET,
        needs=("status",),
        windowed=True,
    ),
    Measure.LAST_MEAN: Entry(
        "recent",
        "{who}: mean of the last 10 amounts",
        "this {who}'s last amounts average {money}",
        _FIRST,
        needs=_AMOUNT,
    ),
    Measure.LAST_DEVIATION: Entry(
        "recent",
        "{who}: deviation of the last 10 amounts",
        "this {who}'s last amounts vary by {money}",
        _FIRST,
        needs=_AMOUNT,
    ),
    Measure.OVER_LAST_MEAN: Entry(
        "recent",
        "{who}: amount over the mean of the last 10",
        "amount {amount} is {x} times the mean of this {who}'s last amounts",
        needs=_AMOUNT,
    ),
    Measure.OVER_PREVIOUS: Entry(
        "recent",
        "{who}: amount over the previous one",
        "amount {amount} is {x} times this {who}'s previous one",
        needs=_AMOUNT,
    ),
    Measure.SINCE_PREVIOUS: Entry(
        "recent",
        "{who}: seconds since the previous transaction",
        "this {who}'s previous transaction was {time} earlier",
        _FIRST,
    ),
    Measure.AGE: Entry(
        "recent", "{who}: seconds of history", "this {who}'s history goes back {time}", _FIRST
    ),
    Measure.EVENTS: Entry(
        "recent",
        "{who}: transactions on record",
        "this {who} has {n} earlier transaction{s} on record",
        zero=_FIRST,
    ),
    Measure.KNOWN: Entry(
        "labels",
        "{who}: settled transactions in {span}",
        "this {who} has {n} transaction{s} in the last settled {span}",
        windowed=True,
    ),
    Measure.FRAUDS: Entry(
        "labels",
        "{who}: frauds in {span}",
        "this {who} had {n} fraud{s} in the last settled {span}",
        windowed=True,
    ),
    Measure.FRAUD_RATE: Entry(
        "labels",
        "{who}: {spanned} fraud rate",
        "{share} of this {who}'s transactions in the last settled {span} were fraud",
        "this {who} has no transaction in the last settled {span}",
        windowed=True,
    ),
    Measure.YOUNG_FRAUDS: Entry(
        "labels",
        "{who}: frauds confirmed within the label delay",
        "this {who} has {n} freshly confirmed fraud{s}",
        needs=("label_time",),
    ),
    Measure.SINCE_FRAUD: Entry(
        "labels",
        "{who}: seconds since the last fraud",
        "this {who}'s last known fraud was {time} earlier",
        _NO_FRAUD,
    ),
    Measure.FRAUD_AMOUNT: Entry(
        "labels",
        "{who}: amount of the last fraud",
        "this {who}'s last known fraud was for {money}",
        _NO_FRAUD,
        needs=_AMOUNT,
    ),
    Measure.RUN_LENGTH: Entry(
        "labels",
        "{who}: length of the current run of frauds",
        "this {who} is on a run of {n} fraud{s}",
        zero="this {who} is not on a run of frauds",
    ),
    Measure.RUN_AGE: Entry(
        "labels",
        "{who}: seconds since the current run of frauds began",
        "this {who}'s current run of frauds began {time} earlier",
        "this {who} is not on a run of frauds",
    ),
    Measure.CLEAN_SINCE: Entry(
        "labels",
        "{who}: clean transactions since the last fraud",
        "this {who}'s clean record is {n} transaction{s} long",
        zero="this {who} has no clean record",
    ),
    Measure.SINCE_CLEAN: Entry(
        "labels",
        "{who}: seconds since the last known-good transaction",
        "this {who}'s last known-good transaction was {time} earlier",
        _NO_GOOD,
    ),
    Measure.OVER_GOOD: Entry(
        "labels",
        "{who}: amount over the known-good mean",
        "amount {amount} is {x} times the mean of this {who}'s known-good amounts",
        _NO_GOOD,
        needs=_AMOUNT,
    ),
    Measure.GOOD_ZSCORE: Entry(
        "labels",
        "{who}: z-score among known-good amounts",
        "amount {amount} is {x} deviations from this {who}'s known-good amounts",
        "this {who} has too few known-good transactions to compare with",
        needs=_AMOUNT,
    ),
    Measure.PEAK_OVER_GOOD: Entry(
        "labels",
        "{who}: {spanned} maximum over the known-good mean",
        "this {who}'s largest amount in {span} was {x} times its known-good mean",
        needs=_AMOUNT,
        windowed=True,
    ),
    Measure.NEW: Entry(
        "pairs",
        "{who}: new {field}",
        "{field} {raw} is new for this {who}",
        "{field} is blank",
        zero="{field} {raw} is not new for this {who}",
    ),
    Measure.SEEN: Entry(
        "pairs",
        "{who}: times seen with this {field}",
        "this {who} was seen with {field} {raw} {n} time{s} before",
        "{field} is blank",
        zero="{field} {raw} is new for this {who}",
    ),
    Measure.DISTINCT: Entry(
        "pairs",
        "{who}: different values of {field}",
        "this {who} was seen with {n} different {field} value{s}",
        zero=_FIRST,
    ),
    Measure.INFLOW: _flow(
        "{who}: received in {span}", "this {who} received {money} in {span}", windowed=True
    ),
    Measure.OUTFLOW: _flow(
        "{who}: sent in {span}", "this {who} sent {money} in {span}", windowed=True
    ),
    Measure.FLOW_RATIO: Entry(
        "flow",
        "{who}: sent over received in {span}",
        "this {who} is sending on {x} times what it received in {span}",
        "this {who} received nothing in {span}",
        needs=_AMOUNT,
        windowed=True,
    ),
    Measure.SINCE_CREDIT: _flow(
        "{who}: seconds since the last credit",
        "this {who} last received money {time} earlier",
        windowed=False,
    ),
    Measure.OVER_CREDIT: _flow(
        "{who}: amount over the last credit",
        "amount {amount} is {x} times what this {who} last received",
        windowed=False,
    ),
}
