import msgspec
import numpy as np
import polars as pl
import pytest

from fraudsieve import Engine, InputError
from fraudsieve.engine.changes import submit
from fraudsieve.ledger.changes import Listed, RuleRemoved, RuleSet, ThresholdsSet, Unlisted
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.policy.rules import Listing, Rule
from fraudsieve.policy.thresholds import Policy
from fraudsieve.schema.times import from_datetime
from tests.engine.events import assert_as_scored, assert_audited, events_of

RULES = [
    Rule("big", "amount > 30000 AND location = 'Abidjan'", "block"),
    Rule("busy", "user_id_count_1d >= 3 or score > 0.2", "review"),
    Rule("deposits", "transaction_type IN ('deposit')", "allow"),
    Rule("trial", "amount > 0", "block", shadow=True),
]


@pytest.fixture
def opened(model, store):
    with Engine(model, store, observe=True) as engine, Ledger(store) as ledger:
        yield engine, ledger


def test_rules_and_lists_apply_alike_live_and_in_a_file(opened, model, future):
    engine, ledger = opened
    rows = future[:600].drop("label")
    for rule in RULES:
        submit(ledger, RuleSet(rule))
    submit(ledger, Listed(Listing("user_id", rows["user_id"][5], "block")))
    setup = ledger.setup()
    scored = model.score(rows, rulebook=model.rulebook(setup.rules.values(), setup.lists))
    assert_as_scored(msgspec.to_builtins(engine.decide_many(events_of(future[:600]))), scored)

    both = pl.concat([rows, scored.drop("transaction_id")], how="horizontal")
    assert both["reasons"][5].startswith(
        f"user_id {rows['user_id'][5].lower()} is on the block list"
    )
    both = both.filter(pl.col("user_id") != rows["user_id"][5])
    assert set(both.filter(transaction_type="deposit")["action"]) == {"allow"}
    big = both.filter(
        pl.col("amount") > 30_000, pl.col("transaction_type") != "deposit", location="Abidjan"
    )
    assert set(big["action"]) == {"block"}
    assert big["reasons"].str.starts_with('rule "big" says block').all()
    assert both["reasons"].str.contains('"busy"').any()
    assert not both["reasons"].str.contains("trial").any()


def test_audit_follows_every_kind_of_change(opened, model, future, store):
    engine, ledger = opened
    changes = [
        RuleSet(RULES[1]),
        Listed(Listing("network", "4G", "block")),
        Unlisted("network", "4g"),
        ThresholdsSet(model.version, Policy(0.0)),
        ThresholdsSet(model.version, None),
        RuleRemoved("busy"),
    ]
    shares = []
    for number, change in enumerate(changes):
        submit(ledger, change)
        decisions = engine.decide_many(events_of(future[100 * number : 100 * number + 100]))
        shares.append(sum(decision.observed != "allow" for decision in decisions))
    assert shares[3] == 100 > shares[1] > 50 > shares[2]
    assert_audited(store, 600)


def test_a_listing_expires_by_the_transaction_time(opened, future):
    engine, ledger = opened
    expiry = future["timestamp"].dt.replace_time_zone("UTC")[10]
    submit(ledger, Listed(Listing("device_id", "D-1", "block", from_datetime(expiry))))
    decisions = engine.decide_many([e | {"device_id": "d-1"} for e in events_of(future[:12])])
    assert ["block list" in "".join(d.reasons) for d in decisions] == [True] * 10 + [False] * 2


def test_a_card_number_in_a_rule_is_stored_as_its_token_and_still_matches(opened, future):
    engine, ledger = opened
    submit(
        ledger,
        RuleSet(Rule("stolen", "user_id IN (4111111111111111, '5500 0000 0000 0004')", "block")),
    )
    assert "1111111" not in ledger.setup().rules["stolen"].condition
    cards = ["4111-1111-1111-1111", 5500000000000004]
    events = [e | {"user_id": card} for e, card in zip(events_of(future[:2]), cards, strict=True)]
    assert [decision.observed for decision in engine.decide_many(events)] == ["block", "block"]


def test_a_feature_equals_the_decimal_that_it_stands_for(model):
    rulebook = model.rulebook([Rule("odd", "user_id_mean_1d IN (99.99, 16777216)", "block")], {})
    rows = np.outer([99.99, 99.98, 16_777_216, np.nan], rulebook.wanted).astype(np.float32)
    assert list(rulebook.apply(rows, np.zeros(4), None).matched) == [0, 2]


def test_the_setup_can_be_read_without_its_lists(opened):
    _, ledger = opened
    for change in (RuleSet(RULES[0]), Listed(Listing("network", "4G", "block"))):
        submit(ledger, change)
    whole, short = ledger.setup(), ledger.setup(lists=False)
    assert (short.rules, short.lists, list(whole.lists)) == (whole.rules, {}, ["network"])


def test_a_bad_rule_is_refused_and_not_kept(opened):
    _, ledger = opened
    with pytest.raises(InputError, match=r"character 1 \(amuont\).*did you mean amount"):
        submit(ledger, RuleSet(Rule("typo", "amuont > 5", "block")))
    assert not ledger.setup().rules
