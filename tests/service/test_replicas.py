import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import httpx

from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import DECIDED, LABELLED
from tests.engine.events import assert_audited, events_of
from tests.service.running import Server, wait_until

SENDERS = 6
HOLDS_THE_LOCK = """
SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND granted AND application_name = ? AND wait_event_type = 'Client'
"""


class Traffic:
    """Sends the events of a few customers to the replicas in turn, as a payment system would:
    whatever gets no answer goes to the next replica. So does every event that got one."""

    def __init__(self, servers, events):
        self.answers, self.served, self.done = {}, Counter(), False
        self._servers, self._events, self._numbers = servers, events, count()

    def send(self):
        with ExitStack() as stack:
            clients = [stack.enter_context(server.new_client()) for server in self._servers]
            while not self.done:
                n = next(self._numbers)
                event = self._events[n % len(self._events)]
                event = event | {"transaction_id": f"r{n}", "user_id": f"u{n % 7}"}
                answer = self.answers[f"r{n}"] = self._post(clients, n, "/v1/decisions", event)
                assert self._post(clients, n + 1, "/v1/decisions", event) == answer
                label = {"id": f"r{n}", "label": "normal" if n % 5 else "fraud"}
                self._post(clients, n + 2, "/v1/labels", label)

    def _post(self, clients, first, path, body):
        for turn in range(first, first + 2000):
            replica = turn % len(clients)
            try:
                response = clients[replica].post(path, json=body, timeout=1)
            except httpx.TransportError:
                continue
            if response.status_code != 503:
                self.served[replica] += 1
                return response.raise_for_status().json()
            time.sleep(0.05)
        raise AssertionError("no replica ever answered")


def test_three_replicas_outlive_a_freeze_a_database_crash_and_a_kill(model_dir, future, postgres):
    store = postgres.new_database()

    def start(name):
        return stack.enter_context(Server(model_dir, f"{store}?application_name={name}"))

    def carries_on(*replicas):
        goal = {replica: traffic.served[replica] + 10 for replica in replicas}
        wait_until(
            lambda: (
                any(sender.done() for sender in senders)
                or all(traffic.served[replica] >= goal[replica] for replica in replicas)
            )
        )

    def frozen_with_the_lock():
        servers[0].process.send_signal(signal.SIGSTOP)
        time.sleep(0.1)
        if not (held := ledger.database.run(HOLDS_THE_LOCK, ["a"])):
            servers[0].process.send_signal(signal.SIGCONT)
        return held

    with ExitStack() as stack, ThreadPoolExecutor(SENDERS) as pool:
        servers = list(pool.map(start, "abc"))  # together, on an empty database
        ledger, traffic = stack.enter_context(Ledger(store)), Traffic(servers, events_of(future))
        senders = [pool.submit(traffic.send) for _ in range(SENDERS)]
        try:
            carries_on(0, 1, 2)
            wait_until(frozen_with_the_lock)
            carries_on(1, 2)
            assert not ledger.database.run(HOLDS_THE_LOCK, ["a"])
            servers[0].process.send_signal(signal.SIGCONT)
            carries_on(0, 1, 2)
            postgres.crash()
            postgres.start()
            carries_on(0, 1, 2)
            servers[1].process.kill()
            carries_on(0, 2)
        finally:
            traffic.done = True
            servers[0].process.send_signal(signal.SIGCONT)
        for sender in senders:
            sender.result()

        for identity, entries in ledger.about(traffic.answers).items():
            kinds = [entry.kind for entry in entries]
            assert (kinds.count(DECIDED), LABELLED in kinds) == (1, True)
            stored = servers[0].client.get(f"/v1/decisions/{identity}").json()
            assert stored.items() >= traffic.answers[identity].items()
    assert_audited(store, len(traffic.answers))
