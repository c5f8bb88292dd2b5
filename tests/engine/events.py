"""Rows of a table as the events that a payment system would send."""

import polars as pl
import pytest

from fraudsieve.ledger.ledger import Ledger
from fraudsieve.operations.audit import audit

sqlite_only = pytest.mark.parametrize("store", ["sqlite"], indirect=True)
"""For a slow test whose subject is not the store."""


def events_of(table, *without):
    texts = table.with_columns(pl.selectors.datetime().dt.to_string("iso:strict"))
    return texts.drop("label", *without).to_dicts()


def assert_as_scored(decisions, scored):
    """`decisions` are dicts, from an engine that observes."""
    assert [d["score"] for d in decisions] == scored["score"].to_list()
    assert [d["observed"] for d in decisions] == scored["action"].to_list()
    assert ["; ".join(d["reasons"]) for d in decisions] == scored["reasons"].to_list()
    assert [d["predicted"] for d in decisions] == scored["predicted"].to_list()
    assert {d["action"] for d in decisions} == {"allow"}


def assert_audited(store, decisions):
    with Ledger(store) as ledger:
        result = audit(ledger)
    assert (result.reproduced, result.differences) == (decisions, {})
