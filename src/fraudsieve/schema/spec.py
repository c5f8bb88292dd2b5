"""The spec: what each column means, and every setting of a training run.

Each flag of `train` is declared here once. The command line, the Python keywords and `spec.toml`
are all made from this class. What a user leaves out is inferred, and the completed spec is saved.
"""

from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.times import duration

ROLES, LABELS, READING = "columns", "labels", "reading the file"
COSTS, MODEL = "costs and capacity", "model"

Setting = bool | int | float | str
Kind = Literal["number", "category", "key", "time", "role", "unused"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


def flag(group: str, metavar: str, description: str) -> msgspec.Meta:
    return msgspec.Meta(description=description, extra={"group": group, "metavar": metavar})


class Column(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How one column is read.

    A `key` names a thing (a card, a device); a `category` is one of a few values; a `time` is a
    moment other than the transaction's own. A `role` column (label, id, time, label time, status)
    fills a reserved column of the records and is no input. `why` says why a column is `unused`.
    The rest are forms seen in training, which settle what a later file leaves in doubt.
    """

    kind: Kind
    why: str = ""
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    serial: bool = False
    """Whether numbers in this column of times are a spreadsheet's count of days."""
    optional: bool = False
    """Whether this amount is commonly blank, so that a blank is no fault."""
    currency: str = ""
    """The one currency whose sign stood beside this amount."""
    within: str = ""
    """The amount whose signs fill this column, in a table with no column of currencies."""
    sides: tuple[str, ...] = ()
    """The columns of money out and money in, where this amount is whichever of them is filled."""
    digits: int = 0
    """The width of a time of day in figures, which may lack its first zeros: 6 for 93005."""
    guessed: bool = False
    """Whether this status's failures were found by their words, so that new such words count."""
    long_numbers: bool = False
    """Whether these ids or numbers are long, and kept though a few pass for card numbers."""


class Spec(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    label: Annotated[str | None, flag(ROLES, "COL", "what each row turned out to be")] = None
    time: Annotated[str | None, flag(ROLES, "COL[+COL]", "when it happened")] = None
    amount: Annotated[str | None, flag(ROLES, "COL[+COL]", "the money at stake")] = None
    id: Annotated[str | None, flag(ROLES, "COL", "the transaction's own id")] = None
    entity: Annotated[
        tuple[str, ...], flag(ROLES, "COL[+COL]", "a customer, card or device to keep history for")
    ] = ()
    sender: Annotated[str | None, flag(ROLES, "COL", "the account that pays")] = None
    receiver: Annotated[str | None, flag(ROLES, "COL", "the account that is paid")] = None
    status: Annotated[str | None, flag(ROLES, "COL", "whether it went through")] = None
    failed: Annotated[tuple[str, ...], flag(ROLES, "VALUE", "a status that means failure")] = ()
    currency: Annotated[str | None, flag(ROLES, "COL", "the amount's currency")] = None
    text: Annotated[tuple[str, ...], flag(ROLES, "COL", "free text, such as a memo")] = ()
    drop: Annotated[tuple[str, ...], flag(ROLES, "COL", "leave this column out")] = ()
    keep: Annotated[tuple[str, ...], flag(ROLES, "COL", "use a column that would be left out")] = ()

    label_delay: Annotated[str, flag(LABELS, "7d", "how long a label takes to be known")] = "7d"
    label_time: Annotated[str | None, flag(LABELS, "COL", "when each label arrived")] = None
    labels_as_of: Annotated[
        str | None, flag(LABELS, "DATE", "when the labels were exported (default: today)")
    ] = None
    train_from: Annotated[
        str | None, flag(LABELS, "DATE", "earlier rows feed history but are not trained on")
    ] = None
    classes: Annotated[
        tuple[str, ...], flag(LABELS, "LOW,MID,HIGH", "the classes by rising risk, normal first")
    ] = ()
    normal: Annotated[
        str | None, flag(LABELS, "VALUE", "the normal class, when the others have no order")
    ] = None
    unlabelled: Annotated[str | None, flag(LABELS, "VALUE", "the label that means unknown")] = None

    time_unit: Annotated[
        Literal["us", "ms", "s", "m", "h", "d"] | None,
        flag(READING, "UNIT", "the unit of a numeric time: us, ms, s, m, h or d"),
    ] = None
    timezone: Annotated[str, flag(READING, "ZONE", "the zone of times without one")] = "UTC"
    date_order: Annotated[DateOrder | None, flag(READING, "ORDER", "dmy, mdy or ymd")] = None
    decimal: Annotated[
        DecimalMark | None, flag(READING, "MARK", "the decimal mark: a point or a comma")
    ] = None
    sheet: Annotated[str | None, flag(READING, "NAME", "the sheet of a workbook")] = None

    review_cost: Annotated[float | None, flag(COSTS, "N", "what one review costs")] = None
    false_block_cost: Annotated[
        float | None, flag(COSTS, "N", "what blocking a good customer costs")
    ] = None
    review_rate: Annotated[
        float | None, flag(COSTS, "0.01", "the largest share of rows that analysts can review")
    ] = None

    model: Annotated[str, flag(MODEL, "NAME", "the kind of model (default: boosted)")] = "boosted"
    text_model: Annotated[
        str | None, flag(MODEL, "DIR", "a student from `text train`, to normalise text with")
    ] = None
    plain_text: Annotated[bool, flag(MODEL, "", "take text as written, without grammars")] = False
    seed: Annotated[int, flag(MODEL, "N", "the seed of every random choice")] = 0
    settings: Annotated[
        dict[str, Setting], flag(MODEL, "NAME=VALUE", "a setting of the chosen model")
    ] = {}

    ordered: bool = True
    """Whether the classes after the first rise in risk. Only the last of ordered classes blocks."""
    timing: Literal["clock", "order", "none"] = "none"
    """What the time gives: real times, only the order of rows, or nothing."""
    id_is_row_number: bool = False
    """A row number labels the output, but says nothing about which rows are the same."""
    windows: tuple[str, str, str, str] = ("1h", "1d", "7d", "30d")
    horizon: str = "90d"
    amount_scale: float | None = None
    """History counts amounts in whole units of 1 / scale, so that its sums are exact."""
    amount_cap: int = 2**31 - 1
    """The most units that one amount adds to a sum."""
    rates: dict[str, float] = {}
    """What one unit of each currency is worth. Estimated from typical amounts when left out."""
    secret_fingerprint: str | None = None
    """Identifies the secret that turned card numbers into tokens, if there were any."""
    columns: dict[str, Column] = {}
    """Every column of the training table. Empty until roles have been inferred."""

    def __post_init__(self) -> None:
        for name in ("review_cost", "false_block_cost"):
            if not 0 <= (getattr(self, name) or 0) < float("inf"):
                raise InputError(f"--{name.replace('_', '-')} must be zero or more.")
        if not 0 <= (self.review_rate or 0) <= 1:
            raise InputError("--review-rate is a share between 0 and 1, such as 0.01.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must be between 0 and {2**31 - 1}.")
        if not 0 < self.amount_cap < 2**31 or (self.amount_scale or 1) <= 0:
            raise InputError("amount_scale must be positive, and amount_cap from 1 to 2147483647.")
        if min(*self.window_spans, self.horizon_span) <= 0:
            raise InputError("Every window in the spec must be longer than zero.")
        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(
                f"--timezone {self.timezone!r} is unknown; use a name such as Europe/Paris."
            ) from None

    @property
    def delay(self) -> int:
        return duration(self.label_delay, "--label-delay")

    @property
    def window_spans(self) -> list[int]:
        return [duration(window, "A window") for window in self.windows]

    @property
    def horizon_span(self) -> int:
        """The horizon, stretched if need be to cover the longest window after the label delay."""
        return max(duration(self.horizon, "The horizon"), self.delay + max(self.window_spans))

    @property
    def fields(self) -> list[str]:
        """The columns that a model may read, in the order of `Event.values`."""
        return self.of_kind("number", "category", "key", "time")

    def of_kind(self, *kinds: Kind) -> list[str]:
        return [name for name, column in self.columns.items() if column.kind in kinds]

    def parts(self, joined: str) -> list[str]:
        """The columns in `card+address`. A column's own name may hold a plus."""
        return [joined] if joined in self.columns else joined.split("+")

    def to_toml(self) -> bytes:
        given = {
            key: value for key, value in msgspec.to_builtins(self).items() if value is not None
        }
        return msgspec.toml.encode(given)


def make_spec(file: str | Path | None = None, **flags: Any) -> Spec:
    """The spec that flags describe, on top of a saved one if `file` is given."""
    given = {name: value for name, value in flags.items() if value is not None}
    if isinstance(given.get("classes"), str):
        given["classes"] = [name.strip() for name in given["classes"].split(",")]
    for name in ("entity", "failed", "text", "drop", "keep"):
        if isinstance(given.get(name), str):
            given[name] = [given[name]]
    for name in ("classes", "failed"):
        if name in given:
            given[name] = [str(value) for value in given[name]]
    for name in ("normal", "unlabelled", "labels_as_of", "train_from", "text_model"):
        if name in given:
            given[name] = str(given[name])
    try:
        saved = msgspec.toml.decode(Path(file).read_bytes()) if file else {}
        return msgspec.convert(saved | given, Spec)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(f"{file or 'The settings'} cannot be used: {error}.") from None
