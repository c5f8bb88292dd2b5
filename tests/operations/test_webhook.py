import hashlib
import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fraudsieve import Engine, InputError
from fraudsieve.engine.changes import submit
from fraudsieve.ledger.changes import RuleSet
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import now
from fraudsieve.operations.webhook import SIGNATURE, Sender, Webhook, sending
from fraudsieve.policy.rules import Rule
from fraudsieve.schema.times import SECOND
from tests.engine.events import events_of
from tests.service.running import Server, wait_until

SECRET = "a secret for the receiver"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        self.server.received.append((self.path, self.headers[SIGNATURE], body, status))
        self.server.answering.wait()
        if status is None:
            self.close_connection = True
            return
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    """It answers with its `statuses` in turn, hanging up for None, and then with 200."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.statuses, server.received, server.answering = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/alerts?from=tests"
        server.answering.set()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def engine(model, store):
    with Engine(model, store) as engine, Ledger(store) as ledger:
        submit(ledger, RuleSet(Rule("big", "amount > 30000", "review")))
        yield engine


def flagged(engine, rows):
    return [d.id for d in engine.decide_many(events_of(rows)) if d.action != "allow"]


def taken(receiver):
    alerts = [json.loads(body) for *_, body, status in receiver.received if status == 200]
    return [alert["decision"]["id"] for alert in alerts]


def test_each_alert_comes_once_through_failures_restarts_and_replicas(
    engine, store, future, receiver
):
    webhook = Webhook(receiver.url, SECRET, pause=0.01)
    assert flagged(engine, future[:50])  # before it was set up, and so never sent
    receiver.statuses += [200, 500, 307, None, 200, 401]
    with sending(store, webhook), sending(store, webhook):
        due = flagged(engine, future[50:300])
        wait_until(lambda: len(taken(receiver)) >= len(due))
    due += flagged(engine, future[300:500])
    with sending(store, webhook), sending(store, webhook):
        wait_until(lambda: len(taken(receiver)) >= len(due))
    assert taken(receiver) == due
    for path, signature, body, _ in receiver.received:
        parts = dict(part.split("=") for part in signature.split(","))
        signed = hmac.new(SECRET.encode(), f"{parts['t']}.".encode() + body, hashlib.sha256)
        assert (path, parts["v1"]) == ("/alerts?from=tests", signed.hexdigest())
        assert abs(int(parts["t"]) - time.time()) < 300
        assert json.loads(body)["type"] == json.loads(body)["decision"]["action"]


def test_retries_wait_ever_longer_up_to_a_limit(engine, store, future, receiver):
    receiver.statuses += [503] * 4
    with Ledger(store) as ledger:
        sender = Sender(ledger, Webhook(receiver.url, SECRET, pause=60))
        due, waits = flagged(engine, future[:100]), []
        for _ in range(4):
            assert sender.take_turn() == sender.take_turn() == 0
            ((until,),) = ledger.database.run("SELECT busy_until FROM webhook")
            waits.append(round((until - now()) / SECOND / 60))
            ledger.database.run("UPDATE webhook SET busy_until = 0")
        assert (waits, len(receiver.received)) == ([1, 2, 4, 5], 4)
        assert sender.take_turn() == len(due)


def test_a_server_decides_while_its_receiver_hangs(
    model_dir, future, receiver, tmp_path, monkeypatch
):
    monkeypatch.setenv("FRAUDSIEVE_WEBHOOK_URL", receiver.url)
    monkeypatch.setenv("FRAUDSIEVE_WEBHOOK_SECRET", SECRET)
    receiver.answering.clear()
    with Server(model_dir, tmp_path / "ledger") as server:
        due = []
        for event in events_of(future[:400]):
            answer = server.client.post("/v1/decisions", json=event).raise_for_status().json()
            if answer["action"] != "allow":
                due.append(answer["id"])
                wait_until(lambda: receiver.received)
        receiver.answering.set()
        wait_until(lambda: set(taken(receiver)) == set(due))
    assert len(due) > 1
    assert SECRET not in server.output


@pytest.mark.parametrize(
    "change",
    [
        lambda url: (url.replace("http", "ftp"), SECRET),
        lambda url: (url.replace("//", "//me:password@"), SECRET),
        lambda url: (url.replace("alerts", "a b"), SECRET),
        lambda url: (url.replace("/alerts", "x/alerts"), SECRET),
        lambda url: (url, "short"),
    ],
)
def test_bad_settings_are_refused(receiver, change):
    with pytest.raises(InputError, match="FRAUDSIEVE_WEBHOOK_"):
        Webhook(*change(receiver.url))


def test_it_is_off_without_a_url(monkeypatch):
    monkeypatch.delenv("FRAUDSIEVE_WEBHOOK_URL", raising=False)
    assert Webhook.from_environment() is None
