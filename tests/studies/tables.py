"""Small generated tables whose answers are known, and ways to read a document."""

import numpy as np
import polars as pl

QUICK = "boosted:rounds=8:depth=3:learning_rate=0.5"


def payments(rows=1200, seed=0):
    """Fraud is a high `signal`. `idle` and `region` say nothing, and `verdict` says it all."""
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < 0.15
    return pl.DataFrame(
        {
            "amount": rng.lognormal(3, 1.5, rows).round(2) + 0.01,
            "signal": rng.normal(2.5 * fraud),
            "idle": rng.normal(size=rows),
            "region": rng.choice(["north", "south", "<b>west</b>"], rows),
            "verdict": 7 * fraud + rng.random(rows),
            "label": fraud.astype(np.int64),
        }
    )


def with_history(table, days=120):
    rng, start = np.random.default_rng(1), np.datetime64("2024-01-01", "ms")
    seconds = np.sort(rng.integers(0, days * 86_400, len(table))).astype("timedelta64[s]")
    cards = [f"C{card:04}" for card in rng.integers(0, 80, len(table))]
    return table.with_columns(time=start + seconds, card_id=pl.Series(cards))


def rows_of(document, section, table):
    return document.sections[section].tables[table].rows


def chart(document, section, title):
    return next(chart for chart in document.sections[section].charts if chart.title == title)
