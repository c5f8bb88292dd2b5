import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudsieve.tables.cells import Unreadable
from fraudsieve.tables.numbers import currency_of, number, numbers


@pytest.mark.parametrize(
    ("text", "value", "currency"),
    [
        ("$1,234.50", 1234.5, "usd"),
        ("1.234,56 €", 1234.56, "eur"),
        ("CHF 12.50", 12.5, "chf"),
        ("Fr. 1'234.–", 1234, "chf"),
        ("Rs.1,23,456.70", 123456.7, "inr"),
        ("R$ 5,00", 5, "brl"),
        ("$.50", 0.5, "usd"),
        ("(20.00)", -20, None),
        ("($20.00)", -20, "usd"),
        ("$-77.00", -77, "usd"),
        ("-£3", -3, "gbp"),
        ("−1\u202f234,5", -1234.5, None),
        ("20.00-", -20, None),
        ("20.00 DR", -20, None),
        ("20.00 CR", 20, None),
        ("1,234,567", 1234567, None),
        ("1.234.567", 1234567, None),
        ("0,125", 0.125, None),
        ("1.5E+3", 1500, None),
        (" １２.５ ", 12.5, None),
        ("n/a", None, None),
    ],
)
def test_written_amounts(text, value, currency):
    assert number(text) == number(text, ",") == value
    assert currency_of(text) == currency


def test_the_decimal_mark_settles_only_what_is_in_doubt():
    assert (number("1,234", "."), number("1,234", ",")) == (1234, 1.234)
    assert (number("1.234", "."), number("1.234", ",")) == (1.234, 1234)
    assert number(1.234, ",") == 1.234


@pytest.mark.parametrize(
    "value",
    [
        "about 12",
        "12k",
        "1,2,3",
        "1.2.3",
        "12 34",
        "(5",
        "#DIV/0!",
        "inf",
        "1e99",
        True,
        [1],
        10**400,
    ],
)
def test_what_is_no_number(value):
    with pytest.raises(Unreadable):
        number(value)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("0123456789" * 2 + ".,-+e $(_n", max_size=8), st.sampled_from(".,"))
def test_a_column_reads_as_its_values_do(text, mark):
    parsed = numbers(pl.Series([text, None]), mark)
    try:
        assert parsed.values.to_list() == [number(text, mark), None]
        assert not parsed.causes
    except Unreadable as error:
        assert parsed.causes == {0: str(error)}
