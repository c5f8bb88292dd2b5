"""What every model of the registry must do. A new entry is tested here without being named."""

import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

import fraudsieve
from fraudsieve.scorers.storage import load_scorer
from fraudsieve.trainers.registry import TRAINERS, find_trainer
from tests.engine.events import events_of
from tests.trainers.tasks import AMOUNT, toy_rows, toy_task

NETWORKS = [name for name, trainer in TRAINERS.items() if trainer.extra == "deep"]
QUICK = {name: {"epochs": 3, "batch": 64, "width": 16, "rate": 0.01} for name in NETWORKS}
QUICK |= {"forest": {"trees": 20}, "xgboost": {"rounds": 40}}
QUICK |= {"ensemble": {"members": "boosted+logistic"}}
UNSEEN = toy_rows(700, 9)
# A matrix product may add in another order for one row than for many.
assert_close = partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-5)


def task_for(name):
    """A fourth class exists but is never seen. Without labels, it learns from normal rows."""
    task = replace(toy_task(settings=QUICK.get(name, {})), classes=4)
    if TRAINERS[name].supervised:
        return task
    normal = task.train.y == 0
    rows = replace(
        task.train, x=task.train.x[normal], y=task.train.y[normal], weight=task.train.weight[normal]
    )
    return replace(task, classes=2, train=rows, validation=None)


@pytest.fixture(scope="module", params=TRAINERS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(name):
    return find_trainer(name).fit(task_for(name))


@pytest.fixture(scope="module")
def saved(name, past, tmp_path_factory):
    """Trained by the whole pipeline, refit included, on a table with entities and times."""
    model = fraudsieve.train(past, label="label", model=name, settings=QUICK.get(name, {}))
    folder = tmp_path_factory.mktemp(name) / "model"
    model.save(folder)
    return model, folder


def test_it_learns_a_toy_task(name, fitted):
    margins = fitted.scorer.margins(UNSEEN.x)
    if TRAINERS[name].supervised:
        assert np.mean(margins.argmax(axis=1) == UNSEEN.y) > 0.95
    else:
        assert roc_auc_score(UNSEEN.y > 0, margins[:, 1]) > 0.75


def test_a_seed_repeats(name, fitted):
    again = find_trainer(name).fit(task_for(name))
    np.testing.assert_array_equal(again.scorer.margins(UNSEEN.x), fitted.scorer.margins(UNSEEN.x))


def test_one_row_equals_the_batch(fitted):
    scorer, rows, targets = fitted.scorer, UNSEEN.x, np.ones(len(UNSEEN.x), np.int64)
    margins, shares = scorer.margins(rows), scorer.contributions(rows, targets)
    for row in range(0, len(rows), 7):
        one = slice(row, row + 1)
        assert_close(scorer.margins(rows[one]), margins[one])
        assert_close(scorer.contributions(rows[one], targets[one]), shares[one])


def test_no_rows_and_wild_values_are_scored(fitted):
    scorer, width = fitted.scorer, UNSEEN.x.shape[1]
    wild = np.tile(np.float32([[np.nan], [np.inf], [-np.inf], [3e38], [-3e38], [0]]), width)
    assert np.isfinite(scorer.margins(wild)).all()
    assert np.isfinite(scorer.contributions(wild, np.ones(len(wild), np.int64))).all()
    assert scorer.margins(wild[:0]).shape == (0, scorer.margins(wild).shape[1])
    assert scorer.contributions(wild[:0], np.zeros(0, np.int64)).shape == (0, width)


def test_it_reads_only_the_columns_that_it_says(fitted):
    scorer = fitted.scorer
    assert not scorer.used().all()
    blanked = np.where(scorer.used(), UNSEEN.x, np.float32(-7))
    np.testing.assert_array_equal(scorer.margins(blanked), scorer.margins(UNSEEN.x))


def test_the_reason_for_a_large_amount_is_the_amount(name, fitted):
    rows = UNSEEN.x[UNSEEN.x[:, AMOUNT] > 100]
    targets = np.full(len(rows), 2 if TRAINERS[name].supervised else 1)
    assert np.mean(fitted.scorer.contributions(rows, targets).argmax(axis=1) == AMOUNT) > 0.8


def test_an_unknown_setting_is_refused(name):
    with pytest.raises(fraudsieve.InputError, match="no setting 'colour'"):
        find_trainer(name).fit(toy_task(settings={"colour": 1}))


def test_reloaded_equals_trained(saved, future):
    model, folder = saved
    assert fraudsieve.load(folder).score(future).equals(model.score(future))


def test_live_equals_score(saved, future):
    model, rows = saved[0], future[:500].drop("status")
    engine, scored = fraudsieve.Engine(model, observe=True), model.score(rows.drop("label"))
    decisions = [engine.decide(event) for event in events_of(rows)]
    assert_close([decision.score for decision in decisions], scored["score"])
    assert [decision.observed for decision in decisions] == scored["action"].to_list()
    assert ["; ".join(decision.reasons) for decision in decisions] == scored["reasons"].to_list()
    assert any(decision.reasons for decision in decisions)


@pytest.mark.parametrize("name", NETWORKS, indirect=True)
def test_onnx_equals_pytorch(name, fitted):
    """A refit's graph is the first fit's with other weights, so it checks the export twice over."""
    fitted = find_trainer(name).fit(replace(task_for(name), earlier=fitted))
    scorer = fitted.scorer
    with torch.no_grad():
        eager = fitted.network(torch.tensor(scorer.inputs.encode(UNSEEN.x)))
    priors = scorer.margins(UNSEEN.x) - eager["margins"].numpy()
    shares = np.bincount(toy_task().train.y, minlength=4) / len(toy_task().train.y)
    np.testing.assert_allclose(
        softmax(priors, axis=1), np.tile(shares, (len(priors), 1)), atol=1e-4
    )
    np.testing.assert_allclose(scorer.embeddings(UNSEEN.x), eager["embedding"], atol=1e-4)
    for row, details in enumerate(scorer.details(UNSEEN.x[:5])):
        assert len(details) == len(eager) - 2
        if "attention" in eager:
            weights = list(details["attention"].values())
            assert weights == pytest.approx(eager["attention"][row].tolist(), abs=1e-5)
            assert sum(weights) == pytest.approx(1, abs=1e-5)
        if "distances" in eager:
            distances = eager["distances"][row].tolist()
            assert details["prototype_distances"] == pytest.approx(distances, abs=1e-4)


def test_scoring_imports_no_training_library(fitted, tmp_path):
    fitted.scorer.save(tmp_path)
    program = """
import pathlib, sys
from fraudsieve.scorers.storage import load_scorer
load_scorer(sys.argv[1], pathlib.Path(sys.argv[2]))
print(*{"torch", "onnx", "sklearn", "lightgbm", "xgboost"} & set(sys.modules), end="")
"""
    command = [sys.executable, "-c", program, fitted.scorer.kind, tmp_path]
    assert subprocess.run(command, capture_output=True, check=True).stdout == b""


@pytest.mark.parametrize("wanted", [name for name, trainer in TRAINERS.items() if trainer.extra])
def test_a_missing_extra_says_what_to_install(wanted, monkeypatch):
    trainer = TRAINERS[wanted]
    monkeypatch.setitem(sys.modules, trainer.needs[0], None)
    with pytest.raises(fraudsieve.InputError, match=rf'pip install "\.\[{trainer.extra}\]"'):
        find_trainer(wanted)


def test_loading_a_network_without_its_runtime_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(fraudsieve.InputError, match=r'pip install "\.\[onnx\]"'):
        load_scorer("onnx", tmp_path)
