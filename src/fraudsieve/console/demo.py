"""Simulated traffic for a console to show: some weeks of it already decided, and more arriving."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date, timedelta
from http.client import HTTPConnection, HTTPException
from typing import Any, NamedTuple

import msgspec
import polars as pl

from fraudsieve.engine.changes import submit
from fraudsieve.engine.decision import Decision
from fraudsieve.engine.engine import Engine
from fraudsieve.engine.feedback import LabelFeedback
from fraudsieve.ledger.changes import RuleSet
from fraudsieve.ledger.keys import add_key
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.model.model import Model
from fraudsieve.policy.rules import Rule
from fraudsieve.schema.progress import Progress
from fraudsieve.schema.times import DAY
from fraudsieve.simulate import DEFAULT_STORIES, simulate
from fraudsieve.training.pipeline import train

_ROWS, _DAYS = 70_000, 140
_TRAINED, _DECIDED = 45_000, 15_000
"""The other rows arrive live, for over an hour."""
_NEW_FRAUD = {"phone_malware": 100}
"""It begins after the rows that are trained on."""
_RULE = Rule("Large and doubtful", "amount >= 300000 AND score > 0.02", "review", shadow=True)
_WHO = "the simulation"

_SECONDS_APART = 0.5
_REVIEWED_AFTER, _DISPUTED_AFTER = 3 * DAY, 6 * DAY


class _Due(NamedTuple):
    time: int
    feedback: LabelFeedback


class Rehearsal:
    """Plays a simulated wallet's rows in order. Flagged ones get their true label a few days late,
    as from another team, and frauds that were allowed get theirs later still, as disputes."""

    def __init__(self, traffic: pl.DataFrame) -> None:
        times = traffic["timestamp"].dt.epoch("us")
        events = traffic.drop("label").with_columns(pl.col("timestamp").dt.to_string("iso:strict"))
        self._rows = deque(zip(times, events.to_dicts(), traffic["label"], strict=True))
        self._labels: list[_Due] = []

    def play(self, engine: Engine, rows: int) -> None:
        """Decide the first rows at once."""
        for start in range(0, rows, 250):
            some = [self._rows.popleft() for _ in range(min(250, rows - start))]
            answers = engine.decide_many([event for _, event, _ in some])
            for (time, _, truth), answer in zip(some, answers, strict=True):
                if isinstance(answer, Decision):
                    self._expect(time, answer, truth)
            engine.record(self._due(some[-1][0]))

    @contextmanager
    def sending(self, port: int, key: str) -> Iterator[None]:
        """Send the remaining rows to the service on this machine's port, from when it answers."""
        stopping = threading.Event()

        def post(path: str, body: Any) -> bytes:
            with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
                headers = {"authorization": f"Bearer {key}"}
                connection.request("POST", path, msgspec.json.encode(body), headers)
                return connection.getresponse().read()

        def send() -> None:
            while self._rows and not stopping.wait(_SECONDS_APART):
                time, event, truth = self._rows[0]
                with suppress(OSError, HTTPException, msgspec.DecodeError):  # the row is sent again
                    answer = msgspec.json.decode(post("/v1/decisions", event), type=Decision)
                    self._rows.popleft()
                    self._expect(time, answer, truth)
                    for late in self._due(time):
                        post("/v1/labels", {"id": late.id, "label": late.label})

        sender = threading.Thread(target=send, daemon=True)
        sender.start()
        try:
            yield
        finally:
            stopping.set()
            sender.join()

    def _expect(self, time: int, decision: Decision, truth: str) -> None:
        if decision.action != "allow" or truth != "normal":
            wait = _DISPUTED_AFTER if decision.action == "allow" else _REVIEWED_AFTER
            feedback = LabelFeedback(decision.id, truth, who=_WHO)
            self._labels.append(_Due(time + wait, feedback))

    def _due(self, time: int) -> list[LabelFeedback]:
        due = [label.feedback for label in self._labels if label.time <= time]
        self._labels = [label for label in self._labels if label.time > time]
        return due


def prepare(store: str, progress: Progress) -> tuple[Model, str, Rehearsal]:
    """Fill a new ledger. Returns its model, an API key, and the traffic that is still to come."""
    start = date.today() - timedelta(_DAYS + 1)
    traffic = simulate(_ROWS, start=start, days=_DAYS, stories={**DEFAULT_STORIES, **_NEW_FRAUD})
    model = train(traffic[:_TRAINED], label="label", progress=progress)
    rehearsal = Rehearsal(traffic[_TRAINED:])
    with Engine(model, store) as engine, Ledger(store) as ledger:
        submit(ledger, RuleSet(_RULE, who=_WHO))
        rehearsal.play(engine, _DECIDED)
        return model, add_key(ledger, "demo", "service"), rehearsal
