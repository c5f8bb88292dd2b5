"""Killing a server under load. `make bench` runs many more rounds than the tests do."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx

from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import DECIDED, LABELLED
from tests.engine.events import assert_audited
from tests.service.running import Server, wait_until

SENDERS = 6


def kill_under_load(model_dir, store, events, rounds):
    """How many decisions and labels were answered, having checked that each is kept once."""
    numbers, draw = count(), random.Random(0)
    answered, labelled, unanswered = {}, set(), []

    def send(server):
        with server.new_client() as client:
            while True:
                try:
                    event = unanswered.pop()
                except IndexError:
                    number = next(numbers)
                    event = events[number % len(events)] | {"transaction_id": f"k{number}"}
                try:
                    answer = client.post("/v1/decisions", json=event).raise_for_status().json()
                    assert answered.setdefault(answer["id"], answer) == answer
                    label = {"id": answer["id"], "label": draw.choice(["normal", "fraud"])}
                    client.post("/v1/labels", json=label).raise_for_status()
                    labelled.add(answer["id"])
                except httpx.TransportError:
                    return unanswered.append(event)

    for _ in range(rounds):
        with Server(model_dir, store) as server, ThreadPoolExecutor(SENDERS) as pool:
            enough = len(answered) + 30
            senders = pool.map(send, [server] * SENDERS)
            wait_until(lambda enough=enough: len(answered) > enough)
            time.sleep(draw.random() / 5)
            server.process.kill()
            list(senders)

    with Server(model_dir, store) as server, Ledger(store) as ledger:
        for identity in draw.sample(sorted(answered), 30):
            assert (
                server.client.get(f"/v1/decisions/{identity}").json().items()
                >= answered[identity].items()
            )
        kinds = {
            identity: [e.kind for e in found] for identity, found in ledger.about(answered).items()
        }
        ((stored,),) = ledger.database.run("SELECT count(*) FROM decisions")
    assert all(kinds[identity].count(DECIDED) == 1 for identity in answered)
    assert all(LABELLED in kinds[identity] for identity in labelled)
    assert len(answered) <= stored <= len(answered) + len(unanswered)
    assert_audited(store, stored)
    return len(answered), len(labelled)
