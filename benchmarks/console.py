"""The console on a ledger of a million simulated decisions, and what using it costs the service.

Run as `python -m benchmarks.console [--rows N] [--keep DIR]`. It needs wrk.
"""

import argparse
import statistics
import tempfile
import threading
import time
from pathlib import Path

import fraudsieve
from benchmarks.load import requests_a_second
from fraudsieve.console.accounts import Accounts
from fraudsieve.engine.feedback import LabelFeedback
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.simulate import simulate
from tests.console.visitors import PASSWORD, cases_on, log_in_over_http
from tests.engine.events import events_of
from tests.service.running import Server, wait_until

TRAINED, TARGET_MS = 60_000, 300


def fill(folder, traffic):
    """Frauds get a label; other reviews stay in the queue."""
    model = fraudsieve.train(traffic[:TRAINED], label="label", label_delay="1d")
    model.save(folder / "model")
    with fraudsieve.Engine(model, folder / "ledger") as engine:
        for some in traffic[TRAINED:].iter_slices(5000):
            engine.decide_many(events_of(some))
            frauds = some.filter(label="fraud")["transaction_id"]
            engine.record([LabelFeedback(identity, "fraud") for identity in frauds])
    with Ledger(folder / "ledger") as ledger:
        Accounts(ledger).add("ada", "admin", PASSWORD, "")


def addresses(client, traffic):
    cases = cases_on(client.get("/queue"))
    busiest = traffic["counterparty_id"].mode()[0]
    return [
        *("/", "/?period=month", "/queue", "/queue?page=20", "/queue?view=all&score=0.001"),
        *(f"/queue?q={busiest}", f"/queue?q={cases[0]}", "/queue.csv", "/queue.csv?view=all"),
        *(f"/case?id={cases[1]}", f"/case?id={cases[2]}&by=counterparty_id"),
        *("/thresholds?review_above=0.05&block_from=0.9", "/rules", "/lists", "/models"),
        *("/activity", "/activity?kind=verdicts", "/users", "/monitoring"),
        "/rules/backtest?name=large&action=block&condition=amount>200000",
    ]


def milliseconds(client, address):
    began = time.perf_counter()
    client.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def measure(folder, traffic):
    with Server(folder / "model", folder / "ledger") as server, server.new_client(None) as client:
        began = time.perf_counter()
        log_in_over_http(client, "ada", PASSWORD)
        wait_until(lambda: time.sleep(0.5) or "Still reading" not in client.get("/users").text)
        print(f"The ledger was read {time.perf_counter() - began:.1f} s after the start.")
        pages = addresses(client, traffic)
        print(f"Milliseconds for a page (target: under {TARGET_MS}): first, median, slowest")
        for address in pages:
            taken = [milliseconds(client, address) for _ in range(7)]
            print(f"{taken[0]:6.0f} {statistics.median(taken):6.0f} {max(taken):6.0f}  {address}")
        for address in pages[-2:]:
            began = time.perf_counter()
            wait_until(lambda a=address: time.sleep(0.3) or "refresh" not in client.get(a).headers)
            print(f"Its result came {time.perf_counter() - began:.1f} s later: {address}")

        events, taken, stopping = events_of(traffic.tail(5000)), [], threading.Event()

        def browse():
            while not stopping.wait(0.25):
                taken.append(milliseconds(client, pages[len(taken) % len(pages)]))

        requests_a_second(server.url, events, seconds=1)
        print("Nobody in the console:", requests_a_second(server.url, events, seconds=8))
        (browser := threading.Thread(target=browse)).start()
        print("A page each 250 ms:   ", requests_a_second(server.url, events, seconds=8))
        stopping.set()
        browser.join()
        median, slowest = statistics.median(taken), pages[taken.index(max(taken)) % len(pages)]
        print(f"Those pages: median {median:.0f} ms, slowest {max(taken):.0f} ms ({slowest})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="keep the ledger here, and use it again")
    given = parser.parse_args()
    traffic = simulate(TRAINED + given.rows)
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        if not (folder / "ledger").exists():
            fill(folder, traffic)
        measure(folder, traffic)


if __name__ == "__main__":
    main()
