"""Rules and lists, which overrule the model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import msgspec
import numpy as np

from fraudsieve.policy.conditions import Conditions
from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.feature import Feature
from fraudsieve.schema.records import ACTIONS, ALLOW, BLOCK, REVIEW, Value
from fraudsieve.schema.spec import Spec

MOST_RULES = 500
SCORE = "score"
_PRECEDENCE = [ALLOW, BLOCK, REVIEW]
"""An allow rule is an exception that someone made on purpose, so it comes first."""
_DECADES = 10.0 ** np.arange(-8, 7)
_SCALES = 10.0 ** np.arange(15, -1, -1)
"""What puts seven digits before the point, for a number below each decade and for the rest."""


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A rule in `shadow` is recorded where it matches, and does not act."""

    name: str
    condition: str
    action: Literal["allow", "review", "block"]
    shadow: bool = False


class Listing(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A canonical value of a field on the allow list or the block list.

    It covers transactions dated before `expires`, so a replay gives the same answer at any time.
    """

    field: str
    value: str
    action: Literal["allow", "block"]
    expires: int | None = None
    note: str = ""


Lists = Mapping[str, Mapping[str, Listing]]
"""Listings by field, and then by value."""


class Fields(Protocol):
    """The values behind the rows of a feature matrix."""

    def column(self, name: str) -> Sequence[Value]: ...

    def times(self) -> Sequence[int | None]: ...

    def rows(self, which: Ints) -> Iterable[list[Value]]:
        """Some rows' values, in the order of `Spec.fields`."""


@dataclass
class Rulings:
    """By row: the action that overrules the model, why, and the name of each rule that matched."""

    actions: dict[int, int] = field(default_factory=dict)
    reasons: dict[int, list[str]] = field(default_factory=dict)
    matched: dict[int, list[str]] = field(default_factory=dict)


class Rulebook:
    """The block list comes first, then the allow list, and then the rules.

    Raises InputError for a rule that this model's fields and features cannot run.
    """

    def __init__(
        self, rules: Iterable[Rule], lists: Lists, spec: Spec, features: Sequence[Feature]
    ) -> None:
        self.lists = lists
        self._rules = sorted(rules, key=lambda rule: _PRECEDENCE.index(ACTIONS.index(rule.action)))
        if len(self._rules) > MOST_RULES:
            raise InputError(f"There can be at most {MOST_RULES} rules; remove some.")
        self._fields = {name: name in spec.of_kind("key", "category") for name in spec.fields}
        self._columns = {feature.name: column for column, feature in enumerate(features)}
        types = dict.fromkeys([*self._columns, SCORE], False) | self._fields
        self._conditions = Conditions([rule.condition for rule in self._rules], types)
        self.wanted = np.zeros(len(features), bool)
        """The columns of the feature matrix that the rules read."""
        used = [name for name in self._conditions.names if name not in self._fields]
        self.wanted[[self._columns[name] for name in used if name != SCORE]] = True
        self._read = [features[column].name for column in self.wanted.nonzero()[0].tolist()]

    def __bool__(self) -> bool:
        return bool(self._rules) or any(self.lists.values())

    def apply(self, rows: Matrix, scores: Floats, fields: Fields) -> Rulings:
        rulings = Rulings()
        if self._rules:
            self._apply_rules(rows, scores, fields, rulings)
        for action in ("allow", "block"):
            for name, listings in self.lists.items():
                if listings and name in self._fields:
                    _apply_list(action, listings, fields.column(name), fields, rulings)
        return rulings

    def _apply_rules(self, rows: Matrix, scores: Floats, fields: Fields, rulings: Rulings) -> None:
        read = _as_decimals(rows[:, self.wanted]).T.tolist() if self._read else []
        values = dict(zip(self._read, read, strict=True)) | {SCORE: scores.tolist()}
        columns = [
            fields.column(name) if name in self._fields else values[name]
            for name in self._conditions.names
        ]
        matches = self._conditions.match(columns, len(rows))
        for row, number in np.argwhere(matches).tolist():
            rule = self._rules[number]
            rulings.matched.setdefault(row, []).append(rule.name)
            action = ACTIONS.index(rule.action)
            if not rule.shadow and rulings.actions.setdefault(row, action) == action:
                rulings.reasons.setdefault(row, []).append(f'rule "{rule.name}" says {rule.action}')


def _as_decimals(features: Matrix) -> Floats:
    """Features have 32 bits, in which 99.99 is 99.98999786 and fails `>= 99.99`. This gives each
    the decimal of up to seven digits that it stands for, if there is one."""
    exact = features.astype(np.float64)
    scales = _SCALES[np.searchsorted(_DECADES, np.abs(exact), "right")]
    decimals = np.rint(exact * scales) / scales
    return np.where(decimals.astype(np.float32) == features, decimals, exact)


def _apply_list(
    action: str,
    listings: Mapping[str, Listing],
    values: Sequence[Value],
    fields: Fields,
    rulings: Rulings,
) -> None:
    listed = [(row, listings[str(value)]) for row, value in enumerate(values) if value in listings]
    times = fields.times() if listed else ()
    for row, listing in listed:
        expired = listing.expires is not None and (times[row] or 0) >= listing.expires
        if listing.action == action and not expired:
            rulings.actions[row] = ACTIONS.index(action)
            rulings.reasons[row] = [f"{listing.field} {listing.value} is on the {action} list"]
