from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudsieve.tables.keys import category, identifier, key, long_identifier, texts
from tests.tables.payments import VISA

SCALARS = st.sampled_from([key, category, identifier, long_identifier])
PIECES = st.sampled_from([*"aZ01.- '\"=e+\n\tßİ\xa0\x00", "NULL", "n/a", "None", "1.50", VISA])


@pytest.mark.parametrize("scalar", [key, category, identifier])
def test_one_number_is_one_value(scalar):
    forms = [123, 123.0, "123", " 123 ", "123.0", "1.23E+2", '="123"', np.int8(123), Decimal(123)]
    assert {scalar(form) for form in forms} == {"123"}


def test_zeros_and_long_ids_survive():
    assert key("007") == key("007.0") == "007"
    assert identifier(1234567890123456789) == "1234567890123456789"
    assert identifier("2024.10") != identifier("2024.1")


def test_case_matters_only_in_a_transactions_id():
    assert key("Ab1") == key("ＡＢ1")
    assert category("Zu\u0308rich\xa0 Nord") == "zürich nord"
    assert identifier("Ab1") != identifier("aB1")


def test_unknown_is_a_category_but_names_nothing():
    assert (category("Unknown"), key("Unknown"), category("NULL")) == ("unknown", None, None)


@pytest.mark.parametrize("odd", ["7", "", "Web", "n/a", "12.0", VISA, "1\n2"])
@pytest.mark.parametrize("usual", ["web", "12"])
def test_one_odd_value_after_many_plain_ones(usual, odd):
    values = [usual] * 1500 + [odd, None]
    assert texts(pl.Series(values), key).values.to_list() == list(map(key, values))


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(st.none() | st.lists(PIECES, max_size=3).map("".join), min_size=1, max_size=3)
    | st.lists(st.integers(-(2**63), 2**63 - 1) | st.just(int(VISA)), min_size=1, max_size=3)
    | st.lists(st.floats(-1e20, 1e20) | st.just(float(VISA)), min_size=1, max_size=3),
    SCALARS,
)
def test_a_column_reads_as_its_values_do(values, scalar):
    assert texts(pl.Series(values), scalar).values.to_list() == list(map(scalar, values))
