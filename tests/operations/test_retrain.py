from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import fraudsieve
from fraudsieve import Engine, InputError
from fraudsieve.engine.changes import submit
from fraudsieve.engine.replay import stretches
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.ledger.changes import Listed
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.operations import retrain as retraining
from fraudsieve.operations import shadow
from fraudsieve.operations.comparison import Answers, compare
from fraudsieve.operations.history import gather
from fraudsieve.policy.rules import Listing
from fraudsieve.schema.records import ID, LABEL, LABEL_TIME, TIME, UNLABELLED
from fraudsieve.schema.spec import make_spec
from fraudsieve.training.dataset import read_dataset
from tests.engine.events import assert_audited, events_of, sqlite_only
from tests.operations.live import command, live_through


@pytest.fixture
def opened(model, store):
    with Engine(model, store) as engine, Ledger(store) as ledger:
        yield engine, ledger


def gathered(ledger, model, files=None):
    return gather(ledger, model, ledger.head()[0], files).data


def test_what_each_kind_of_payment_is_taken_for(opened, future):
    engine, ledger = opened
    submit(ledger, Listed(Listing("device_id", "d-1", "block")))
    submit(ledger, Listed(Listing("device_id", "d-2", "allow")))
    plain = events_of(future[:6], "status")
    ids = quiet, blocked, cleared, failed, corrected, charged = [e["transaction_id"] for e in plain]
    for event in plain:
        listed = event["transaction_id"] in (blocked, cleared)
        engine.decide(event | {"device_id": "d-1" if listed else "d-2"})
    engine.label(cleared, "normal")
    engine.outcome(failed, "failed")
    engine.label(corrected, "fraud")
    live_through(engine, future[6:1500], labelled=False)
    engine.label(corrected, "normal")
    engine.label(charged, "fraud")
    arrival = ledger.head()[1]
    live_through(engine, future[1500:1600], labelled=False)
    engine.label(charged, "fraud")

    data = gathered(ledger, engine.model)
    rows = {name: data.records[ID].index_of(name) for name in ids}
    labels = [data.labels[row] for row in rows.values()]
    assert labels == [0, UNLABELLED, 0, UNLABELLED, 0, data.spec.classes.index("fraud")]
    assert {name for name in ids if rows[name] not in data.usable} == {blocked, failed}
    assert rows[quiet] in data.usable
    assert data.records[LABEL_TIME][rows[charged]] == arrival
    young = data.records[TIME] > ledger.head()[1] - data.spec.delay
    assert young.sum() > 500
    assert not young[data.usable].any()
    assert not (data.records[LABEL].filter(young) == 0).any()


def test_a_late_label_trains_the_features_that_were_live(opened, future):
    engine, ledger = opened
    live_through(engine, future[:1500], labelled=False)
    for identity in future["transaction_id"][:300:3]:
        engine.label(identity, "fraud")
    # The log's clock trails by four events, so the label is dated before the last five.
    live_through(engine, future[1500:2000], labelled=False)
    data, old = gathered(ledger, engine.model), engine.model.judge.featurizer
    featurizer = Featurizer(data.spec, old.plan)
    live = np.vstack([s.features.copy() for s in stretches(ledger, featurizer, 0, 10**9)])[-2000:]
    trained, as_if_prompt = (f.matrix(data.records)[-2000:] for f in (featurizer, old))
    compared = np.r_[:1495, 1500:2000]
    np.testing.assert_array_equal(trained[compared], live[compared])
    assert not np.array_equal(as_if_prompt[compared], live[compared], equal_nan=True)


@pytest.mark.parametrize("dropped", [[], ["transaction_id"]])
def test_files_and_ledger_count_each_row_once(wallet, tmp_path, dropped):
    table, store = wallet.drop(dropped), tmp_path / "ledger"
    table = table if not dropped else pl.concat([table[:5000], table[4999:]])
    model = fraudsieve.train(table[:11_000], label="label", settings={"rounds": 5})
    with Engine(model, store, observe=True) as engine, Ledger(store) as ledger:
        engine.decide_many(events_of(table[11_000:]))
        assert len(gathered(ledger, model).records) < len(table)
        assert len(gathered(ledger, model, table[:11_000]).records) == len(table)
        whole = gathered(ledger, model, table)
    assert len(whole.records) == len(table)
    assert (whole.labels > 0).sum() == (table["label"] != "normal").sum()


@sqlite_only
def test_the_comparison_is_on_rows_that_neither_model_saw(
    opened, past, future, tmp_path, monkeypatch
):
    engine, ledger = opened
    live_through(engine, future)
    trained, train_on = [], retraining.train_on
    monkeypatch.setattr(
        retraining,
        "train_on",
        lambda data, *a, **k: trained.append(data) or train_on(data, *a, **k),
    )
    done = retraining.retrain(ledger, past)
    trial, final = trained
    first_tested = final.usable[-done.comparison.serving.rows]
    assert first_tested >= len(past)
    assert trial.times[-1] < final.times[first_tested] - final.spec.delay
    assert done.model.card.rows == len(past) + len(future)
    (tmp_path / "spec.toml").write_bytes(done.model.spec.to_toml())
    later = past.with_columns(pl.col("timestamp") + pl.duration(days=200))
    assert len(read_dataset(later, make_spec(tmp_path / "spec.toml")).usable) == len(later)

    for verdict, doubt in [("worse", None), ("unclear", None), ("better", "Labels stopped.")]:
        comparison = type(done.comparison)(verdict, None, None, None)
        doubtful = replace(done, comparison=comparison, doubt=doubt)
        assert not retraining.install(ledger, doubtful, promote=True)
        assert (ledger.setup().shadow, ledger.setup().staged) == (done.model.version, None)


def test_a_model_without_labels_is_followed_by_one_with_them(past, future, tmp_path):
    model = fraudsieve.train(past.drop("label"), model="anomaly")
    binary = future.with_columns(pl.col("label").replace("suspicious", "fraud"))
    with Engine(model, tmp_path / "ledger") as engine, Ledger(tmp_path / "ledger") as ledger:
        live_through(engine, binary)
        done = retraining.retrain(ledger, kind="boosted")
        engine.deploy(done.model)
    assert done.model.card.periods[-1].rows < len(future)
    assert done.model.evaluate(binary).average_precision.value > 0.2


@sqlite_only
def test_labels_keep_their_meaning_when_the_classes_change(opened, past, future):
    engine, ledger = opened
    live_through(engine, future[:500])
    frauds = (gathered(ledger, engine.model).labels > 0).sum()
    binary = past[:3000].with_columns(pl.col("label").replace("suspicious", "fraud"))
    engine.deploy(fraudsieve.train(binary, label="label", settings={"rounds": 5}))
    labels = gathered(ledger, engine.model).labels
    assert ((labels == 1).sum(), labels.max()) == (frauds, 1)


def test_a_model_without_times_needs_its_files(past, future, tmp_path):
    table = past.drop("timestamp")
    model = fraudsieve.train(table, label="label", label_delay="0")
    with Engine(model, tmp_path / "ledger") as engine, Ledger(tmp_path / "ledger") as ledger:
        engine.decide_many(events_of(future[:200], "timestamp", "status"))
        with pytest.raises(InputError, match="pass the original files"):
            retraining.retrain(ledger)
        done = retraining.retrain(ledger, table)
    assert (done.model.card.rows, done.comparison) == (len(past) + 200, None)
    assert not done.promotable


def test_a_model_in_shadow_gets_the_figures_that_it_would_have_had(
    model, other_model, model_dir, future, store, capsys
):
    with Engine(other_model, store, observe=True) as engine, Ledger(store) as ledger:
        assert "No model is in shadow" in command(capsys, "promote", "--store", store, status=2)
        live_through(engine, future[:100])
        command(capsys, "shadow", model_dir, "--store", store)
        assert "No transaction has come" in command(capsys, "shadow", "--store", store)
        decided = live_through(engine, future[100:])
        found, busy = shadow.shadow(ledger), shadow.shadow(ledger, rows=1500)
        command(capsys, "promote", "--store", store)
        engine.maintain()
        assert (engine.model.version, ledger.setup().shadow) == (model.version, None)
    # Live, only frauds were labelled, so a failed payment that was no fraud stayed unknown.
    known = pl.when((pl.col("label") != "normal") | (pl.col("status") == "success")).then("label")
    would = model.score(future.with_columns(known))["action"][100:]
    for axis, actions in ((1, decided["action"]), (0, would)):
        counts = [(actions == action).sum() for action in ("allow", "review", "block")]
        assert np.sum(found.actions, axis).tolist() == counts
    assert 1500 < found.comparison.serving.rows < found.rows == len(decided)
    assert 1300 < busy.comparison.serving.rows <= busy.rows == 1500
    assert_audited(store, len(future))


def test_verdicts_follow_the_evidence(model):
    random = np.random.default_rng(0)
    truth = (random.random(5000) < 0.03).astype(np.int64)

    def answers(skill):
        scores = 1 / (1 + np.exp(3 - skill * truth - random.normal(size=len(truth))))
        return Answers(np.column_stack([1 - scores, scores]), (scores > 0.5) * 1, False)

    weak, strong, amounts = answers(1), answers(3), np.ones(len(truth))
    assert compare(truth, amounts, weak, strong).verdict == "better"
    assert compare(truth, amounts, strong, weak).verdict == "worse"
    assert compare(truth, amounts, weak, weak).verdict == "no worse"
    assert compare(truth * (truth.cumsum() < 10), amounts, weak, strong) is None
    eager = replace(strong, actions=(strong.probabilities[:, 1] > 0.15) * 1)
    assert "thresholds stop" in retraining.overreach(compare(truth, amounts, weak, eager), model)
    assert retraining.overreach(compare(truth, amounts, weak, strong), model) is None
    gains = [compare(truth, amounts, answers(2), answers(2)).gain for _ in range(10)]
    assert sum(gain.low <= 0 <= gain.high for gain in gains) >= 9
