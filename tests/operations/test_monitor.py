import msgspec
import polars as pl
import pytest

from fraudsieve import Engine
from fraudsieve.engine.changes import submit
from fraudsieve.ledger.changes import RuleSet
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.operations import monitor as monitoring
from fraudsieve.operations import performance
from fraudsieve.operations.monitor import monitor
from fraudsieve.policy.rules import Rule
from tests.operations.live import command, days_of, live_through


@pytest.fixture
def opened(model, store):
    with Engine(model, store, observe=True) as engine, Ledger(store) as ledger:
        yield engine, ledger


def kinds(ledger, **limits):
    return {alarm.kind for alarm in monitor(ledger, **limits).alarms}


def test_ordinary_traffic_raises_no_alarm_on_any_day(opened, future, store, capsys):
    engine, ledger = opened
    assert "once the model" in command(capsys, "monitor", "--store", store)
    decided = []
    for day in days_of(future):
        decided.append(live_through(engine, day))
        assert kinds(ledger) == set()
    assert kinds(ledger, rows=250) == set()
    assert "No alarm" in command(capsys, "monitor", "--store", store)

    periods, decided = monitor(ledger).periods, pl.concat(decided)
    frauds = decided.filter(pl.col("label") != "normal")
    assert sum(period.decisions for period in periods) == len(future)
    assert sum(period.missed for period in periods) == (frauds["action"] == "allow").sum()
    assert sum(period.caught for period in periods) == (frauds["action"] != "allow").sum()
    assert [period.mature for period in periods] == [True] * (len(periods) - 1) + [False]
    assert periods[-1].recall is None
    assert periods[-1].good == 0 < periods[-1].unknown


def test_amounts_in_the_wrong_unit_show_within_days(opened, future, store, capsys):
    live_through(opened[0], future[:300].with_columns(pl.col("amount") * 100))
    found = msgspec.json.decode(command(capsys, "monitor", "--store", store, "--json", status=1))
    assert found["drift"]["features"][0]["name"] == "amount"
    assert any(alarm["message"].startswith("Drift in amount") for alarm in found["alarms"])


def test_a_small_new_kind_of_traffic_shows_as_a_surge(opened, future):
    engine, ledger = opened
    odd = pl.int_range(pl.len()) % 40 == 0
    changed = {"device": "desktop", "location": "Korhogo", "transaction_type": "deposit"}
    columns = {
        name: pl.when(odd).then(pl.lit(new)).otherwise(name) for name, new in changed.items()
    }
    live_through(engine, future.with_columns(**columns))
    found = monitor(ledger)
    assert "feature" not in {alarm.kind for alarm in found.alarms}
    assert all(new.lower() in found.drift.surges[0].where for new in changed.values())


def test_labels_that_stop_raise_an_alarm_until_one_comes(opened, future):
    engine, ledger = opened
    live_through(engine, future[:700], labelled=False)
    assert kinds(ledger) == set()
    live_through(engine, future[700:2000], labelled=False)
    assert kinds(ledger) == {"labels"}
    engine.label(future["transaction_id"][0], "normal")
    assert "labels" not in kinds(ledger)


def test_heavy_traffic_within_the_label_delay_hides_nothing(opened, future, monkeypatch):
    engine, ledger = opened
    live_through(engine, future[:300])
    live_through(engine, future[300:2000], labelled=False)
    monkeypatch.setattr(performance, "MOST_SCANNED", 650)
    monkeypatch.setattr(monitoring, "MOST_SCANNED", 650)
    found = monitor(ledger)
    assert [alarm.kind for alarm in found.alarms] == ["labels"]
    assert found.last_label
    assert sum(period.decisions for period in found.periods if period.mature) == 650


def test_fraud_that_gets_through_and_good_that_is_stopped_raise_alarms(opened, future):
    engine, ledger = opened
    submit(ledger, RuleSet(Rule("wide", "location = 'Abidjan'", "review")))
    label = pl.when(pl.int_range(pl.len()) % 8 == 0).then(pl.lit("fraud")).otherwise("label")
    live_through(engine, future.with_columns(label=label))
    assert {"recall", "precision"} <= kinds(ledger)
