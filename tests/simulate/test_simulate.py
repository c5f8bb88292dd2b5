from datetime import date, datetime

import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from fraudsieve.evaluation.metrics import average_precision
from fraudsieve.schema.errors import InputError
from fraudsieve.simulate import DEFAULT_STORIES, simulate

NOT_NORMAL = pl.col("label") != "normal"


@pytest.fixture(scope="module")
def table():
    return simulate(60_000, story_column=True)


@pytest.mark.parametrize("days", [1, 120])
@pytest.mark.parametrize("rows", [1, 2, 57, 1000, 4321])
def test_it_gives_exactly_the_rows_in_time_order(rows, days):
    table = simulate(rows, start=date(2030, 6, 1), days=days)
    assert table.height == table["transaction_id"].n_unique() == rows
    assert table["timestamp"].is_sorted()
    elapsed = (table["timestamp"] - datetime(2030, 6, 1)).dt.total_seconds()
    assert elapsed.is_between(0, days * 86_400, closed="left").all()
    assert "story" not in table.columns


def test_a_seed_repeats():
    assert simulate(2000, 5).equals(simulate(2000, 5))
    assert simulate(2000, 5).equals(simulate(2000, 5, story_column=True).drop("story"))
    assert not simulate(2000, 5).equals(simulate(2000, 6))


@pytest.mark.parametrize("seed", range(10))
def test_a_small_table_has_all_classes(seed):
    table = simulate(1000, seed)
    assert set(table["label"]) == {"normal", "suspicious", "fraud"}
    assert 0.015 <= table.select(NOT_NORMAL.mean()).item() <= 0.03


def test_labels_follow_the_story(table):
    assert set(table.filter(NOT_NORMAL)["story"]) == set(DEFAULT_STORIES)
    assert set(table.filter(~NOT_NORMAL)["story"]).isdisjoint(DEFAULT_STORIES)


def test_columns_look_like_a_wallet(table):
    assert table["amount"].is_between(500, 1_000_000).all()
    assert (table["user_id"] != table["counterparty_id"]).all()
    assert (table["device_id"].is_null() == (table["device"] == "unknown")).all()
    pays_a_user = table["counterparty_id"].is_in(table["user_id"].implode())
    transfers = table["transaction_type"] == "transfer"
    assert pays_a_user.filter(transfers).mean() > 0.95
    assert not pays_a_user.filter(~transfers).any()


def test_no_single_column_gives_the_label_away(table):
    """Each value's fraud rate is learnt on earlier rows, since an episode shares its accounts."""
    rows = table.with_columns(
        fraud=NOT_NORMAL,
        early=pl.int_range(pl.len()) < 45_000,
        hour=pl.col("timestamp").dt.hour(),
        second=pl.col("timestamp").dt.second(),
        last_digits=pl.col("amount") % 1000,
        device_prefix=pl.col("device_id").str.head(3),
        counterparty_prefix=pl.col("counterparty_id").str.head(3),
    )
    unseen = rows.filter(~pl.col("early"))
    for name in set(rows.columns) - {"label", "story", "fraud", "early"}:
        rates = rows.filter("early").group_by(name).agg(rate=pl.sum("fraud") / (pl.len() + 1))
        scored = unseen.join(rates, name, "left", nulls_equal=True).fill_null(0)
        precision = average_precision(scored["fraud"].to_numpy(), scored["rate"].to_numpy())
        assert precision < 0.2, name


def test_history_finds_most_fraud_but_not_all(table):
    time, amount = pl.col("timestamp").dt.epoch("s"), pl.col("amount")
    seen = pl.int_range(pl.len())
    x = table.select(
        pl.col("transaction_type", "device").rank("dense"),
        amount,
        hour=pl.col("timestamp").dt.hour(),
        gap=time.diff().over("user_id"),
        counterparty_gap=time.diff().over("counterparty_id"),
        over_usual=amount / (amount.cum_sum() / (seen + 1)).shift().over("user_id"),
        device_age=time - time.first().over("user_id", "device_id"),
        city_share=seen.over("user_id", "location") / seen.over("user_id"),
        paid_before=seen.over("user_id", "counterparty_id"),
    ).to_numpy()
    y, cut = table.select(NOT_NORMAL).to_series().to_numpy(), 45_000
    model = HistGradientBoostingClassifier(max_iter=60, l2_regularization=5, random_state=0)
    scores = model.fit(x[:cut], y[:cut]).predict_proba(x[cut:])[:, 1]
    assert 0.6 < average_precision(y[cut:], scores) < 0.95


def test_a_new_story_can_begin_midway():
    table = simulate(20_000, stories={"card_testing": 0, "phone_malware": 60}, story_column=True)
    firsts = dict(table.filter(NOT_NORMAL).group_by("story").agg(pl.min("timestamp")).rows())
    assert firsts.keys() == {"card_testing", "phone_malware"}
    assert firsts["card_testing"] < datetime(2025, 3, 2) <= firsts["phone_malware"]


@pytest.mark.parametrize(
    ("arguments", "blamed"),
    [
        *(({"rows": rows}, "number of rows") for rows in (0, -1, 2.5, "9", True, 10**12)),
        ({"seed": -1}, "seed"),
        ({"days": 0}, "days"),
        ({"stories": {"piracy": 0}}, "no story 'piracy'"),
        ({"stories": {"card_testing": 120}}, "first day of card_testing"),
    ],
)
def test_bad_arguments_are_named(arguments, blamed):
    with pytest.raises(InputError, match=blamed):
        simulate(**{"rows": 100} | arguments)
