import random
import threading
from datetime import datetime, timedelta

import msgspec
import polars as pl
import pytest

import fraudsieve
from fraudsieve import Engine, InputError
from fraudsieve.engine import durable
from fraudsieve.engine.cases import find_case
from fraudsieve.engine.feedback import LabelFeedback
from fraudsieve.engine.follower import Follower
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.operations.audit import audit
from fraudsieve.operations.export import export
from fraudsieve.schema.errors import ConflictError, NotFoundError, UnavailableError
from tests.engine.events import assert_as_scored, assert_audited, events_of, sqlite_only
from tests.operations.live import command

CARD = "4111111111111111"


@pytest.fixture(params=["memory", "ledger"])
def engine(request, model, store):
    with Engine(model, store if request.param == "ledger" else None) as opened:
        yield opened


def feed(engine, table):
    """Event by event, with each status and label sent after the decision."""
    decisions = []
    for event, label, status in zip(
        events_of(table, "status"), table["label"], table["status"], strict=True
    ):
        decisions.append(engine.decide(event))
        engine.outcome(decisions[-1].id, status)
        engine.label(decisions[-1].id, label)
    return msgspec.to_builtins(decisions)


def test_live_equals_score_without_a_ledger(model, future):
    scored = model.score(future)
    assert set(scored["action"]) == {"allow", "review", "block"}
    assert_as_scored(feed(Engine(model, observe=True), future), scored)


def test_live_equals_score_across_a_restart(model, future, store):
    rows, decisions = future[:1200], []
    for part in (rows[:700], rows[700:]):
        with Engine(model, store, observe=True) as engine:
            decisions += feed(engine, part)
    assert_as_scored(decisions, model.score(rows))
    assert_audited(store, len(rows))


@sqlite_only
def test_labels_with_arrival_times_count_live_as_in_a_file(wallet, store):
    waits = pl.duration(days=pl.int_range(pl.len()) % 12)
    table = wallet[:10_000].with_columns(
        reported=pl.when(pl.col("label") != "normal").then(pl.col("timestamp") + waits)
    )
    model, rows = fraudsieve.train(table[:9000], label="label", label_time="reported"), table[9000:]
    due = (
        rows.drop_nulls("reported")
        .sort("reported")
        .select("reported", "transaction_id", "label")
        .rows()
    )
    with Engine(model, store, observe=True) as engine:
        decisions = []
        for event, time in zip(events_of(rows, "reported"), rows["timestamp"], strict=True):
            sent = {decision.id for decision in decisions}
            for arrival in [item for item in due if item[0] <= time and item[1] in sent]:
                engine.label(*arrival[1:])
                due.remove(arrival)
            decisions.append(engine.decide(event))
            if rows["label"][len(decisions) - 1] == "normal":
                engine.label(decisions[-1].id, "normal")
    assert_as_scored(msgspec.to_builtins(decisions), model.score(rows))
    assert_audited(store, len(rows))


def test_one_batch_equals_single_events_when_blocks_are_enforced(model, future, store):
    events, single = events_of(future), Engine(model)
    with Engine(model, store) as engine:
        decisions = engine.decide_many(events)
    assert decisions == [single.decide(event) for event in events]
    assert [d.score for d in decisions] != model.score(future.drop("label"))["score"].to_list()
    assert_audited(store, len(events))


def test_a_retry_gets_the_first_answer_and_counts_once(engine, model, future):
    events, plain = events_of(future[:300]), Engine(model)
    for event in events:
        first = engine.decide(event)
        respelled = dict(reversed(event.items())) | {"amount": str(event["amount"])}
        assert engine.decide_many([event, respelled]) == [first, first]
        assert first == plain.decide(event)
    with pytest.raises(ConflictError, match="another body"):
        engine.decide(events[0] | {"amount": 1})


def test_a_retry_within_one_batch(engine, future):
    (event,) = events_of(future[:1])
    first, again, changed = engine.decide_many([event, event, event | {"amount": 1}])
    assert first == again
    assert isinstance(changed, ConflictError)


def test_a_training_row_sent_again_is_not_counted(engine, model, past, future):
    engine.decide_many(events_of(past[-200:]))
    events, plain = events_of(future[:200]), Engine(model)
    assert engine.decide_many(events) == plain.decide_many(events)


def test_an_event_without_an_id_gets_one(engine, future):
    (event,) = events_of(future[:1], "transaction_id")
    first, second = engine.decide(event), engine.decide(event)
    assert first.id != second.id
    engine.label(first.id, "fraud")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("amount", float("nan")),
        ("amount", None),
        ("amount", "lots"),
        ("amount", [1]),
        ("timestamp", None),
        ("timestamp", "yesterday"),
        ("timestamp", "2099-01-01T00:00:00"),
        ("user_id", {"a": 1}),
    ],
)
def test_a_bad_event_names_its_field_and_changes_nothing(engine, model, future, field, value):
    events = events_of(future[:40])
    answers = engine.decide_many([*events[:20], events[20] | {field: value}, *events[20:]])
    error = answers.pop(20)
    assert (error.field, field in str(error)) == (field, True)
    assert answers == Engine(model).decide_many(events)


def test_loose_but_clear_events_are_decided(engine, model, future):
    (event,) = events_of(future[:1])
    shifted = datetime.fromisoformat(event["timestamp"]) + timedelta(hours=2)
    loose = event | {"timestamp": f"{shifted:%Y-%m-%dT%H:%M:%S}+02:00", "extra": {"any": [1]}}
    assert engine.decide(loose) == Engine(model).decide(event)
    sparse = {
        "timestamp": "2024-01-01",
        "amount": 5,
        "location": "Atlantis",
        "user_id": 7,
        "device": None,
    }
    assert 0 <= engine.decide(sparse).score <= 1


def test_a_corrected_label_leaves_no_trace(engine, model, future):
    events, plain = events_of(future[:1500]), Engine(model)
    early = engine.decide_many(events[:1000])
    plain.decide_many(events[:1000])
    for label in ("fraud", "normal"):
        assert not any(engine.record([LabelFeedback(d.id, label) for d in early]))
    plain.record([LabelFeedback(d.id, "normal") for d in early])
    assert engine.decide_many(events[1000:]) == plain.decide_many(events[1000:])


def test_a_chargeback_on_a_training_row_reaches_the_features(engine, model, past, future):
    assert not any(
        engine.record([LabelFeedback(i, "fraud") for i in past["transaction_id"][-2000:]])
    )
    relabelled = pl.when(pl.int_range(pl.len()) >= 7000).then(pl.lit("fraud")).otherwise("label")
    expected = model.score(pl.concat([past.with_columns(label=relabelled), future[:100]]))[-100:]
    assert [d.score for d in engine.decide_many(events_of(future[:100]))] == expected[
        "score"
    ].to_list()


def test_feedback_that_cannot_be_taken(engine, future):
    decision = engine.decide(events_of(future[:1])[0])
    with pytest.raises(NotFoundError, match="'nobody'"):
        engine.label("nobody", "fraud")
    with pytest.raises(InputError, match="normal, suspicious, fraud"):
        engine.label(decision.id, "purple")


def test_two_engines_on_one_ledger_equal_one_with_disorder(model, future, store):
    draw, events = random.Random(0), events_of(future[:600])
    for event in draw.sample(events, 30):
        slip = timedelta(days=draw.choice([-30, -1, 200]))
        event["timestamp"] = (datetime.fromisoformat(event["timestamp"]) + slip).isoformat()
    with Engine(model, store) as first, Engine(None, store) as second:
        decisions = [draw.choice([first, second]).decide(event) for event in events]
        assert second.decide_many(events) == decisions == Engine(model).decide_many(events)
    assert_audited(store, len(events))


def test_after_a_failed_commit_memory_holds_nothing_that_the_ledger_lacks(model, future, tmp_path):
    events, store = events_of(future[:900]), tmp_path / "ledger"
    with Engine(model, store) as engine:
        decisions = engine.decide_many(events[:300])
        database = engine._core.ledger.database
        database.run("PRAGMA max_page_count = 1")
        with pytest.raises(UnavailableError, match="full"):
            engine.decide_many([event | {"amount": 999_999} for event in events[300:]])
        database.run("PRAGMA max_page_count = 1000000")
        decisions += engine.decide_many(events[300:])
    assert decisions == Engine(model).decide_many(events)
    assert_audited(store, len(events))


def test_deploying_and_rolling_back_under_load(model, other_model, future, store):
    events, decisions, stop = iter(events_of(future)), [], threading.Event()

    def load():
        while not stop.wait(0.005):
            decisions.append(engine.decide(next(events)))

    with Engine(model, store, observe=True) as engine:
        traffic = threading.Thread(target=load)
        traffic.start()
        for change in (lambda: engine.deploy(other_model), engine.roll_back):
            change()
            decisions.append(engine.decide(next(events)))
        stop.set()
        traffic.join()
        assert engine.model.version == model.version
    assert {d.model for d in decisions} == {model.version, other_model.version}
    assert_audited(store, len(decisions))


def test_a_new_model_decides_with_the_whole_history(model, other_model, future, store):
    events = events_of(future[:400])
    with Engine(model, store, observe=True) as engine:
        engine.decide_many(events[:300])
    with Engine(other_model, store, observe=True) as engine:
        decisions = msgspec.to_builtins(engine.decide_many(events[300:]))
    assert_as_scored(decisions, other_model.score(future[:400].drop("label"))[300:])
    with Engine(model, store) as engine:
        assert engine.model.version == other_model.version


def test_starting_with_a_new_model_lets_running_engines_get_ready(
    model, other_model, future, store, monkeypatch
):
    def replaying(ledger, version, **flags):
        decisions.append(running.decide(events_of(future[:1])[0]))
        return Follower(ledger, version, **flags)

    decisions = []
    with Engine(model, store) as running, monkeypatch.context() as patch:
        patch.setattr(durable, "Follower", replaying)
        with Engine(other_model, store) as new:
            assert new.model.version == other_model.version
    assert [decision.model for decision in decisions] == [model.version]


@sqlite_only
def test_only_deploying_switches_models_and_rolling_back_calls_that_off(
    model, other_model, future, store, tmp_path, capsys
):
    folder, file = tmp_path / "other", tmp_path / "new.parquet"
    other_model.save(folder)
    future[:10].write_parquet(file)
    with Engine(model, store) as engine:
        assert "deploy" in command(capsys, "ingest", folder, file, "--store", store, status=2)
        assert "takes over" in command(capsys, "deploy", folder, "--store", store)
        assert f"{model.version} is serving" in command(capsys, "rollback", "--store", store)
        engine.maintain()
        assert engine.model.version == model.version


@sqlite_only
def test_rows_dated_in_the_future_are_not_ingested(model, future, store):
    misdated = future[:5].with_columns(timestamp=datetime(2099, 12, 31))
    with Engine(model, store) as engine:
        with pytest.raises(InputError, match="2099-12-31"):
            engine.ingest(pl.concat([misdated, future[5:100]]))
        assert engine.ingest(future[:100]) == 100


def test_a_label_stays_with_its_event_when_an_id_returns(model, past, future, store, tmp_path):
    old = past["transaction_id"][-1]
    with Engine(model, store) as engine, Ledger(store) as ledger:
        engine.label(old, "fraud")
        engine.decide(events_of(future[:1])[0] | {"transaction_id": old})
        assert find_case(ledger, model, old).label is None
        assert export(ledger, tmp_path / "all.parquet", None, None, {}) == 1
    assert pl.read_parquet(tmp_path / "all.parquet")["label"].to_list() == [None]


@sqlite_only
def test_a_model_of_another_table_is_refused(model, past, store):
    Engine(model, store).close()
    stranger = fraudsieve.train(past.rename({"amount": "sum"})[:3000], label="label", amount="sum")
    with pytest.raises(InputError, match="another --store"):
        Engine(stranger, store)


@pytest.mark.parametrize("with_ids", [True, False])
def test_ingest_fills_the_gap_once(past, future, store, with_ids):
    past, future = (t if with_ids else t.drop("transaction_id") for t in (past, future))
    model = fraudsieve.train(past, label="label", settings={"rounds": 30})
    with Engine(model, store, observe=True) as engine:
        assert engine.ingest(pl.concat([past, future[:2000]])) == 2000
        assert engine.ingest(future[:2000]) == 0
        decisions = msgspec.to_builtins(engine.decide_many(events_of(future[2000:2200])))
        with pytest.raises(InputError, match="before going live"):
            engine.ingest(past[-100:].with_columns(pl.col("timestamp") - timedelta(hours=1)))
    assert_as_scored(decisions, model.score(future[:2200])[2000:])


def test_a_table_without_time_is_served_and_audited(past, future, store):
    model = fraudsieve.train(past.drop("timestamp"), label="label", settings={"rounds": 30})
    rows = future[:50].drop("timestamp")
    for part in (rows[:20], rows[20:]):
        with Engine(model, store, observe=True) as engine:
            assert_as_scored(feed(engine, part), model.score(part))
    assert_audited(store, 50)


def test_card_numbers_never_reach_the_ledger(model, future, tmp_path):
    (event,) = events_of(future[:1])
    with Engine(model, tmp_path / "ledger") as engine:
        decision = engine.decide(event | {"user_id": int(CARD), "note": "card 4111 1111 1111 1111"})
        engine.label(decision.id, "fraud", note=f"stolen: {CARD}")
        written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
    assert b"card-1111-" in written
    assert CARD.encode() not in written
    assert b"4111 1111" not in written


def test_a_stored_decision_keeps_what_it_was_made_from(model, future, store):
    (event,) = events_of(future[:1])
    with Engine(model, store) as engine, Ledger(store) as ledger:
        decision = engine.decide(event)
        engine.label(decision.id, "normal")
        engine.label(decision.id, "fraud", note="called back")
        case = find_case(ledger, model, decision.id)
    assert (case.decision, case.event, case.thresholds) == (decision, event, model.judge.policy)
    assert case.features["amount"] == event["amount"]
    assert (case.label.name, case.label.note) == ("fraud", "called back")


def test_audit_names_a_decision_that_was_tampered_with(model, future, store):
    with Engine(model, store) as engine, Ledger(store) as ledger:
        decisions = engine.decide_many(events_of(future[:50]))
        ledger.database.run("UPDATE decisions SET score = 0.5 WHERE seq = ?", [ledger.head()[0]])
        result = audit(ledger)
    assert (result.reproduced, result.differences) == (49, {decisions[-1].id: "differs in score"})


def test_a_newer_ledger_is_refused(model, store):
    Engine(model, store).close()
    with Ledger(store) as ledger:
        ledger.database.run("UPDATE fraudsieve SET format = 99")
    with pytest.raises(InputError, match="format 99"):
        Engine(model, store)
