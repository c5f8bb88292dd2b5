from datetime import timedelta

import msgspec
import polars as pl
import pytest

import fraudsieve
from fraudsieve import Engine, InputError
from fraudsieve.cli import main
from fraudsieve.engine.changes import submit
from fraudsieve.ledger.changes import RuleSet
from fraudsieve.ledger.ledger import LAST_SEQ, Ledger
from fraudsieve.ledger.records import CHANGE, now
from fraudsieve.operations.archive import archive
from fraudsieve.operations.audit import audit
from fraudsieve.policy.rules import Rule
from tests.engine.events import events_of

QUICK = {"label": "label", "settings": {"rounds": 30}}


@pytest.fixture(scope="module")
def brief(past):
    """A model that needs 11 days of history, so that a month of traffic outlives it."""
    windows = ("1h", "6h", "1d", "2d")
    return fraudsieve.train(past, label_delay="1d", horizon="3d", windows=windows, **QUICK)


def decide(engine, events):
    batches = (events[start : start + 100] for start in range(0, len(events), 100))
    return [decision for batch in batches for decision in engine.decide_many(batch)]


def test_archiving_loses_nothing_and_changes_no_later_decision(brief, future, store, tmp_path):
    events, out = events_of(future), tmp_path / "old" / "[1].parquet"
    with Engine(brief, store) as engine, Engine(None, store) as asleep, Ledger(store) as ledger:
        submit(ledger, RuleSet(Rule("trial", "amount > 0", "block", shadow=True)))
        decisions = decide(engine, events[:2600])
        engine.label(decisions[0].id, "fraud", note="came late")
        before = ledger.after(0)
        assert main(["archive", "--store", store, "--before", "2999-01-01", "--out", str(out)]) == 0
        left, rows = ledger.after(0), pl.read_parquet(out, glob=False)

        assert sorted([*rows["seq"], *(e.seq for e in left[:-1])]) == [e.seq for e in before]
        assert [e for e in before if e.kind == CHANGE] == [e for e in left if e.kind == CHANGE][:-1]
        assert "came late" in rows["body"][-1]
        answers = [msgspec.json.decode(answer) for answer in rows["answer"].drop_nulls()]
        assert len(answers) > 1000
        assert answers == msgspec.to_builtins(decisions[: len(answers)])
        assert (out.stat().st_mode & 0o777, list(out.parent.iterdir())) == (0o600, [out])

        decisions += decide(asleep, events[2600:2800])
    with Engine(None, store) as restarted, Ledger(store) as ledger:
        decisions += decide(restarted, events[2800:])
        result = audit(ledger)
    assert decisions == Engine(brief).decide_many(events)
    assert (result.different, result.reproduced) == (
        0,
        len(events) - len(answers) - len(result.unverifiable),
    )
    assert set(result.unverifiable.values()) == {"its history held archived events"}
    assert result.unverifiable.keys() < {decision.id for decision in decisions[:2600]}


def test_only_what_is_before_the_date_goes(brief, future, store, tmp_path):
    date, out = future["timestamp"][500].date(), tmp_path / "old.parquet"
    with Engine(brief, store) as engine:
        decide(engine, events_of(future))
    command = ["archive", "--store", store, "--before", str(date), "--out", str(out)]
    assert main(command) == 0
    written = out.read_bytes()
    assert date - timedelta(days=3) < pl.read_parquet(out)["time"].max().date() < date
    assert (main(command), out.read_bytes()) == (2, written)


def test_what_a_rollback_would_need_stays(brief, model, future, tmp_path):
    store, out = tmp_path / "ledger", tmp_path / "old.parquet"
    with Engine(brief, store) as engine, Ledger(store) as ledger:
        decide(engine, events_of(future))
        engine.deploy(model)
        engine.roll_back()
        assert (archive(ledger, LAST_SEQ, out), out.exists()) == (0, False)


@pytest.mark.parametrize("stage", ["Writing", "Deleting"])
def test_an_interrupted_archive_loses_nothing(brief, future, store, tmp_path, stage):
    def interrupt(doing, share):
        if doing == stage:
            raise KeyboardInterrupt

    folder = tmp_path / "archives"
    with Engine(brief, store) as engine, Ledger(store) as ledger:
        decide(engine, events_of(future))
        seqs = {entry.seq for entry in ledger.after(0)}
        with pytest.raises(KeyboardInterrupt):
            archive(ledger, LAST_SEQ, folder / "first.parquet", progress=interrupt)
        assert (folder / "first.parquet").exists() == (stage == "Deleting")
        archive(ledger, LAST_SEQ, folder / "second.parquet")
        assert seqs <= {*pl.read_parquet(folder)["seq"], *(e.seq for e in ledger.after(0))}
        assert audit(ledger).different == 0


def test_transactions_without_times_go_by_when_they_were_recorded(past, future, tmp_path):
    model, store = fraudsieve.train(past[:3000].drop("timestamp"), **QUICK), tmp_path / "ledger"
    events = events_of(future[:200].drop("timestamp"))
    with Engine(model, store) as engine, Ledger(store) as ledger:
        engine.decide_many(events[:100])
        between = now()
        engine.decide_many(events[100:])
        with pytest.raises(InputError, match=r"\.parquet"):
            archive(ledger, between, tmp_path / "old.csv")
        assert 80 < (count := archive(ledger, between, tmp_path / "old.parquet")) <= 100
        assert audit(ledger).reproduced == 200 - count
