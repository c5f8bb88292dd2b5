"""The overview, the queue and working a case."""

import io
from collections import Counter
from contextlib import closing
from datetime import date

import polars as pl

from fraudsieve.console import index
from fraudsieve.console.desk import Desk
from fraudsieve.engine.cases import find_case
from fraudsieve.operations.archive import archive
from fraudsieve.operations.erase import erase
from fraudsieve.simulate import simulate
from tests.console.visitors import Visitor, cases_on, words
from tests.engine.events import assert_audited, events_of

MARKUP = "<i onclick=x>'\"</i>"
CARD = "4111111111111111"


def test_the_queue_is_ordered_filtered_and_searched(visitor, decided, waiting):
    ben, ids = visitor("ben"), [decision.id for _, decision in waiting]
    assert cases_on(ben.get("/queue")) == ids[:50]
    large = [decision.id for event, decision in waiting if event["amount"] >= 50_000]
    assert cases_on(ben.get("/queue?amount=50000")) == large[:50]
    newest = [decision.id for _, decision in reversed(decided)]
    assert cases_on(ben.get("/queue?view=all&page=2")) == newest[50:100]
    assert cases_on(ben.get("/queue", q=newest[7])) == [newest[7]]
    user = waiting[0][0]["user_id"]
    own = {d.id for event, d in decided if user in (event["user_id"], event["counterparty_id"])}
    assert set(cases_on(ben.get("/queue", q=user))) == own
    assert "least score must be a number" in words(ben.get("/queue?score=nan"))

    counts = Counter(decision.action for _, decision in decided)
    overview = words(ben.get("/?period=month"))
    for figure in ("Decisions 1,500", f"to review {len(ids)}", f"Blocked {counts['block']}"):
        assert figure in overview


def test_two_analysts_never_get_one_case_even_on_two_replicas(desk, store, visitor, waiting):
    first, second, third = (decision.id for _, decision in waiting[:3])
    with closing(Desk(store)) as replica:
        ben, cy = visitor("ben"), Visitor(replica)
        cy.cookies = visitor("cy").cookies
        while replica.keep_up():
            pass
        assert ben.post("/queue/next").headers["location"] == f"/case?id={first}"
        assert cy.post("/queue/next").headers["location"] == f"/case?id={second}"
        assert "ben is working on this case" in words(cy.get("/case", id=first))
        assert cy.post("/case/verdict", id=first, label="normal").status_code == 409
        skipped = desk.ledger.about([first])[first][0].seq
        assert ben.post("/queue/next", after=skipped).headers["location"] == f"/case?id={third}"
        assert cy.post("/case/verdict", id=first, label="normal").status_code == 303
        stale = ben.post("/case/verdict", id=first, label="fraud", note="my note", seen=0)
        assert stale.status_code == 409
        assert "my note" in stale.text
        desk.ledger.database.run("UPDATE console_claims SET expires = 0")
        assert cy.post("/case/verdict", id=third, label="normal").status_code == 303


def test_a_verdict_is_a_label_and_a_block_stops_the_next_payment(
    desk, engine, store, visitor, decided, waiting
):
    ben, (event, decision) = visitor("ben"), waiting[0]
    page = words(ben.get("/case", id=decision.id))
    moved = page.partition("What moved the score")[2]
    assert all(reason in moved for reason in decision.reasons)
    ben.post("/case/verdict", id=decision.id, label="fraud", note=f"card {CARD} stolen")
    label = find_case(desk.ledger, engine.model, decision.id).label
    assert (label.name, label.who) == ("fraud", "ben")
    assert CARD not in label.note
    assert decision.id not in cases_on(ben.get("/queue"))
    assert cases_on(ben.get("/queue?view=closed")) == [decision.id]
    assert f"ben Labelled {decision.id} as fraud" in words(ben.get("/activity?kind=verdicts"))

    ben.post("/case/block", id=decision.id, by="user_id")
    later = engine.decide(decided[-1][0] | {"transaction_id": "next", "user_id": event["user_id"]})
    assert later.action == "block"
    assert "on the block list" in later.reasons[0]
    assert ben.get("/case?id=missing").status_code == 404
    assert_audited(store, len(decided) + 1)


def test_a_case_shows_habits_and_linked_entities(engine, visitor, future):
    base = events_of(future[:1])[0] | {"device_id": "shared", "counterparty_id": "shop"}
    payments = [("ann", 1000), ("ann", 2000), ("ann", 3000), ("bob", 500), ("bob", 500)]
    for number, (user, amount) in enumerate(payments):
        engine.decide(base | {"transaction_id": f"p{number}", "user_id": user, "amount": amount})
    odd = {"user_id": "ann", "amount": 90_000, "counterparty_id": "stranger"}
    engine.decide(base | odd | {"transaction_id": "odd"})
    engine.label("p3", "fraud")
    page = visitor("ben").get("/case?id=odd")
    assert "amount 90,000 highest yet 2,000 (1,000 to 3,000)" in words(page)
    assert "stranger new shop (3 of 3)" in words(page)
    assert "1 other with the device shared bob 1 fraud 2 in all" in words(page)
    assert "No others with the counterparty stranger" in words(page)
    assert [case for case in cases_on(page) if case != "odd"] == ["p2", "p1", "p0"]


def test_markup_stays_text_and_a_formula_does_too(engine, visitor, future):
    ada, event = visitor("ada"), events_of(future[:1])[0]
    ada.post("/rules", do="activate", name="<i onclick=x>", condition="amount > 0", action="review")
    for_all = dict.fromkeys(("transaction_id", "user_id", "location", "memo", MARKUP), MARKUP)
    engine.decide(event | for_all)
    engine.decide(event | {"transaction_id": "=1+1", "location": "@sum(a1)", "user_id": CARD})
    pages = [ada.get(path) for path in ("/", "/queue", "/rules")]
    ada.post("/case/verdict", id=MARKUP, label="fraud", note=MARKUP)
    ada.post("/case/block", id=MARKUP, by="user_id")
    pages += [ada.get(path) for path in ("/lists", "/activity", "/activity?kind=verdicts")]
    pages += [ada.get("/case", id=MARKUP), ada.get("/queue", q=MARKUP)]
    pages += [ada.get("/case", id=f"{MARKUP}?"), ada.post("/rules", do="shadow", condition=MARKUP)]
    for page in pages:
        assert "&lt;i onclick=x&gt;" in page.text
        assert "<i onclick" not in page.text

    exported = pl.read_csv(io.BytesIO(ada.get("/queue.csv").content))
    assert exported.select("id", "location").rows() == [("'=1+1", "'@sum(a1)")]
    found = ada.get("/queue", q=CARD)
    assert cases_on(found) == ["=1+1"]
    assert CARD not in found.text


def test_an_erased_customer_leaves_every_page(desk, visitor, waiting):
    ada, (event, decision) = visitor("ada"), waiting[0]
    user = event["user_id"].lower()
    ada.post("/case/verdict", id=decision.id, label="fraud", note="a private note")
    ada.post("/case/block", id=decision.id, by="user_id")
    paths = ("/lists", "/activity", "/activity?kind=verdicts", "/queue?view=closed")

    def traces():
        return [user in (text := ada.get(path).text) or "private" in text for path in paths]

    assert all(traces())
    erase(desk.ledger, "user_id", user)
    assert not any(traces())
    assert not desk.index.having("user_id", user).any()
    assert ada.get("/case", id=decision.id).status_code == 404
    others = [d.id for e, d in waiting if event["user_id"] not in e.values()]
    assert f"{len(others)} waiting" in words(ada.get("/queue"))


def test_archived_events_leave_the_index(desk, engine, visitor, future, tmp_path):
    later = simulate(300, start=date(2025, 6, 1), days=30)
    engine.decide_many(events_of(future))
    engine.decide_many(events_of(later.with_columns(pl.col("transaction_id") + "b")))
    while desk.keep_up():
        pass
    held = desk.index.size
    gone = archive(desk.ledger, desk.clock(), tmp_path / "old.parquet")
    assert "Archived old records" in words(visitor("ada").get("/activity"))
    assert 0 < desk.index.size == held - gone < held


def test_a_full_index_drops_old_rows_but_no_open_case(desk, waiting, monkeypatch):
    monkeypatch.setattr(index, "MOST_ROWS", 1200)
    monkeypatch.setattr(index, "STEP", 50)
    desk.index = index.Index(desk.model.spec)
    while desk.keep_up():
        pass
    assert desk.index.size <= 1200
    still_open = desk.transactions(desk.index.open_cases().nonzero()[0])
    assert {case.id for case in still_open} == {decision.id for _, decision in waiting}


def test_a_verdict_closes_a_decision_on_an_imported_event(engine, visitor, past):
    ada = visitor("ada")
    ada.post("/rules", do="activate", name="all", condition="amount > 0", action="review")
    decision = engine.decide(events_of(past[-1:])[0])
    assert cases_on(ada.get("/queue")) == [decision.id]
    ada.post("/case/verdict", id=decision.id, label="normal")
    assert cases_on(ada.get("/queue")) == []
