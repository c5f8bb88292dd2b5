"""profile, compare, study and text normalize on simulated wallets, from start to exit.

python -m benchmarks.studies [--only profile|compare|study|normalize]...
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.commands import run, wide
from fraudsieve.simulate import simulate

PLAIN = "wallet", lambda rows: simulate(rows).drop("memo")
SIZES = {
    "profile": [(*PLAIN, (1000, 100_000, 1_000_000)), ("400 more columns", wide, (100_000,))],
    "compare": [(*PLAIN, (1000, 10_000, 100_000))],
    "study": [(*PLAIN, (1000, 10_000, 100_000))],
    "normalize": [("wallet with memos", simulate, (1000, 100_000, 1_000_000))],
}


def command(job, file, folder):
    if job == "normalize":
        return "text", job, file, "--column", "memo", "--out", folder / "normalized.parquet"
    return job, file, "--label", "label", "--out", folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=SIZES)
    with tempfile.TemporaryDirectory() as scratch:
        folder, say = Path(scratch), partial(print, flush=True)
        file = folder / "table.parquet"
        for job in parser.parse_args().only or SIZES:
            for name, make, sizes in SIZES[job]:
                for rows in sizes:
                    make(rows).write_parquet(file)
                    seconds, peak = run(*command(job, file, folder))
                    say(f"{job}, {name}, {rows:,} rows: {seconds:.1f} s, {peak:.1f} GB")


if __name__ == "__main__":
    main()
