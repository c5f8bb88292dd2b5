"""Time and peak memory of `fraudsieve score` on a generated table, and on one ten times as long.

python -m benchmarks.streaming [--rows 1500000] [--daily 10000] [--format parquet] [--train]

The table has the Handbook's shape: two entities, and a steady number of rows a day. Each command
runs in a process of its own. The peer is `Model.score`, which holds the whole table.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import fraudsieve

IN_MEMORY = """
import sys, fraudsieve, fraudsieve.tables
fraudsieve.tables.write(fraudsieve.load(sys.argv[1]).score(sys.argv[2]), sys.argv[3])
"""
# A child's peak starts at its parent's size, so a small process stands between the two.
WATCHER = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def generated(first, rows, daily):
    """Card payments. Fraud comes from terminals that are taken over for 30 days at a time."""
    random, numbers = np.random.default_rng(first), np.arange(first, first + rows)
    customer = random.integers(daily // 2, size=rows)
    terminal = (2 * customer + random.integers(70, size=rows)) % daily
    seconds = 1_500_000_000 + numbers * 86_400 // daily
    taken_over = (terminal + seconds // (30 * 86_400) * 37) % 200 == 0
    amount = (random.lognormal(0, 0.5, rows) * (10 + customer % 90)).round(2)
    fraud = (taken_over | (amount > 250)) & (random.random(rows) < 0.9)
    return pl.DataFrame(
        {
            "transaction_id": 7 * numbers + random.integers(7, size=rows),
            "time": pl.from_epoch(pl.Series(seconds)),
            "customer_id": customer,
            "terminal_id": terminal,
            "amount": amount,
            "is_fraud": fraud.astype(np.int8),
        }
    ).lazy()


def measured(name, *arguments):
    began = time.perf_counter()
    command = [sys.executable, "-c", WATCHER, *map(str, arguments)]
    cpu, peak = map(float, subprocess.check_output(command).split())
    seconds = time.perf_counter() - began
    print(f"{name:<32} {seconds:6.1f} s {cpu:6.1f} s of CPU {peak / 1e9:5.2f} GB", flush=True)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_500_000)
    parser.add_argument("--daily", type=int, default=10_000, help="rows a day")
    parser.add_argument("--format", choices=["csv", "parquet"], default="parquet")
    parser.add_argument("--train", action="store_true", help="also train on the longer table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        model, out = Path(scratch, "model"), Path(scratch, f"scores.{options.format}")
        roles = {"label": "is_fraud", "id": "transaction_id"}
        fraudsieve.train(generated(0, 100_000, 1000).collect(), **roles).save(model)
        score, seconds = ("-m", "fraudsieve", "score", model), []
        for parts in (1, 10):
            rows, table = parts * options.rows, Path(scratch, f"table.{options.format}")
            first = 100 * options.daily  # the day after the model's own rows end
            starts = range(first, first + rows, options.rows)
            frame = pl.concat(generated(start, options.rows, options.daily) for start in starts)
            getattr(frame, f"sink_{options.format}")(table)
            if parts == 1:
                measured(f"Model.score, {rows:,} rows", "-c", IN_MEMORY, model, table, out)
            seconds.append(measured(f"score, {rows:,} rows", *score, table, "--out", out))
        print(f"ten times the rows take {seconds[1] / seconds[0]:.1f} times as long")
        if options.train:
            flags = ("--label", "is_fraud", "--labels-as-of", "2099-01-01", "--out", model)
            measured(f"train, {rows:,} rows", "-m", "fraudsieve", "train", table, *flags)


if __name__ == "__main__":
    main()
