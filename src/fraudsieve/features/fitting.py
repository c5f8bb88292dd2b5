"""What encoding learns from training rows: categories' levels, currencies' rates, a scale."""

import math
from collections.abc import Iterator

import polars as pl

from fraudsieve.features.layout import MOST_PAIRS
from fraudsieve.features.plan import EntityKind
from fraudsieve.schema.records import LABEL, NORMAL
from fraudsieve.schema.spec import Spec

_MOST_LEVELS = 250
_LEAST_ROWS = 20
"""With fewer rows a level's fraud rate is mostly its own rows' labels, so it counts as rare."""
_FEW_LEVELS = 12
_PRIOR_ROWS = 50
_MOST_PAIRS_IN_ALL = 16
_TYPICAL_UNITS = 1000
"""A typical amount is 1,000 to 10,000 units: three digits of precision, five of room above."""


def fit_levels(spec: Spec, rows: pl.DataFrame, *, labelled: bool) -> dict[str, tuple[str, ...]]:
    """Each category's common values, by rising fraud rate so that one split can part them.

    Entities with a history are not categories: their label features say the same without the leak.
    """
    skipped = {*spec.text, *(spec.entity if spec.timing == "clock" else ())}
    fraud = (pl.col(LABEL) > NORMAL).fill_null(False) & labelled
    base_rate = rows.select(fraud.mean()).item() or 0.0
    levels = {}
    for field in spec.of_kind("category", "key"):
        if field in skipped:
            continue
        counts = (
            rows.group_by(level=field)
            .agg(count=pl.len(), frauds=fraud.sum())
            .drop_nulls("level")
            .sort("count", "level", descending=[True, False])
        )
        if len(counts) > _FEW_LEVELS:
            counts = counts.filter(pl.col("count") >= _LEAST_ROWS).head(_MOST_LEVELS)
        rate = (pl.col("frauds") + _PRIOR_ROWS * base_rate) / (pl.col("count") + _PRIOR_ROWS)
        if len(counts):
            levels[field] = tuple(counts.sort(rate, maintain_order=True)["level"])
    return levels


def fit_rates(spec: Spec, rows: pl.DataFrame) -> dict[str, float]:
    """The spec's rates, and for other currencies the rate that makes typical amounts equal."""
    if spec.currency is None or spec.amount is None:
        return {}
    typical = (
        rows.filter(pl.col(spec.amount) != 0, pl.col(spec.currency).is_not_null())
        .group_by(currency=spec.currency)
        .agg(count=pl.len(), typical=pl.col(spec.amount).abs().median())
        .sort("count", "currency", descending=[True, False])
        .select("currency", "typical")
        .rows()
    )
    stated = {name.casefold(): rate for name, rate in spec.rates.items()}
    known = [size * stated[name.casefold()] for name, size in typical if name.casefold() in stated]
    main = known[0] if known else typical[0][1] if typical else 1.0
    return spec.rates | {name: stated.get(name.casefold(), main / size) for name, size in typical}


def fit_scale(amounts: pl.Series) -> float:
    """The power of ten that turns a typical amount into enough whole units."""
    typical = amounts.filter(amounts != 0).abs().median()
    if not isinstance(typical, float):
        return 1.0
    return float(10.0 ** max(-100, min(100, math.ceil(math.log10(_TYPICAL_UNITS / typical)))))


def entity_kinds(spec: Spec, rows: pl.DataFrame) -> list[EntityKind]:
    """The kinds that have a history, each paired with the columns most worth remembering."""
    if spec.timing != "clock":
        return []
    all_parts = [tuple(spec.parts(name)) for name in spec.entity]
    each = min(MOST_PAIRS, max(3, _MOST_PAIRS_IN_ALL // max(len(all_parts), 1)))
    kinds = [EntityKind(parts, tuple(_pairs(spec, rows, parts))[:each]) for parts in all_parts]
    if spec.sender and spec.receiver and spec.amount:
        both = rows[spec.sender].unique().is_in(rows[spec.receiver].unique().implode())
        if both.any():
            kinds.append(EntityKind((spec.sender, spec.receiver), accounts=True))
    return kinds


def _pairs(spec: Spec, rows: pl.DataFrame, parts: tuple[str, ...]) -> Iterator[str]:
    """Keys, the amount, then categories from the most varied, where they vary within an entity."""
    sample = rows.tail(50_000)
    categories = sorted(spec.of_kind("category"), key=lambda field: -sample[field].n_unique())
    keys = spec.of_kind("key")
    entities = sample.select(parts).n_unique()
    for field in [*keys[:3], *filter(None, [spec.amount]), *categories[:8], *keys[3:8]]:
        if field not in parts + spec.text and sample.select(*parts, field).n_unique() > entities:
            yield field
