from pathlib import Path

import polars as pl
import pytest

from fraudsieve import Engine, InputError
from fraudsieve.cli import main
from fraudsieve.engine.cases import find_case
from fraudsieve.engine.changes import submit
from fraudsieve.ledger.changes import Listed, RuleSet, Unlisted
from fraudsieve.ledger.database import is_url
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.operations.audit import audit
from fraudsieve.operations.erase import Erasure, erase
from fraudsieve.policy.rules import Listing, Rule
from fraudsieve.schema.errors import ConflictError, NotFoundError
from tests.engine.events import events_of

CUSTOMER = 'Zoé "o_brien" 77'
TRACES = (b"o_brien", b"rang her at home", b"her secret memo")


def traffic(future):
    """The customer sends every tenth event and receives another. A namesake sends a third."""
    events = events_of(future[:900])
    for start, field in ((0, "user_id"), (3, "counterparty_id")):
        for event in events[start::10]:
            event.update({field: CUSTOMER, "extra": "her secret memo"})
    for event in events[5::10]:
        event["user_id"] = "Zoé o brien 77"
    return events


def is_hers(event):
    return CUSTOMER in event.values()


def everything_in(ledger):
    if is_url(ledger.store):
        tables = [*ledger.database.tables(), "pg_stats"]
        return repr([ledger.database.run(f"SELECT t::text FROM {t} t") for t in tables]).encode()
    return b"".join(path.read_bytes() for path in Path(ledger.store).parent.iterdir())


def test_erasing_leaves_no_trace_in_the_store_or_in_running_engines(model, future, store, capsys):
    events = traffic(future)
    early, late = events[:600], events[600:]
    with (
        Engine(model, store, observe=True) as engine,
        Engine(None, store, observe=True) as other,
        Ledger(store) as ledger,
    ):
        hers = engine.decide_many(early)[0]
        engine.label(hers.id, "fraud", note="rang her at home")
        submit(ledger, Listed(Listing("counterparty_id", CUSTOMER, "allow")))
        submit(ledger, Unlisted("counterparty_id", CUSTOMER))
        submit(ledger, Listed(Listing("user_id", CUSTOMER, "block", note="rang her at home")))
        submit(ledger, Listed(Listing("user_id", "someone else", "block")))
        other.maintain()
        ledger.database.scrub()
        command = ["erase", "--store", store, "user_id", f" {CUSTOMER.upper()} "]
        assert main([*command, "--dry-run"]) == 0
        assert all(trace in everything_in(ledger) for trace in TRACES)
        assert main(command) == 0
        assert capsys.readouterr().out.count("120 transactions and 3 changes of lists") == 2

        assert not any(trace in everything_in(ledger) for trace in TRACES)
        assert list(ledger.setup().lists["user_id"]) == ["someone else"]
        with pytest.raises(NotFoundError):
            find_case(ledger, model, hers.id)
        with pytest.raises(ConflictError, match="was erased"):
            engine.decide(early[0])
        assert erase(ledger, "user_id", CUSTOMER) == Erasure(0, 0, [])

        engine.maintain()
        decisions = other.decide_many(late[:150]) + engine.decide_many(late[150:])
    never_saw_her = Engine(model, observe=True)
    never_saw_her.decide_many([event for event in early if not is_hers(event)])
    assert decisions == never_saw_her.decide_many(late)


def test_audit_tells_what_it_cannot_verify_from_what_differs(
    model, future, store, tmp_path, capsys
):
    events, out = traffic(future), tmp_path / "decisions.csv"
    erased = {event["transaction_id"] for event in events[:600] if is_hers(event)}
    with Engine(model, store) as engine, Ledger(store) as ledger:
        engine.decide_many(events[:600])
        submit(ledger, Listed(Listing("user_id", CUSTOMER, "block")))
        engine.maintain()
        erase(ledger, "user_id", CUSTOMER)
        engine.decide_many(events[600:700])  # before it has forgotten
        engine.maintain()
        later = engine.decide_many(events[700:])

        result = audit(ledger)
        doubts = result.unverifiable
        assert (result.different, result.reproduced + len(doubts)) == (0, 900)
        assert {identity for identity, why in doubts.items() if why == "it was erased"} == erased
        assert not doubts.keys() & {decision.id for decision in later}
        assert main(["audit", "--store", store, "--out", str(out)]) == 0
        assert f"{len(doubts)} cannot be verified" in capsys.readouterr().out
        exported = pl.read_csv(out).drop_nulls("unverifiable")
        assert set(exported["id"]) == doubts.keys() - erased != set()

        touched, fresh = ledger.about([exported["id"][0], later[-1].id]).values()
        run = ledger.database.run
        run("UPDATE decisions SET score = 0.5 WHERE seq = ?", [touched[0].seq])
        ((features,),) = run("SELECT features FROM decisions WHERE seq = ?", [touched[0].seq])
        run("UPDATE decisions SET features = ? WHERE seq = ?", [features, fresh[0].seq])
        assert audit(ledger).differences == {
            touched[0].id: "differs in score",
            fresh[0].id: "differs in features",
        }


def test_a_customer_in_the_models_history_and_in_a_rule(model, past, store):
    customer = past["user_id"][-1]
    with Engine(model, store), Ledger(store) as ledger:
        submit(ledger, RuleSet(Rule("friend", f"user_id = '{customer}'", "allow")))
        with pytest.raises(InputError, match="one of user_id"):
            erase(ledger, "location", "Abidjan")
        hers = pl.any_horizontal(pl.col("user_id", "counterparty_id") == customer.lower())
        count = len(model.history.filter(hers))
        assert erase(ledger, "user_id", customer) == Erasure(count, 0, ["friend"])
    with Engine(model, store) as engine, Ledger(store) as ledger:
        assert engine.ingest(past[-500:]) == 0
        assert erase(ledger, "user_id", customer, dry_run=True).events == 0
        assert audit(ledger).unverifiable == {}
