from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fraudsieve
from fraudsieve import InputError

QUICK = {"rounds": 30}
FRAUD = pl.col("label") != "normal"


def cards(rows=6000, seed=0):
    """Card payments in which a large amount abroad is usually fraud."""
    random = np.random.default_rng(seed)
    amount, abroad = random.lognormal(3, 1, rows).round(2), random.random(rows) < 0.3
    return pl.DataFrame(
        {
            "time": [datetime(2024, 1, 1) + timedelta(minutes=25 * row) for row in range(rows)],
            "card": [f"c{number}" for number in random.integers(0, 150, rows)],
            "amount": amount,
            "place": np.where(abroad, "abroad", "home"),
            "fraud": (abroad & (amount > 50) & (random.random(rows) < 0.7)).astype(int),
        }
    )


def test_it_finds_the_simulated_frauds(model, future):
    assert model.evaluate(future).average_precision.value > 0.5
    assert model.description.stopped.average_precision != model.test.average_precision


def test_scores_are_the_true_chances_of_fraud():
    table = cards(12_000)
    later = table[10_000:]
    scores = fraudsieve.train(table[:10_000], label="fraud").score(later)["score"]
    risky = (later["place"] == "abroad") & (later["amount"] > 50)
    assert scores.filter(risky).mean() == pytest.approx(0.7, abs=0.08)
    assert scores.filter(~risky).mean() < 0.005


def test_shuffled_labels_give_chance_level_figures(wallet):
    shuffled = wallet.with_columns(fraud=pl.Series(np.arange(len(wallet)) % 10 == 0).shuffle(0))
    model = fraudsieve.train(shuffled.drop("label"), label="fraud")
    test = model.test
    assert "better than chance" in model.card.notes[0]
    assert test.roc_auc.low < 0.5 < test.roc_auc.high
    assert test.average_precision.value < 0.13


def test_the_time_of_an_export_is_no_anomaly():
    table = cards(1000).drop("fraud")
    table = table.with_columns(seen=datetime(2025, 1, 1), opened=pl.col("time").reverse())
    table[0, "seen"] = datetime(2025, 1, 1, 0, 1)
    card = fraudsieve.train(table, model="anomaly").card
    assert list(card.left_out) == ["seen"]
    assert "is a rank" in card.policy


def test_nothing_is_fitted_or_chosen_on_test_rows():
    table = cards()
    last = pl.int_range(pl.len()) >= 5100
    changed = table.with_columns(
        fraud=pl.when(last).then(1 - pl.col("fraud")).otherwise("fraud"),
        amount=pl.when(last).then(pl.col("amount") * 1000).otherwise("amount"),
    )
    one, other = (fraudsieve.train(rows, label="fraud").description for rows in (table, changed))
    assert (one.calibration, one.policy, one.spec) == (other.calibration, other.policy, other.spec)
    assert one.card.curve == other.card.curve
    assert one.test != other.test


def test_columns_that_give_the_label_away_are_left_out_and_close_ones_named(past):
    luck = pl.Series(np.random.default_rng(0).random(len(past)))
    table = past.with_columns(
        reason=pl.when(FRAUD).then(pl.lit("stolen")).otherwise(pl.lit("none given")),
        risk=FRAUD * 50 + luck * 49,
        refund=pl.when(FRAUD & (luck < 0.85)).then(luck),
        day_number=pl.col("timestamp").dt.ordinal_day(),
    )
    card = fraudsieve.train(table, label="label", settings=QUICK).card
    assert set(card.left_out) == {"reason", "risk", "day_number", "memo"}
    assert "blanks" in card.doubts["refund"]
    kept = fraudsieve.train(table, label="label", keep="risk", settings=QUICK).card
    assert ("risk" in kept.left_out, "risk" in kept.doubts) == (False, True)


def test_a_status_that_is_the_label_does_not_feed_history(past):
    table = past.with_columns(status=pl.when(FRAUD).then(pl.lit("failed")).otherwise(pl.lit("ok")))
    model = fraudsieve.train(table, label="label", settings=QUICK)
    assert (model.spec.status, "status" in model.card.left_out) == (None, True)


def test_young_and_unlabelled_rows_feed_history_but_are_not_trained_on():
    table = cards().with_columns(pl.when(pl.int_range(pl.len()) >= 100).then("fraud"))
    model = fraudsieve.train(table, label="fraud", labels_as_of="2024-04-08", settings=QUICK)
    refit = model.card.periods[-1]
    assert (refit.start[:13], refit.end[:10]) == ("2024-01-02T17", "2024-03-31")
    assert len(model.history) > 5500 > refit.rows


def test_a_composite_entity_is_kept_only_where_it_helps():
    """Each card is shared by many addresses, and fraud stays with one card at one address."""
    random, rows = np.random.default_rng(0), 12_000
    card, address = random.integers(0, 30, rows), random.integers(0, 30, rows)
    table = cards(rows).with_columns(card=pl.Series(card), address=pl.Series(address))
    flags = {"label": "fraud", "entity": ["card", "address"], "settings": QUICK}
    stolen = pl.Series(random.random((30, 30))[card, address] < 0.1)
    assert "card+address" in fraudsieve.train(table.with_columns(fraud=stolen), **flags).spec.entity
    assert fraudsieve.train(table, **flags).spec.entity == ("card", "address")


def test_currencies_are_converted_before_they_are_added(tmp_path):
    table = cards().with_columns(currency=pl.lit("EUR"))
    in_yen = pl.int_range(pl.len()) % 3 == 0
    mixed = table.with_columns(
        amount=pl.when(in_yen).then(pl.col("amount") * 128).otherwise("amount"),
        currency=pl.when(in_yen).then(pl.lit("JPY")).otherwise("currency"),
    )
    guessed = fraudsieve.train(mixed, label="fraud", settings=QUICK)
    assert guessed.description.plan.rates["jpy"] == pytest.approx(1 / 128, rel=0.15)
    stated = fraudsieve.train(
        mixed, label="fraud", rates={"EUR": 1, "JPY": 1 / 128}, settings=QUICK
    )
    featurizer = stated.judge.featurizer
    column = [feature.name for feature in featurizer.features].index("card_sum_30d")
    sums = [
        featurizer.matrix(fraudsieve.tables.read(t, stated.spec).records) for t in (table, mixed)
    ]
    np.testing.assert_array_equal(sums[0][:, column], sums[1][:, column])


def test_a_saved_spec_gives_the_same_model(model, model_dir, past, future):
    again = fraudsieve.train(past, spec=model_dir / "spec.toml")
    assert_frame_equal(again.score(future), model.score(future))


def test_unordered_attack_types():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 3000))
    kind = np.select([a > 1, b > 0], ["Flood", "Scan"], "Normal")
    table = pl.DataFrame({"a": a, "b": b, "kind": kind})
    model = fraudsieve.train(table, label="kind")
    scored = model.score(table)
    assert (model.spec.classes[0], model.spec.ordered) == ("Normal", False)
    assert (scored["predicted"] == table["kind"]).mean() > 0.99
    assert (scored.filter(pl.col("predicted") != "Normal")["action"] == "block").mean() > 0.95


def test_anomaly_ranks_the_unusual_and_never_blocks():
    table = cards().drop("fraud")
    model = fraudsieve.train(table[:5000], model="anomaly")
    later = table[5000:].clone()
    later[500, "amount"] = 90_000.0
    scored = model.score(later)
    assert scored["score"][500] > 0.99
    assert "90,000.00" in scored["reasons"][500]
    assert set(scored["action"]) == {"allow", "review"}
    assert (scored["action"] == "review").mean() < 0.04


def test_a_tiny_table_trains():
    table = pl.DataFrame(
        {"size": [*range(40)], "amount": [*range(40)], "fraud": [0] * 34 + [1] * 6}
    )
    table = table.sample(fraction=1, shuffle=True, seed=0)
    scores = fraudsieve.train(table, label="fraud").score(table)["score"]
    assert (
        scores.filter(table["fraud"] == 1).mean() > scores.filter(table["fraud"] == 0).mean() + 0.3
    )


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"label": "frod"}, "frod"),
        ({"lable": "fraud"}, "lable"),
        ({"model": "magic"}, "choose from boosted"),
        ({"label_delay": "a week"}, "--label-delay"),
        ({"labels_as_of": "2020-01-01"}, "younger than the label delay"),
        ({"review_rate": 5}, "between 0 and 1"),
        ({"timezone": "Mars/Olympus"}, "--timezone"),
        ({"settings": {"trees": 5}}, "no setting 'trees'"),
        ({"model": "anomaly", "review_cost": 1}, "rank"),
    ],
)
def test_a_wrong_setting_is_named(flags, said):
    with pytest.raises(InputError, match=said):
        fraudsieve.train(cards(600), **{"label": "fraud"} | flags)
