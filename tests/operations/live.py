"""Simulated traffic sent to an engine as it would come: day by day, with labels behind it."""

import polars as pl

from fraudsieve.cli import main
from fraudsieve.engine.feedback import LabelFeedback
from tests.engine.events import events_of


def days_of(table):
    dated = table.with_columns(day=pl.col("timestamp").dt.date())
    return dated.partition_by("day", include_key=False)


def frauds_of(table):
    return table.filter(pl.col("label") != "normal").select("transaction_id", "label").rows()


def live_through(engine, table, *, labelled=True):
    """Each day's frauds are labelled that evening. Returns the table with each row's action."""
    actions = []
    for day in days_of(table):
        actions += [d.observed or d.action for d in engine.decide_many(events_of(day))]
        if labelled:
            assert not any(engine.record([LabelFeedback(*fraud) for fraud in frauds_of(day)]))
    return table.with_columns(action=pl.Series(actions))


def command(capsys, *arguments, status=0):
    """What a command printed."""
    found = main(list(map(str, arguments)))
    printed = capsys.readouterr()
    assert found == status, printed
    return printed.out + printed.err
