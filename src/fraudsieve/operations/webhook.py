"""Telling another system of each review and block, by following the log.

The ledger stores how far the alerts have been delivered. A sender leases that cursor while it
works, so replicas take turns, and one that dies is replaced when its lease runs out. Alerts go
in order and at least once.
"""

import hmac
import logging
import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Final, Self
from urllib.parse import urlsplit

import msgspec

from fraudsieve.ledger.database import Store
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import now
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ACTIONS
from fraudsieve.schema.times import SECOND, to_datetime

URL_VARIABLE: Final = "FRAUDSIEVE_WEBHOOK_URL"
SECRET_VARIABLE: Final = "FRAUDSIEVE_WEBHOOK_SECRET"
SIGNATURE: Final = "Fraudsieve-Signature"
_SHORTEST_SECRET = 16
_TIMEOUT, _TURN, _LEASE, _LONGEST_WAIT = 10, 10, 60, 300
"""Seconds: for a receiver's answer, for one sender's turn, for its lease, and between retries."""
_AT_ONCE, _MOST_READ = 500, 65_536
_TABLE = """CREATE TABLE IF NOT EXISTS webhook (
    seq BIGINT NOT NULL, failures INTEGER NOT NULL, holder TEXT NOT NULL, busy_until BIGINT NOT NULL
)"""
_ALERTS = """SELECT d.seq, d.action, e.at, d.amount, d.answer
    FROM decisions d JOIN log e ON e.seq = d.seq WHERE d.seq > ? AND d.action > 0
    ORDER BY d.seq LIMIT ?"""
log = logging.getLogger("fraudsieve")


@dataclass(frozen=True)
class Webhook:
    """A URL can hold a token, so neither it nor the secret is ever shown. `pause` is the seconds
    between looks at the log, and before a first retry."""

    url: str = field(repr=False)
    secret: str = field(repr=False)
    pause: float = 1.0

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            sound = sound and parts.username is None and self.url.isascii()
            if sound:
                self.connection().putrequest("POST", self.target)
        except (ValueError, HTTPException):
            sound = False
        if not sound:
            raise InputError(f"{URL_VARIABLE} must be like https://host/path, with no password.")
        if len(self.secret) < _SHORTEST_SECRET:
            raise InputError(f"Set {SECRET_VARIABLE} to {_SHORTEST_SECRET} or more characters.")

    @classmethod
    def from_environment(cls) -> Self | None:
        url = os.environ.get(URL_VARIABLE, "").strip()
        return cls(url, os.environ.get(SECRET_VARIABLE, "").strip()) if url else None

    @property
    def target(self) -> str:
        return urlsplit(self.url)._replace(scheme="", netloc="", fragment="").geturl() or "/"

    def connection(self) -> HTTPConnection:
        """It follows no redirect and uses no proxy, and over TLS it checks the certificate."""
        parts = urlsplit(self.url)
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        return kind(parts.netloc, timeout=_TIMEOUT)

    def signature(self, body: bytes, seconds: int) -> str:
        digest = hmac.digest(os.fsencode(self.secret), b"%d.%b" % (seconds, body), "sha256")
        return f"t={seconds},v1={digest.hex()}"


class Alert(msgspec.Struct, frozen=True):
    """`id` rises from one alert to the next, and is the same in a retry."""

    id: int
    type: str
    decided_at: str
    amount: float | None
    decision: msgspec.Raw


class Sender:
    """The first sender on a ledger starts from its present end."""

    def __init__(self, ledger: Ledger, webhook: Webhook) -> None:
        self._ledger, self._webhook, self._name = ledger, webhook, secrets.token_hex(8)
        self.stopping = threading.Event()
        with ledger.writing():
            ledger.database.run(_TABLE)
            if not ledger.database.run("SELECT 1 FROM webhook"):
                ledger.database.insert("webhook", [(ledger.head()[0], 0, "", 0)])

    def run(self) -> None:
        while not self.stopping.is_set():
            delivered = 0
            try:
                delivered = self.take_turn()
            except InputError as error:
                log.error("webhook failed", extra={"cause": str(error)})
            except Exception:
                log.exception("webhook failed")
            if delivered < _AT_ONCE:
                self.stopping.wait(self._webhook.pause)

    def take_turn(self) -> int:
        """Deliver some waiting alerts, if it is nobody else's turn, and return how many."""
        run = self._ledger.database.run
        ((seq, failures, busy_until),) = run("SELECT seq, failures, busy_until FROM webhook")
        alerts = self._alerts(seq) if busy_until <= now() else []
        if not alerts or not self._lease(seq, busy_until):
            return 0
        delivered, cause = self._deliver(alerts)
        failures = (0 if delivered else failures) + bool(cause)
        wait = min(self._webhook.pause * 2 ** min(failures - 1, 30), _LONGEST_WAIT) if cause else 0
        if cause:
            log.error("webhook failed", extra={"cause": cause, "retry_in_seconds": wait})
        seq = alerts[delivered - 1].id if delivered else seq
        with self._ledger.writing():
            run(
                "UPDATE webhook SET seq = ?, failures = ?, busy_until = ? WHERE holder = ?",
                [seq, failures, now() + int(wait * SECOND), self._name],
            )
        return delivered

    def _alerts(self, after: int) -> list[Alert]:
        return [
            Alert(seq, ACTIONS[action], to_datetime(at).isoformat(), amount, msgspec.Raw(answer))
            for seq, action, at, amount, answer in self._ledger.database.run(
                _ALERTS, [after, _AT_ONCE]
            )
        ]

    def _lease(self, seq: int, busy_until: int) -> bool:
        sql = """UPDATE webhook SET holder = ?, busy_until = ? WHERE seq = ? AND busy_until = ?
            RETURNING seq"""
        with self._ledger.writing():
            lease = [self._name, now() + _LEASE * SECOND, seq, busy_until]
            return bool(self._ledger.database.run(sql, lease))

    def _deliver(self, alerts: list[Alert]) -> tuple[int, str]:
        """How many were taken, and why the next one was not, if it was tried."""
        ends = time.monotonic() + _TURN
        with closing(self._webhook.connection()) as connection:
            for delivered, alert in enumerate(alerts):
                if self.stopping.is_set() or time.monotonic() > ends:
                    return delivered, ""
                if cause := self._post(connection, msgspec.json.encode(alert)):
                    return delivered, cause
        return len(alerts), ""

    def _post(self, connection: HTTPConnection, body: bytes) -> str:
        signature = self._webhook.signature(body, now() // SECOND)
        headers = {"Content-Type": "application/json", SIGNATURE: signature}
        try:
            connection.request("POST", self._webhook.target, body, headers)
            answer = connection.getresponse()
        except (OSError, UnicodeError, HTTPException) as error:
            return f"the receiver cannot be reached ({type(error).__name__})"
        with suppress(OSError, HTTPException):
            answer.read(_MOST_READ)
        if not answer.isclosed():
            connection.close()
        return "" if 200 <= answer.status < 300 else f"the receiver answered {answer.status}"


@contextmanager
def sending(store: Store, webhook: Webhook | None) -> Iterator[None]:
    """Deliver alerts from a thread, on a connection of its own, while the block runs."""
    if webhook is None:
        yield
        return
    with Ledger(store) as ledger:
        sender = Sender(ledger, webhook)
        thread = threading.Thread(target=sender.run, name="webhook", daemon=True)
        thread.start()
        try:
            yield
        finally:
            sender.stopping.set()
            thread.join(_TIMEOUT + _TURN)
