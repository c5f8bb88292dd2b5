"""Tables of other shapes than the wallet's, and events as other programs make them."""

import csv
import io

import msgspec
import pandas as pd
import polars as pl
import pytest

import fraudsieve
from fraudsieve import Engine, InputError
from fraudsieve.ledger.ledger import Ledger
from tests.engine.events import assert_as_scored, assert_audited, events_of

ROW, TIME = pl.int_range(pl.len()), pl.col("timestamp")
USER = pl.col("user_id").str.slice(1).cast(pl.Int64)
SHAPES = {
    "blank numbers as entities, no id, epochs": (
        {"user_id": pl.when(ROW % 9 > 0).then(USER), "timestamp": TIME.dt.epoch("s")},
        {"id": "none", "text": "memo", "plain_text": True, "label_delay": "0"},
    ),
    "date and time apart, in a zone, months later": (
        {
            "timestamp": (TIME + pl.duration(days=(ROW >= 2900) * 150)).dt.date(),
            "clock": TIME.dt.strftime("%H:%M:%S"),
            "currency": pl.when(ROW % 4 == 0).then(pl.lit("EUR")).otherwise(pl.lit("XOF")),
        },
        {"time": "timestamp+clock", "timezone": "America/New_York", "currency": "currency"},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_rows_from_pandas_and_csv_score_as_their_table(shape, wallet, tmp_path):
    columns, flags = SHAPES[shape]
    table = wallet[:3000].with_columns(label=pl.col("label") != "normal", **columns)
    model = fraudsieve.train(table[:2900], label="label", model="logistic", **flags)
    scored, text = model.score(table[2900:]), table[2900:].write_csv()
    frame = pd.read_csv(io.StringIO(text))
    assert frame.isna().any(axis=None)
    sources = [
        list(csv.DictReader(io.StringIO(text))),
        frame.to_dict("records"),
        [row for _, row in frame.iterrows()],
    ]
    for number, events in enumerate(sources):
        store, decisions = tmp_path / str(number), []
        for part in (events[:50], events[50:]):
            with Engine(model, store, observe=True) as engine:
                for event in part:
                    decisions.append(engine.decide(event))
                    engine.label(decisions[-1].id, event["label"])
        assert_as_scored(msgspec.to_builtins(decisions), scored)
        assert_audited(store, len(events))


def test_a_made_up_id_has_no_digits_but_its_count(model, future):
    (event,) = events_of(future[:1], "transaction_id")
    prefix, count = Engine(model).decide(event).id.split("-")
    assert (prefix.isalpha(), count) == (True, "0")


@pytest.mark.parametrize(
    "card",
    [
        "4111  1111  1111  1111",
        "4111\u202f1111\u202f1111\u202f1111",
        "4111\t1111\n1111\t1111",
        "\uff14" + "\uff11" * 15,
    ],
)
def test_a_card_number_is_a_token_however_it_is_spaced(card, model, future, tmp_path):
    (event,) = events_of(future[:1])
    with Engine(model, tmp_path / "ledger") as engine, Ledger(tmp_path / "ledger") as ledger:
        engine.decide(event | {"user_id": card})
        (decided,) = ledger.decisions(0, ledger.head()[0])
    assert msgspec.json.decode(decided.sent)["user_id"].startswith("card-1111-")


def test_an_empty_file_becomes_a_private_ledger_and_any_other_is_left_alone(model, tmp_path):
    empty, other = tmp_path / "empty", tmp_path / "other"
    empty.touch(0o644)
    Engine(model, empty).close()
    assert empty.stat().st_mode & 0o777 == 0o600
    other.write_text("a,b\n" * 100)
    with pytest.raises(InputError, match="not a database"):
        Engine(model, other)
    assert other.read_text() == "a,b\n" * 100
