"""The engine over long or lopsided traffic, and through crashes. All traffic is simulated.

python -m benchmarks.endurance [--only memory|busy|restart|crashes]
"""

import argparse
import resource
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import polars as pl

import fraudsieve
from benchmarks.timing import race_calls
from fraudsieve.simulate import simulate
from tests.engine.events import events_of
from tests.service.crashes import kill_under_load
from tests.service.running import Server

PAST = simulate(20_000, days=60).drop("memo")
END = PAST["timestamp"].max()


def later(rows, days, first_day=0, tag="n"):
    """The past's rows over and over, spread evenly over later days, each under a new id."""
    number = pl.int_range(pl.len())
    since = pl.duration(microseconds=number * (days * 86_400_000_000 // rows))
    return PAST[pl.int_range(rows, eager=True) % len(PAST)].with_columns(
        timestamp=END + timedelta(days=first_day) + since,
        transaction_id=pl.format(f"{tag}{first_day}-{{}}", number),
    )


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def memory(model, folder):
    """Every event brings a new user, counterparty and device."""
    with fraudsieve.Engine(model, folder / "memory") as engine:
        for horizon in range(6):
            highest = slowest = 0
            for day in range(90 * horizon, 90 * horizon + 90, 3):
                new = {name: pl.col("transaction_id") for name in model.spec.entity}
                for events in batches(later(3000, 3, day).with_columns(**new)):
                    began = time.perf_counter()
                    engine.decide_many(events)
                    slowest = max(slowest, time.perf_counter() - began)
                    highest = max(highest, resident())
            print(
                f"horizon {horizon + 1}, 90,000 events of new entities: at most {highest:,.0f} MB; "
                f"the slowest batch of 50 took {1e3 * slowest:.0f} ms"
            )


def busy(model, folder):
    same = {name: pl.lit("busy") for name in model.spec.entity}
    with fraudsieve.Engine(model, folder / "busy") as engine:
        engine.ingest(later(1_000_000, 100).with_columns(**same))
        probes = later(4000, 1, 100)
        events = {"busy": probes[::2].with_columns(**same), "quiet": probes[1::2]}
        jobs = {name: (engine.decide_many, list(batches(rows))) for name, rows in events.items()}
        seconds = race_calls(10, **jobs)
    each = {name: f"{1e6 * taken / 50:.1f} µs" for name, taken in seconds.items()}
    print(f"an entity with a million events: {each['busy']} an event; quiet ones: {each['quiet']}")


def batches(rows):
    return (events_of(some) for some in rows.iter_slices(50))


def restart(model, folder, millions=5):
    with fraudsieve.Engine(model, folder / "restart") as engine:
        for part in range(millions):
            spread = (pl.int_range(pl.len()) // len(PAST)).cast(pl.String)
            rows = later(1_000_000, 17, 17 * part)
            engine.ingest(rows.with_columns(pl.col(model.spec.entity) + spread))
    began = time.perf_counter()
    with Server(folder / "model", folder / "restart") as server:
        seconds, status = time.perf_counter() - began, Path(f"/proc/{server.process.pid}/status")
        (peak,) = (line.split()[1] for line in status.read_text().splitlines() if "VmHWM" in line)
    print(f"restart on {millions} M recent events: {seconds:.1f} s, {int(peak) / 2**20:.1f} GB")


def crashes(model, folder):
    events = events_of(later(100_000, 100))
    decisions, labels = kill_under_load(folder / "model", str(folder / "crashes"), events, 50)
    print(f"50 kills: all {decisions:,} decisions and {labels:,} labels kept once; audit passes")


def main():
    jobs = {job.__name__: job for job in (memory, busy, restart, crashes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=jobs)
    chosen, model = parser.parse_args().only or jobs, fraudsieve.train(PAST, label="label")
    with tempfile.TemporaryDirectory() as scratch:
        model.save(Path(scratch, "model"))
        for name in chosen:
            jobs[name](model, Path(scratch))


if __name__ == "__main__":
    main()
