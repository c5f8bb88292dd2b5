"""A ledger that lacks rows which an engine has seen, or needs."""

import pytest

from fraudsieve import Engine
from fraudsieve.engine.replay import GapError
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.operations.audit import audit
from tests.engine.events import assert_audited, events_of


def test_engines_forget_what_a_failover_lost(model, future, store):
    events = events_of(future[:400])
    with Engine(model, store) as first, Engine(None, store) as second, Ledger(store) as ledger:
        decisions = first.decide_many(events[:100])
        kept = ledger.head()[0]
        first.decide_many([event | {"amount": 999_999} for event in events[100:200]])
        second.maintain()
        for table in ("log", "decisions"):
            ledger.database.run(f"DELETE FROM {table} WHERE seq > ?", [kept])
        decisions += first.decide_many(events[100:300])  # past the last row that `second` saw
        decisions += second.decide_many(events[300:])
    assert decisions == Engine(model).decide_many(events)
    assert_audited(store, len(events))


def test_a_deleted_event_does_not_pass_an_audit(model, future, store):
    with Engine(model, store) as engine, Ledger(store) as ledger:
        engine.decide_many(events_of(future[:10]))
        ledger.database.run("DELETE FROM log WHERE seq = ?", [ledger.head()[0] - 5])
        with pytest.raises(GapError, match="lacks events"):
            audit(ledger)
