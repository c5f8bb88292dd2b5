"""The plan: which features a model has. It is saved with the model."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from fraudsieve.features.catalogue import AGAINST_USUAL, CATALOGUE, OPAQUE, Measure
from fraudsieve.features.layout import MOST_PARTS, WINDOWS
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.feature import Feature
from fraudsieve.schema.spec import Spec

_UNIT_WORDS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week"}
_MOST_TRAIL = 12


class EntityKind(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has a history: one column's values, or several columns' values together.

    `pairs` are the columns whose values are remembered for each entity. With `accounts`, the two
    parts are a sender and a receiver, and a value is the same account in either.
    """

    parts: tuple[str, ...]
    pairs: tuple[str, ...] = ()
    accounts: bool = False

    def __post_init__(self) -> None:
        if len(self.parts) > MOST_PARTS:
            raise InputError(f"An entity joins at most {MOST_PARTS} columns: {self.parts}.")


class Recipe(msgspec.Struct, frozen=True, omit_defaults=True):
    """One feature. `kind` indexes the plan's kinds, and is None for a feature of the row itself."""

    measure: str
    kind: int | None = None
    window: int = 0
    side: int = 0
    field: str = ""


class Plan(msgspec.Struct, frozen=True):
    """The matrix has a column for each recipe, then `steps` earlier events of the first kind.

    Each such event has its gap, then the row features in the columns that `trail` lists. The
    features of `texts` text columns come last, and are not counted in `width`.
    """

    kinds: tuple[EntityKind, ...]
    recipes: tuple[Recipe, ...]
    levels: dict[str, tuple[str, ...]]
    rates: dict[str, float]
    steps: int = 0
    trail: tuple[int, ...] = ()
    texts: int = 0

    @property
    def width(self) -> int:
        return len(self.recipes) + self.steps * (len(self.trail) + 1)


def make_plan(
    spec: Spec,
    kinds: list[EntityKind],
    levels: Mapping[str, tuple[str, ...]],
    rates: Mapping[str, float],
    *,
    labelled: bool = True,
    steps: int = 0,
) -> Plan:
    """Every feature that these columns and kinds allow."""
    recipes = list(_row_recipes(spec, levels))
    steps = steps if kinds else 0
    trail = tuple(range(min(len(recipes), _MOST_TRAIL))) if steps else ()
    for number, kind in enumerate(kinds):
        recipes += _kind_recipes(spec, number, kind, labelled)
    return Plan(
        tuple(kinds), tuple(recipes), dict(levels), dict(rates), steps, trail, len(spec.text)
    )


def _available(spec: Spec, measure: Measure) -> bool:
    needs = CATALOGUE[measure].needs
    return all(spec.timing == "clock" if role == "time" else getattr(spec, role) for role in needs)


def _row_recipes(spec: Spec, levels: Mapping[str, tuple[str, ...]]) -> Iterator[Recipe]:
    if spec.amount:
        yield Recipe(Measure.VALUE.name, field=spec.amount)
    for measure in (Measure.CONVERTED, Measure.FRACTION, Measure.HOUR, Measure.WEEKDAY):
        if _available(spec, measure):
            of_amount = "time" not in CATALOGUE[measure].needs
            yield Recipe(measure.name, field=spec.amount if of_amount and spec.amount else "")
    for name in [*levels, *spec.of_kind("number")]:
        if name != spec.amount:
            yield Recipe(Measure.VALUE.name, field=name)
    if _available(spec, Measure.ELAPSED):
        yield from (Recipe(Measure.ELAPSED.name, field=name) for name in spec.of_kind("time"))


def _kind_recipes(spec: Spec, number: int, kind: EntityKind, labelled: bool) -> Iterator[Recipe]:
    families = {"flow"} if kind.accounts else {"windows", "recent", "pairs"}
    if labelled and not kind.accounts:
        families.add("labels")
    for measure, entry in CATALOGUE.items():
        if entry.family in families and _available(spec, measure):
            yield from (
                Recipe(measure.name, number, window, side, field)
                for side in range(2 if kind.accounts else 1)
                for window in range(WINDOWS if entry.windowed else 1)
                for field in (kind.pairs if entry.family == "pairs" else [""])
            )


def _parts(plan: Plan, recipe: Recipe) -> tuple[str, ...]:
    if recipe.kind is None:
        return ()
    kind = plan.kinds[recipe.kind]
    return (kind.parts[recipe.side],) if kind.accounts else kind.parts


def noun(column: str) -> str:
    """What a key column names: `CUSTOMER_ID` and `customerId` are both a customer."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_\s]+", " ", column).lower().split()
    return " ".join(word for word in words if word != "id") or column


def words(spec: Spec, plan: Plan, recipe: Recipe) -> dict[str, Any]:
    """What fills a title, and the fixed part of a phrase."""
    size, unit = re.split(r"(?<=[\d.]) ?(?=[a-z])", spec.windows[recipe.window].strip().lower())
    unit = _UNIT_WORDS.get(unit, unit)
    return {
        "who": " + ".join(map(noun, _parts(plan, recipe))),
        "field": recipe.field,
        "span": f"{size} {unit}{'' if size == '1' else 's'}",
        "spanned": f"{size}-{unit}",
    }


def _name(spec: Spec, plan: Plan, recipe: Recipe) -> str:
    measure = Measure[recipe.measure]
    if measure is Measure.VALUE:
        return recipe.field
    window = spec.windows[recipe.window] if CATALOGUE[measure].windowed else ""
    pieces = [*_parts(plan, recipe), recipe.measure.lower(), window, recipe.field]
    return "_".join(filter(None, pieces))


def describe(spec: Spec, plan: Plan) -> list[Feature]:
    """A `Feature` for each column of the matrix, no two with one name."""
    features: list[Feature] = []
    taken = set(spec.columns)
    for recipe in plan.recipes:
        measure, name = Measure[recipe.measure], _name(spec, plan, recipe)
        while measure is not Measure.VALUE and name in taken:
            name += "_"
        taken.add(name)
        own_group = "amount" if recipe.field == spec.amount else "row"
        if "time" in CATALOGUE[measure].needs:
            own_group = "time"
        features.append(
            Feature(
                name,
                CATALOGUE[measure].title.format(**words(spec, plan, recipe)),
                CATALOGUE[measure].family,
                "+".join(_parts(plan, recipe)) or own_group,
                plan.levels.get(recipe.field) if measure is Measure.VALUE else None,
                opaque=measure in OPAQUE,
                theme="unusual amount" if measure in AGAINST_USUAL else "",
            )
        )
    return features + list(_sequence(plan, features))


def _sequence(plan: Plan, features: list[Feature]) -> Iterator[Feature]:
    sources = [Feature("gap", "seconds before this one"), *(features[i] for i in plan.trail)]
    for lag in range(1, plan.steps + 1):
        group = "+".join(plan.kinds[0].parts)
        for source in sources:
            title = f"{noun(group)}'s transaction {lag} back: {source.title}"
            name = f"{group}_back{lag}_{source.name}"
            yield Feature(name, title, "sequence", group, source.levels, source.name, lag)
