"""Whole commands, from start to exit, with their peak memory.

python -m benchmarks.commands [--data DIR] [--only handbook|shapes|models|start]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from fraudsieve.simulate import simulate
from fraudsieve.trainers.registry import TRAINERS

PROGRAM = Path(sys.executable).with_name("fraudsieve")
_MEASURED = (
    "import os, subprocess, sys; child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "_, status, used = os.wait4(child.pid, 0); print(used.ru_maxrss); sys.exit(status > 0)"
)


def run(*arguments, **environment):
    """Seconds and peak gigabytes. A child inherits its parent's peak, so a small one starts it."""
    began = time.perf_counter()
    command = [sys.executable, "-S", "-c", _MEASURED, PROGRAM, *map(str, arguments)]
    kilobytes = int(subprocess.check_output(command, env=os.environ | environment))
    return time.perf_counter() - began, kilobytes / 2**20


def train_and_score(name, file, rows, folder, *flags):
    training = run("train", file, *flags, "--out", folder / "model")
    scoring = run("score", folder / "model", file, "--out", folder / "scores.csv")
    print(
        f"{name}, {rows:,} rows: train {training[0]:.1f} s, {training[1]:.1f} GB; score "
        f"{scoring[0]:.1f} s, {scoring[1]:.1f} GB, {rows / scoring[0]:,.0f} rows/s",
        flush=True,
    )


def of_table(name, table, folder, *flags):
    table.write_parquet(folder / "table.parquet")
    train_and_score(name, folder / "table.parquet", len(table), folder, "--label", "label", *flags)


def wide(rows, columns=400):
    random, table = np.random.default_rng(0), simulate(rows).drop("memo")
    noise = random.normal(size=(columns, rows)).astype(np.float32)
    noise[random.random(noise.shape) < 0.3] = np.nan
    return table.with_columns(pl.Series(f"v{n}", v, nan_to_null=True) for n, v in enumerate(noise))


def many_entities(rows):
    """Most users and devices are seen only two or three times."""
    era = (pl.int_range(pl.len()) * 20 // rows).cast(pl.String)
    return simulate(rows).drop("memo").with_columns(pl.col("user_id", "device_id") + era)


def shapes(folder):
    for rows in (1000, 100_000, 1_000_000):
        of_table("wallet", simulate(rows).drop("memo"), folder)
    of_table("400 more columns", wide(100_000), folder)
    of_table("many entities", many_entities(1_000_000), folder)


def models(folder, sizes):
    for rows in sizes:
        table = simulate(rows).drop("memo")
        for name in TRAINERS:
            of_table(name, table, folder, "--model", name)


def start(folder):
    print(f"--help: {min(run('--help')[0] for _ in range(5)):.2f} s")
    for state in ("nothing compiled yet", "compiled code cached"):
        seconds, _ = run("demo", "--out", folder / "demo", NUMBA_CACHE_DIR=str(folder / "cache"))
        print(f"demo, {state}: {seconds:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument(
        "--only", action="append", choices=["handbook", "shapes", "models", "start"]
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 1_000_000], help="for models")
    given = parser.parse_args()
    chosen = given.only or ["start", "handbook", "shapes"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run("demo", "--out", folder / "demo")  # compiles whatever is not cached yet
        if "start" in chosen:
            start(folder)
        if "handbook" in chosen and given.data:
            file = given.data / "handbook.parquet"
            rows = pl.scan_parquet(file).select(pl.len()).collect().item()
            train_and_score("Handbook", file, rows, folder, "--label", "TX_FRAUD")
        if "shapes" in chosen:
            shapes(folder)
        if "models" in chosen:
            models(folder, given.rows)


if __name__ == "__main__":
    main()
