"""Reading a clean CSV file beside bare Polars, and parsing one live event."""

import argparse
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from fraudsieve.schema.spec import make_spec
from fraudsieve.tables import EventParser, learn, read


def generated(rows: int) -> pl.DataFrame:
    """Made-up payments with ten columns and a label."""
    random = np.random.default_rng(0)

    def names(prefix: str, count: int) -> pl.Series:
        return prefix + pl.Series(random.integers(count, size=rows)).cast(pl.String)

    seconds = 1_700_000_000 + np.cumsum(random.integers(10, size=rows))
    return pl.DataFrame(
        {
            "transaction_id": "T" + pl.int_range(rows, eager=True).cast(pl.String),
            "time": pl.from_epoch(pl.Series(seconds)).dt.to_string("%Y-%m-%dT%H:%M:%S"),
            "customer_id": names("C", 20_000),
            "merchant_id": names("M", 2_000),
            "channel": names("channel", 4),
            "country": names("country", 30),
            "amount": random.lognormal(3, 1, rows).round(2),
            "balance": random.lognormal(7, 1, rows).round(2),
            "age": random.integers(18, 90, rows),
            "attempts": random.integers(1, 5, rows),
            "is_fraud": (random.random(rows) < 0.01).astype(np.int8),
        }
    )


def fastest(*jobs: Callable[[], object]) -> list[float]:
    """The best of five runs of each job, taken in turns so that all meet the same machine."""
    rounds = [[timeit.timeit(job, number=1) for job in jobs] for _ in range(5)]
    return [min(times) for times in zip(*rounds, strict=True)]


def compare(name: str, table: pl.DataFrame, label: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
        spec = learn(path, make_spec(label=label)).spec
        bare, dated, ours, learning = fastest(
            lambda: pl.read_csv(path, infer_schema_length=10_000),
            lambda: pl.read_csv(path, infer_schema_length=10_000, try_parse_dates=True),
            lambda: read(path, spec),
            lambda: learn(path, make_spec(label=label)),
        )
    print(f"{name}, {len(table):,} rows of {table.width} columns")
    print(f"  Polars, times left as text  {bare:6.3f} s")
    print(f"  Polars, times parsed        {dated:6.3f} s")
    for job, seconds in (("read", ours), ("learn", learning)):
        print(f"  {job:<27} {seconds:6.3f} s  {seconds / bare:.2f}x and {seconds / dated:.2f}x")


def events(table: pl.DataFrame) -> None:
    parse = EventParser(learn(table, make_spec(label="is_fraud")).spec).parse
    rows = table.drop("is_fraud").to_dicts()
    [seconds] = fastest(lambda: [parse(row) for row in rows])
    print(f"one live event of {table.width - 1} fields: {1e6 * seconds / len(rows):.1f} µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with the public data sets")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    table = generated(options.rows)
    compare("generated payments", table, "is_fraud")
    if options.data:
        for name, label in (("handbook", "TX_FRAUD"), ("ulb_creditcard", "Class")):
            compare(name, pl.read_parquet(options.data / f"{name}.parquet"), label)
    events(table.head(20_000))


if __name__ == "__main__":
    main()
