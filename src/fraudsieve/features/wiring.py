"""A plan as the arrays that the kernel reads, cut down to the features that are wanted."""

from dataclasses import dataclass

import numpy as np

from fraudsieve.features.catalogue import CATALOGUE, Measure
from fraudsieve.features.intake import OWN
from fraudsieve.features.layout import (
    AMOUNT_CELL,
    FIRST_TOKEN,
    KIND,
    LAST_TEN,
    NONE,
    RULES,
    VARIANTS,
    WINDOWS,
)
from fraudsieve.features.plan import Plan, Recipe
from fraudsieve.schema.arrays import Mask, Records
from fraudsieve.schema.spec import Spec

_FROM_LAST_TEN = {Measure.LAST_MEAN, Measure.LAST_DEVIATION, Measure.OVER_LAST_MEAN}
_FROM_LABEL_WINDOWS = {Measure.KNOWN, Measure.FRAUDS, Measure.FRAUD_RATE}


@dataclass(frozen=True)
class Wiring:
    """`tokens` and `numbers` name the fields in an encoded event's cells, in order."""

    rules: Records
    own: Records
    kinds: Records
    columns: Records
    tokens: list[str]
    numbers: list[str]
    trail_width: int
    width: int


def wire(spec: Spec, plan: Plan, wanted: Mask) -> Wiring:
    """The kernel writes the wanted columns of the matrix, and may leave the others as they are."""
    wanted = wanted[: plan.width].copy()
    steps = plan.steps if wanted[len(plan.recipes) :].any() else 0
    trail = list(plan.trail) if steps else []
    wanted[trail] = True
    recipes = {column: recipe for column, recipe in enumerate(plan.recipes) if wanted[column]}
    active = {recipe.kind for recipe in recipes.values()} | {0 if steps else None}
    numbers_of_kinds = sorted(number for number in active if number is not None)

    tokens: list[str] = []
    kinds = np.zeros(len(numbers_of_kinds), KIND)
    columns = np.full((len(kinds), len(Measure), VARIANTS), NONE, np.int32)
    for place, number in enumerate(numbers_of_kinds):
        kind, record = plan.kinds[number], kinds[place]
        record["sides"] = 2 if kind.accounts else 1
        record["part_count"] = 1 if kind.accounts else len(kind.parts)
        record["parts"][: len(kind.parts)] = [_place(tokens, part) for part in kind.parts]
        record["steps"] = steps if number == 0 else 0
        record["first_step_column"] = len(plan.recipes)
        pairs: list[str] = []
        for column, recipe in recipes.items():
            if recipe.kind == number:
                variant = _track(record, recipe, pairs)
                columns[place, Measure[recipe.measure], variant] = column
        record["pair_count"] = len(pairs)
        record["pairs"][: len(pairs)] = [_place(tokens, field) for field in pairs]

    numbers: list[str] = []
    own = []
    for column, recipe in recipes.items():
        if recipe.kind is None:
            measure, cell = Measure[recipe.measure], AMOUNT_CELL
            if recipe.field and measure is not Measure.CONVERTED:
                cell = FIRST_TOKEN + len(tokens) + _place(numbers, recipe.field)
            own.append((measure, cell, column, trail.index(column) if column in trail else NONE))
    scale, at_once = spec.amount_scale or 1.0, spec.label_time is not None
    rules = (spec.window_spans, spec.delay, spec.horizon_span, scale, spec.amount_cap, at_once)
    return Wiring(
        np.array([rules], RULES),
        np.array(own, OWN),
        kinds,
        columns,
        tokens,
        numbers,
        len(trail),
        plan.width,
    )


def _track(kind: np.void, recipe: Recipe, pairs: list[str]) -> int:
    """Switch on the tallies that a recipe reads, and return its variant."""
    measure = Measure[recipe.measure]
    entry = CATALOGUE[measure]
    if entry.family == "pairs":
        return _place(pairs, recipe.field)
    if entry.family == "labels":
        kind["labelled"] = True
    if measure in _FROM_LAST_TEN:
        kind["tracked"][LAST_TEN] = True
    if entry.windowed and measure not in _FROM_LABEL_WINDOWS:
        kind["tracked"][recipe.window] = True
    return recipe.side * WINDOWS + recipe.window


def _place(names: list[str], name: str) -> int:
    if name not in names:
        names.append(name)
    return names.index(name)
