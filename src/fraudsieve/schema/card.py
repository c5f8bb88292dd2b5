"""The model card: where a model came from, for whoever has to trust it."""

import msgspec

from fraudsieve.schema.findings import Coefficient, Epoch
from fraudsieve.schema.spec import Setting


class Period(msgspec.Struct, frozen=True):
    """One part of the split. `start` and `end` are ISO times, where the table has real ones."""

    name: str
    rows: int
    frauds: int
    start: str | None = None
    end: str | None = None


class Importance(msgspec.Struct, frozen=True):
    """A feature's share of all movement in the scores of held-out rows."""

    name: str
    title: str
    share: float


class Card(msgspec.Struct, frozen=True, kw_only=True):
    """`split`, `policy` and each of `notes` are whole sentences.

    `left_out` maps a column to why it is unused. `doubts` maps a column that comes close to
    reproducing the label to the evidence. `set_aside` counts broken rows by cause.
    """

    model: str
    created: str
    sources: list[str]
    fingerprint: str
    rows: int
    split: str
    periods: list[Period]
    policy: str
    settings: dict[str, Setting]
    versions: dict[str, str]
    importance: list[Importance]
    left_out: dict[str, str] = {}
    doubts: dict[str, str] = {}
    set_aside: dict[str, int] = {}
    notes: list[str] = []
    curve: list[Epoch] = []
    coefficients: list[Coefficient] = []
