"""Rules, lists, thresholds and models, changed from the console."""

import re
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import fraudsieve
from fraudsieve.console.desk import Desk
from fraudsieve.console.site import ROUTES
from tests.console.visitors import PASSWORD, Visitor, words
from tests.engine.events import assert_audited, events_of
from tests.service.running import wait_until

one_store = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


def finished(visitor, address):
    wait_until(lambda: "refresh" not in visitor.get(address).headers)
    return words(visitor.get(address))


def test_a_rule_goes_from_shadow_to_acting_to_gone(engine, store, visitor, future):
    ada, events = visitor("ada"), events_of(future[:3])
    rule = {"name": "odd", "condition": "amount = 777", "action": "block"}
    refused = ada.post("/rules", do="activate", **rule | {"condition": "amount > 1\r\nAND scroe"})
    assert refused.status_code == 422
    assert "at character 16" in refused.text
    assert "AND <mark>s</mark>croe" in refused.text

    ada.post("/rules", do="shadow", **rule)
    assert engine.decide(events[0] | {"amount": 777}).action == "allow"
    assert "amount = 777 block shadow 1" in words(ada.get("/rules"))
    assert ada.post("/rules", do="activate", **rule).status_code == 409
    ada.post("/rules", do="activate", replaces="odd", **rule)
    assert engine.decide(events[1] | {"amount": 777}).action == "block"
    ada.post("/rules/remove", rule="odd")
    assert "odd" not in "".join(engine.decide(events[2] | {"amount": 777}).reasons)
    assert 'ada Activated the rule "odd"' in words(ada.get("/activity"))
    assert_audited(store, 3)


def test_a_listing_lasts_from_now_though_the_ledgers_traffic_is_old(engine, visitor, future):
    ada, ben, event = visitor("ada"), visitor("ben"), events_of(future[:1])[0]
    listing = {"field": "user_id", "value": event["user_id"], "action": "block"}

    def listed_after(days, name=""):
        time = datetime.now(UTC) + timedelta(days)
        decision = engine.decide(
            event | {"transaction_id": f"{name}{days}", "timestamp": str(time)}
        )
        return "on the block list" in "".join(decision.reasons)

    assert ben.post("/lists", **listing, expiry="1 day").status_code == 303
    assert ben.post("/lists", **listing | {"action": "allow"}).status_code == 403
    assert ben.post("/lists", action="block", field="network", value="4g").status_code == 403
    assert (listed_after(0.9), listed_after(1)) == (True, False)
    ben.post("/lists", **listing)
    assert ben.post("/lists", **listing, expiry="7 days").status_code == 403
    assert listed_after(1, "again")
    ada.post("/lists/remove", **listing)
    assert not listed_after(1, "unlisted")
    assert ada.post("/lists", **listing | {"field": "amount"}).status_code == 422


def test_the_preview_of_thresholds_is_what_the_engine_does(desk, engine, visitor, decided, future):
    ada, wanted = visitor("ada"), {"review_above": 40, "block_from": 0.3, "false_block_cost": ""}

    def previewed(name):
        page = words(ada.get("/thresholds", **wanted)).replace(",", "")
        return [int(count) for count in re.search(rf"{name} (\d+) (\d+)", page).groups()]

    before = Counter(decision.action for _, decision in decided)
    reviews, blocks = previewed("Sent to review"), previewed("Blocked")
    assert (reviews[0], blocks[0]) == (before["review"], before["block"])
    assert reviews[1] > reviews[0]

    assert ada.post("/thresholds", model="another", **wanted).status_code == 409
    for wrong in ({"review_above": "-1"}, {"review_above": ""}, {"block_from": "2"}):
        assert (
            ada.post("/thresholds", model=desk.model.version, **wanted | wrong).status_code == 422
        )
    ada.post("/thresholds", model=desk.model.version, **wanted)
    after = Counter(answer.action for answer in engine.decide_many(events_of(future[1500:])))
    assert previewed("Sent to review") == [reviews[1] + after["review"]] * 2
    assert previewed("Blocked") == [blocks[1] + after["block"]] * 2
    ada.post("/thresholds", model=desk.model.version, do="reset")
    assert desk.ledger.setup().policy_of(desk.model) == desk.model.judge.policy


@one_store
def test_a_model_is_shadowed_promoted_and_rolled_back(
    desk, engine, visitor, model, other_model, future
):
    ada = visitor("ada")
    desk.ledger.keep_model(other_model)
    ada.post("/models", do="shadow", model=other_model.version)
    first = engine.decide_many(events_of(future[:300]))[0]
    assert "of 300 transactions" in finished(ada, "/models")
    assert "on 300 decisions" in finished(ada, "/monitoring")
    for serving, previous in ((other_model, model), (model, other_model)):
        ada.post("/models", do="deploy", model=serving.version)
        engine.maintain()
        assert engine.model.version == serving.version
        assert f"Roll back to {previous.version}" in words(ada.get("/models"))
        assert f"decided by {model.version}" in words(ada.get("/case", id=first.id))
    assert ada.post("/models", do="deploy", model="unknown").status_code == 404


@one_store
def test_every_page_suits_a_model_with_no_label_time_amount_or_entity(store, past, future):
    columns = ["transaction_type", "location", "network"]
    model = fraudsieve.train(past[:2000].select(columns), model="anomaly", review_rate=0.2)
    with fraudsieve.Engine(model, store, observe=True) as engine, closing(Desk(store)) as desk:
        desk.accounts.add("ada", "admin", PASSWORD, "a test")
        (ada := Visitor(desk)).log_in("ada")
        for events in ([], future[:100].select(columns).to_dicts()):
            engine.decide_many(events)
            for method, path in ROUTES:
                if method == "GET" and path not in ("/case", "/rules/backtest", "/monitoring"):
                    assert ada.get(path).status_code == 200, path
        assert "only observes" in words(ada.get("/"))
        case = ada.post("/queue/next").headers["location"]
        assert "only observed" in words(ada.get(case))
        assert (
            ada.post("/case/verdict", id=case.partition("=")[2], label="fraud").status_code == 303
        )
        assert ada.get("/thresholds?review_above=0.5&block_from=0.9").status_code == 422
