"""Text columns through the command line and the engine."""

import polars as pl
import pytest

import fraudsieve
from fraudsieve.cli import main
from tests.engine.events import events_of

ODD = ["", "😀💸", "Привет 100 руб", "支付", "x" * 10**6, "a" * 4082 + " 4111111111111111"]


@pytest.mark.parametrize(
    "columns",
    [
        {"memo": ["PMT", *ODD[:5], None]},
        {"id": ["1", "2", "3"], "memo": ["PMT;a;b", "os=x;v=y;z", "os=w;v=y;z"]},
        {"id": ["1", "Total"], "memo": ["PMT", None]},
    ],
)
def test_normalize_keeps_every_row(columns, tmp_path):
    table, given, out = pl.DataFrame(columns), tmp_path / "in.csv", tmp_path / "out.parquet"
    table.write_csv(given)
    assert main(["text", "normalize", str(given), "--column", "memo", "--out", str(out)]) == 0
    expected = table.with_columns(pl.col("memo").str.replace("PMT", "payment"))
    assert pl.read_parquet(out).fill_null("").equals(expected.fill_null(""))


def test_normalize_takes_an_order_of_dates_and_a_language(tmp_path):
    given, rules = tmp_path / "in.csv", tmp_path / "es.toml"
    given.write_text("id,memo\n1,rbo 03/02\n")
    rules.write_text('words.short.recibo = ["rbo"]')
    flags = ["--column", "memo", "--date-order", "mdy", "--language", str(rules)]
    assert main(["text", "normalize", str(given), *flags, "--out", str(tmp_path / "out.csv")]) == 0
    assert pl.read_csv(tmp_path / "out.csv")["memo"].to_list() == ["recibo XXXX-03-02"]


def test_any_text_is_decided_alike_in_a_file_and_live(wallet, tmp_path):
    table = wallet[:3000].with_columns(
        wallet["memo"][:3000].scatter(range(2988, 3000), ODD * 2),
    )
    model = fraudsieve.train(table[:2994], label="label", text="memo", model="logistic")
    assert model.set_aside is None or model.set_aside.is_empty()
    assert not model.history["memo"].str.contains("41111").any()
    table[2994:].write_csv(tmp_path / "new.csv")
    scores = model.score(tmp_path / "new.csv")["score"].to_list()
    engine = fraudsieve.Engine(model, observe=True)
    assert [engine.decide(event).score for event in events_of(table[2994:])] == scores
