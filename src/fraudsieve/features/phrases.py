"""A feature's value on one row, in plain words."""

import calendar
import math
from collections.abc import Callable
from typing import Any

from fraudsieve.features.catalogue import CATALOGUE, Measure
from fraudsieve.features.plan import Plan, Recipe, words
from fraudsieve.schema.feature import Feature
from fraudsieve.schema.records import Value
from fraudsieve.schema.spec import Spec

_SPANS = ((86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
_LONGEST_VALUE = 60

Phrase = Callable[[float, list[Value]], str]
"""Called with the feature's value and the row's values, in the order of `Spec.fields`."""


def _money(value: float) -> str:
    return f"{value:,.2f}" if value == 0 or 0.01 <= abs(value) < 1e15 else f"{value:.3g}"


def _span(seconds: float) -> str:
    size, unit = next(span for span in _SPANS if abs(seconds) >= 2 * span[0] or span[0] == 1)
    count = round(abs(seconds) / size)
    return f"{count:,} {unit}{'' if count == 1 else 's'}"


def _shown(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    text = str(value)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"


_OF_VALUE: dict[str, Callable[[float], Any]] = {
    "n": int,
    "s": lambda value: "" if value == 1 else "s",
    "x": lambda value: float(f"{value:.2g}") if abs(value) < 1 else round(value, 1),
    "money": _money,
    "share": lambda value: f"{value:.0%}",
    "time": _span,
    "days": lambda value: _span(value * 86_400),
    "weekday": lambda value: calendar.day_name[int(value)],
}


def phrase_of(spec: Spec, plan: Plan, recipe: Recipe) -> Phrase:
    entry, fixed = CATALOGUE[Measure[recipe.measure]], words(spec, plan, recipe)
    needed = {name: show for name, show in _OF_VALUE.items() if f"{{{name}" in entry.phrase}
    place = {field: index for index, field in enumerate(spec.fields)}
    amount_at, raw_at = place.get(spec.amount or ""), place.get(recipe.field)
    is_category = recipe.measure == Measure.VALUE.name and recipe.field in plan.levels
    parts = () if recipe.kind is None else plan.kinds[recipe.kind].parts
    if recipe.kind is not None and plan.kinds[recipe.kind].accounts:
        parts = (parts[recipe.side],)

    def phrase(value: float, values: list[Value]) -> str:
        for part in parts:
            if values[place[part]] is None:
                return f"{part} is blank"
        raw = None if raw_at is None else values[raw_at]
        amount = None if amount_at is None else values[amount_at]
        filled = fixed | {"amount": _money(amount) if isinstance(amount, float) else "(blank)"}
        filled["raw"] = filled["amount"] if raw_at == amount_at else _shown(raw)
        if math.isnan(value):
            rare = is_category and raw is not None
            return (f"{entry.phrase}, which is rare" if rare else entry.blank).format(**filled)
        if value == 0 and entry.zero:
            return entry.zero.format(**filled)
        return entry.phrase.format(**filled, **{name: show(value) for name, show in needed.items()})

    return phrase


def sequence_phrase(feature: Feature) -> Phrase:
    def phrase(value: float, values: list[Value]) -> str:
        if math.isnan(value):
            return f"{feature.title} is missing"
        return (
            f"{feature.title} is {feature.levels[int(value)] if feature.levels else _shown(value)}"
        )

    return phrase
