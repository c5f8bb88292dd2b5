"""Window features: the engine against Polars, with equal threads, on simulated wallets.

python -m benchmarks.windows [--rows N]

Both start from the same frame and end with count, sum, mean, deviation and maximum of the amount
over four windows for two kinds of entity. Polars gets the quicker of its two ways to write that.
"""

import argparse

import numpy as np
import polars as pl
from msgspec.structs import replace

from benchmarks.timing import race
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.features.plan import EntityKind, Plan, Recipe
from fraudsieve.schema.records import TIME
from fraudsieve.schema.spec import make_spec
from fraudsieve.simulate import simulate
from fraudsieve.tables import learn

ENTITIES = ("user_id", "counterparty_id")
MEASURES = ("COUNT", "SUM", "MEAN", "DEVIATION", "MAXIMUM")


def by_expression(frame, windows):
    amount = pl.col("amount")

    def features(window):
        rolling = {"by": "time", "window_size": window, "closed": "none"}
        count = amount.is_not_null().cast(pl.Int32).rolling_sum_by(**rolling)
        total = amount.rolling_sum_by(**rolling)
        spread = amount.rolling_std_by(**rolling, ddof=0)
        return (
            count,
            total,
            amount.rolling_mean_by(**rolling),
            spread,
            amount.rolling_max_by(**rolling),
        )

    return frame.select(
        feature.over(entity).alias(f"{entity} {window} {number}")
        for entity in ENTITIES
        for window in windows
        for number, feature in enumerate(features(window))
    )


def by_rolling_groups(frame, windows):
    amount, parts = pl.col("amount"), []
    features = [pl.len(), amount.sum(), amount.mean(), amount.std(ddof=0), amount.max()]
    for entity in ENTITIES:
        grouped = frame.with_row_index().sort(entity, maintain_order=True)
        columns = [
            grouped.rolling("time", period=window, closed="none", group_by=entity)
            .agg(feature.alias(f"{entity} {window} {n}") for n, feature in enumerate(features))
            .drop(entity, "time")
            for window in windows
        ]
        parts.append(pl.concat(columns, how="horizontal")[grouped["index"].arg_sort()])
    return pl.concat(parts, how="horizontal")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_500_000)
    table = learn(simulate(parser.parse_args().rows), make_spec(label="label"))
    spec = replace(table.spec, amount_scale=1.0)
    # No two times are equal, because Polars cannot order ties by position.
    records = table.records.with_columns(pl.col(TIME) + pl.int_range(pl.len()).over(TIME))
    records = records.with_columns(pl.col(ENTITIES).fill_null("nobody"))
    recipes = tuple(
        Recipe(m, kind, window) for kind in (0, 1) for window in range(4) for m in MEASURES
    )
    engine = Featurizer(
        spec, Plan(tuple(EntityKind((name,)) for name in ENTITIES), recipes, {}, {})
    )
    frame = records.select(*ENTITIES, "amount", time=pl.col(TIME).cast(pl.Datetime("us")))

    ours = np.nan_to_num(engine.matrix(records))
    for way in (by_expression, by_rolling_groups):
        theirs = np.nan_to_num(way(frame, spec.windows).cast(pl.Float32).to_numpy())
        np.testing.assert_allclose(ours[::97], theirs[::97], rtol=1e-3, atol=5)
    del ours, theirs
    print(f"{len(recipes)} window features, {len(records):,} rows, {pl.thread_pool_size()} threads")
    for rehearsals, manner in enumerate(("in turns", "each straight after a run of its own")):
        seconds = race(
            5,
            rehearsals,
            fraudsieve=lambda: engine.matrix(records),
            expressions=lambda: by_expression(frame, spec.windows),
            groups=lambda: by_rolling_groups(frame, spec.windows),
        )
        ours, polars = seconds.pop("fraudsieve"), min(seconds.values())
        print(f"{manner}: fraudsieve {ours:.2f} s, Polars {polars:.2f} s ({polars / ours:.1f}x)")


if __name__ == "__main__":
    main()
