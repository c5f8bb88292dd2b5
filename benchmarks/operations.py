"""Each command and endpoint that works on a ledger, on ledgers of growing size.

python -m benchmarks.operations [--decisions N ...]

The traffic is simulated, and lasts 200 days whatever its size. Commands run in this process, after
a round that warms them up, so their times leave out Python's start. The model has 100 rounds,
since most of `retrain` is two trainings. `move` needs PostgreSQL.
"""

import argparse
import io
import shutil
import tempfile
import time
from collections import defaultdict
from contextlib import redirect_stdout
from datetime import date
from pathlib import Path

import msgspec
import polars as pl

import fraudsieve
from benchmarks.timing import median_call
from fraudsieve.cli import main as command_line
from fraudsieve.simulate import simulate
from tests.engine.events import events_of
from tests.ledger.cluster import Cluster
from tests.service.running import Server

START, WARM_UP = date(2025, 1, 1), 1500


def endpoints(server, traffic):
    """Fills the ledger. A batch is timed for all of the traffic, and the rest by the median."""

    def post(path, body):
        return server.client.post(path, content=body).raise_for_status()

    batches = [msgspec.json.encode(events_of(some)) for some in traffic.iter_slices(1000)]
    taken = seconds(lambda: [post("/v1/decisions/batch", batch) for batch in batches])
    yield "POST /v1/decisions/batch", taken
    some = traffic.gather_every(len(traffic) // 100).rename({"transaction_id": "id"})
    for path, field in (("/v1/labels", "label"), ("/v1/outcomes", "status")):
        bodies = map(msgspec.json.encode, some.select("id", field).to_dicts())
        yield f"POST {path}, one", median_call(lambda body, to=path: post(to, body), bodies)
    paths = [f"/v1/decisions/{identity}" for identity in some["id"]]
    taken = median_call(lambda path: server.client.get(path).raise_for_status(), paths)
    yield "GET /v1/decisions/{id}", taken


def commands(folder, model_dir, traffic, postgres):
    traffic.write_parquet(folder / "traffic.parquet")
    told = (pl.col("label") != "normal") | (pl.int_range(pl.len()) % 10 == 0)
    traffic.filter(told).select("transaction_id", "label").write_csv(folder / "labels.csv")
    for name, *arguments in (
        ("ingest, to a new ledger", "ingest", model_dir, folder / "traffic.parquet"),
        ("labels, for a tenth", "labels", folder / "labels.csv"),
        ("audit", "audit"),
        ("audit --out", "audit", "--out", folder / "decisions.parquet"),
        ("rules backtest, of fields", "rules", "backtest", "amount > 200000"),
        ("rules backtest, with a replay", "rules", "backtest", "device_id_mean_1h > 9000"),
        ("monitor", "monitor"),
        ("retrain", "retrain", "--out", folder / "next"),
        ("move", "move", "--to", postgres.new_database()),
        ("erase", "erase", "user_id", traffic["user_id"][-1]),
        ("archive, of half", "archive", "--before", "2999-01-01", "--out", folder / "old.parquet"),
    ):
        store = folder / {"ingest": "new", "move": "copy"}.get(arguments[0], "ledger")
        if name == "move":  # which seals its file
            shutil.copy(folder / "ledger", store)
        yield name, seconds(run, *arguments, "--store", store)


def run(*arguments):
    with redirect_stdout(io.StringIO()):
        status = command_line(list(map(str, arguments)))
    if status > (arguments[0] == "monitor"):  # an alarm is no failure
        raise SystemExit(f"{arguments[0]} ended with {status}.")


def seconds(job, *arguments):
    began = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - began


def measure(folder, model_dir, decisions, postgres):
    traffic = simulate(decisions, seed=1, start=START, days=200).drop("memo")
    traffic = traffic.with_columns(pl.col("transaction_id") + "b")
    folder.mkdir()
    with Server(model_dir, folder / "ledger") as server:
        yield from endpoints(server, traffic)
    yield from commands(folder, model_dir, traffic, postgres)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, nargs="+", default=[2000, 20_000, 200_000])
    given, times = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, Cluster(synced=True) as postgres:
        folder = Path(scratch)
        past = simulate(10_000, start=date(2024, 11, 1), days=60).drop("memo")
        fraudsieve.train(past, label="label", settings={"rounds": 100}).save(folder / "model")
        list(measure(folder / "warm", folder / "model", WARM_UP, postgres))
        for count in given.decisions:
            for name, taken in measure(folder / str(count), folder / "model", count, postgres):
                times[name].append(taken)
    print(f"{'seconds, with decisions:':32}", *(f"{count:9,}" for count in given.decisions))
    for name, row in times.items():
        print(f"{name:32}", *(f"{taken:9.4f}" for taken in row))


if __name__ == "__main__":
    main()
