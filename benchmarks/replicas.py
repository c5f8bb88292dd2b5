"""One replica on PostgreSQL against one on SQLite, and how many events a shared ledger can order.

python -m benchmarks.replicas [--only http|order] [--workers N]

The traffic is simulated. PostgreSQL is started here with its own settings, so every commit is
synced on both stores, and it shares this machine's cores with the server and the load.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import fraudsieve
from benchmarks.load import requests_a_second
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import Entry
from fraudsieve.simulate import simulate
from tests.engine.events import events_of
from tests.ledger.cluster import Cluster
from tests.service.running import Server, wait_until

PAST, ROUNDS, SECONDS, EVENTS_A_ROUND = 30_000, 3, 4, 60_000


def over_http(model_dir, stores, events, workers):
    """The stores take turns, so that a change in the machine's load falls on both."""
    loads = {name: [] for name in stores}
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(Server(model_dir, store, "--workers", str(workers)))
            for name, store in stores.items()
        }
        wait_until(lambda: all(s.output.count('"started"') == workers for s in servers.values()))
        alone = {name: requests_a_second(s.url, events[:5000], 1, 2) for name, s in servers.items()}
        for start in range(5000, 5000 + ROUNDS * EVENTS_A_ROUND, EVENTS_A_ROUND):
            for name, server in servers.items():
                some = events[start : start + EVENTS_A_ROUND]
                loads[name].append(requests_a_second(server.url, some, 64, SECONDS))
    for name, taken in loads.items():
        print(f"{name}, one connection: {alone[name]}")
        print(*(f"{name}, 64 connections: {load}" for load in taken), sep="\n")
    rates = {name: statistics.median(load.rate for load in taken) for name, taken in loads.items()}
    print(f"PostgreSQL keeps {rates['PostgreSQL'] / rates['SQLite']:.0%} of SQLite's throughput")


def append_copies(store, sample, start):
    """A replica's work on the ledger without the deciding. Returns how many events it appended."""
    entries, decisions = sample
    with Ledger(store) as ledger:
        time.sleep(max(start - time.time(), 0))
        count, seq = 0, ledger.head()[0]
        while time.time() < start + SECONDS:
            with ledger.writing():
                for others in ledger.blocks(seq):
                    seq = others[-1].seq
                seqs = range(seq + 1, seq + 1 + len(entries))
                ledger.about([f"copy-{n}" for n in seqs])
                ledger.append(
                    [
                        Entry(n, e[1], f"copy-{n}", *e[3:])
                        for n, e in zip(seqs, entries, strict=True)
                    ],
                    [(n, *d[1:]) for n, d in zip(seqs, decisions, strict=True)],
                )
            count, seq = count + len(entries), seqs[-1]
    return count


def ordering(model, stores, events):
    """Writers that share a ledger: lock, read the others' rows, look up the ids, append, commit."""
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(time.sleep, [1] * 3))
        for name, store in stores.items():
            with fraudsieve.Engine(model, store) as engine, Ledger(store) as ledger:
                seq = ledger.head()[0]
                engine.decide_many(events[:512])
                entries, decisions = ledger.after(seq), ledger.decisions(seq, seq + 512)
            for writers, batch in ((1, 1), (1, 32), (1, 512), (3, 32), (3, 512)):
                job = (append_copies, store, (entries[:batch], decisions[:batch]), time.time() + 1)
                counts = [done.result() for done in [pool.submit(*job) for _ in range(writers)]]
                print(
                    f"{name} orders {sum(counts) / SECONDS:,.0f} events/s in commits of {batch} "
                    f"from {writers}; the slowest writer had {min(counts) / sum(counts):.0%}"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["http", "order"])
    parser.add_argument("--workers", type=int, default=1)
    given = parser.parse_args()
    table = simulate(PAST + 5000 + ROUNDS * EVENTS_A_ROUND, days=400)
    model, events = fraudsieve.train(table[:PAST], label="label"), events_of(table[PAST:])
    with tempfile.TemporaryDirectory() as scratch, Cluster(synced=True) as cluster:

        def stores(name):
            return {"SQLite": f"{scratch}/{name}", "PostgreSQL": cluster.new_database()}

        if given.only != "order":
            model.save(f"{scratch}/model")
            over_http(f"{scratch}/model", stores("http"), events, given.workers)
        if given.only != "http":
            ordering(model, stores("order"), events)


if __name__ == "__main__":
    main()
