"""A whole live decision against LightGBM's bare prediction, in process and over HTTP.

python -m benchmarks.live [--only python|http]

The traffic is simulated. The peer has the same trees, and is handed a ready-made row.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import numpy as np

import fraudsieve
from benchmarks.load import requests_a_second
from benchmarks.timing import race_calls
from fraudsieve.engine.changes import submit
from fraudsieve.ledger.changes import RuleSet
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.policy.rules import Rule
from fraudsieve.simulate import simulate
from fraudsieve.trainers import boosted
from fraudsieve.trainers.registry import find_trainer
from fraudsieve.training.dataset import read_dataset
from fraudsieve.training.fitting import make_task, parts_of
from tests.engine.events import events_of
from tests.service.running import Server, free_port, wait_until

PAST, FUTURE = 100_000, 200_000


def rivals():
    """A model, LightGBM's own booster of the same fit, ready-made rows for it, and new events."""
    table = simulate(PAST + FUTURE).drop("memo")
    model = fraudsieve.train(table[:PAST], label="label")
    data, trainer = read_dataset(table[:PAST], model.spec), find_trainer("boosted")
    (everything,) = parts_of(data, model.judge.featurizer, trainer, data.usable)
    task = make_task(data, model.judge.featurizer, trainer, everything, None)
    booster, _ = boosted.grow(task, model.card.settings, stop_early=False)
    print(f"{booster.num_trees()} trees over {everything.x.shape[1]} features")
    return model, booster, everything.x[-20_000:], events_of(table[PAST:])


def in_process(model, booster, x, events):
    engine, rows = fraudsieve.Engine(model), [x[row : row + 1] for row in range(len(x))]
    seconds = race_calls(
        20,
        fraudsieve=(engine.decide, events[: len(rows)]),
        lightgbm=(booster.predict, rows),
        one_thread=(lambda row: booster.predict(row, num_threads=1), rows),
    )
    ours, theirs = 1e6 * seconds.pop("fraudsieve"), 1e6 * min(seconds.values())
    print(f"in process: decide {ours:.1f} µs, LightGBM {theirs:.1f} µs ({theirs / ours:.2f}x)")


def peer_load(booster, x, events, folder):
    booster.save_model(folder / "peer.txt")
    np.save(folder / "rows.npy", x)
    port, files = free_port(), {"PEER_MODEL": folder / "peer.txt", "PEER_ROWS": folder / "rows.npy"}
    url, command = (
        f"http://127.0.0.1:{port}",
        [sys.executable, "-m", "uvicorn", "benchmarks.peer_service:app"],
    )

    def answers():
        try:
            return httpx.get(url, trust_env=False)
        except httpx.TransportError:
            return False

    flags = ["--port", str(port), "--log-level", "warning"]
    with subprocess.Popen(command + flags, env=os.environ | files) as process:
        try:
            wait_until(answers)
            return requests_a_second(url, events, 1, 3), requests_a_second(url, events, 64, 8)
        finally:
            process.terminate()


def over_http(model, booster, x, events):
    with tempfile.TemporaryDirectory() as scratch:
        folder, store = Path(scratch), f"{scratch}/ledger"
        model.save(folder / "model")
        peer_alone, peer = peer_load(booster, x, events[:20_000], folder)
        with Server(folder / "model", store) as server, Ledger(store) as ledger:
            alone = requests_a_second(server.url, events[:10_000], 1, 3)
            ours = requests_a_second(server.url, events[10_000:110_000], 64, 8)
            for number in range(50):
                condition = f"amount > {900_000 + number} AND user_id_count_1d > {number % 7}"
                rule = Rule(f"rule {number}", f"{condition} AND location <> 'Abidjan'", "review")
                submit(ledger, RuleSet(rule))
            ruled = requests_a_second(server.url, events[110_000:], 64, 8)
    print(f"one connection: fraudsieve {alone}\n  FastAPI {peer_alone}")
    print(f"64 connections: fraudsieve {ours}\n  FastAPI {peer}")
    print(f"  {ours.rate / peer.rate:.1f}x the rate, at {ours.p99_ms / peer.p99_ms:.2f} of the p99")
    print(f"with 50 rules: {ruled} ({ruled.rate / ours.rate:.0%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["python", "http"])
    only, prepared = parser.parse_args().only, rivals()
    if only != "http":
        in_process(*prepared)
    if only != "python":
        over_http(*prepared)
