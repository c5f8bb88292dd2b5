import polars as pl
import pytest

from fraudsieve.simulate import simulate
from fraudsieve.simulate.memos import UPDATE_AT
from fraudsieve.text import Normalizer

MEMO = pl.col("memo").str.to_lowercase()


@pytest.fixture(scope="module")
def wallet():
    return simulate(20_000, story_column=True)


def test_memos_are_finished_in_both_languages_and_sometimes_blank(wallet):
    assert 0.1 < wallet["memo"].null_count() / len(wallet) < 0.3
    assert wallet.filter(MEMO.str.contains(r"[{}\[\]]")).is_empty()
    french, english = (
        set(wallet.filter(MEMO.str.contains(word))["user_id"]) for word in ("merci", "thanks")
    )
    assert french and english and french.isdisjoint(english)


def test_a_story_shows_in_its_words_but_honest_people_use_them_too(wallet):
    urgent = MEMO.str.contains("urgent").fill_null(False)
    takeover = pl.col("story") == "account_takeover"
    rate_in, rate_out = (
        wallet.select(urgent.filter(rows).mean()).item() for rows in (takeover, ~takeover)
    )
    assert rate_in > 20 * rate_out
    assert wallet.select((pl.col("label") == "normal").filter(urgent).mean()).item() > 0.3


def test_the_update_brings_new_spellings(wallet):
    new = MEMO.str.contains(r"frs|,00 cfa|trsft|pmnt")
    cut = int(UPDATE_AT * len(wallet))
    assert wallet[:cut].filter(new).is_empty()
    assert len(wallet[cut:].filter(new)) > 300


def test_a_quoted_amount_is_the_rows_own_in_every_spelling(wallet):
    normalizer = Normalizer()
    quoting = wallet.filter(MEMO.str.contains("maman|mum"))
    for memo, amount in quoting.select("memo", "amount").iter_rows():
        assert [span.canonical for span in normalizer.spans(memo)] == [f"{amount} XOF"]
    assert len(quoting) > 100
