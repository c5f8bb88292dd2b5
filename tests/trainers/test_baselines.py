import numpy as np
import pytest
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from xgboost import DMatrix

from fraudsieve.schema.errors import InputError
from fraudsieve.trainers import ensemble, forest, svm, xgboost
from fraudsieve.trainers.contract import Task
from fraudsieve.trainers.rows import thinned
from tests.trainers.tasks import numbers, rows_of, toy_rows, toy_task

UNSEEN = np.concatenate([toy_rows(300, 7).x, toy_rows(1500, 1).x])
UNSEEN[::7, :2] = np.nan


def test_the_forest_equals_scikit_learns():
    task = toy_task(settings={"trees": 10})
    peer = RandomForestClassifier(10, criterion="entropy", max_depth=10, random_state=0)
    expected = peer.fit(task.train.x, task.train.y).predict_proba(UNSEEN)
    ours = softmax(forest.fit(task).scorer.margins(UNSEEN), axis=1)
    np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_the_forest_gives_the_natural_rate_from_a_sample():
    random = np.random.default_rng(0)
    rows = rows_of(random.normal(size=(20_000, 2)), random.random(20_000) < 0.02)
    task = Task(numbers(2), 2, thinned(rows, 2000, 0), settings={"trees": 20, "depth": 2})
    chances = softmax(forest.fit(task).scorer.margins(rows.x), axis=1)[:, 1]
    assert np.median(chances) == pytest.approx(0.02, rel=0.2)


@pytest.mark.parametrize("classes", [2, 3])
def test_our_walk_equals_xgboost(classes):
    task = toy_task(classes, settings={"rounds": 20})
    booster, _ = xgboost.grow(task, xgboost.Settings(rounds=20))
    expected = booster.predict(DMatrix(UNSEEN)).reshape(len(UNSEEN), -1)
    ours = softmax(xgboost.fit(task).scorer.margins(UNSEEN), axis=1)
    np.testing.assert_allclose(ours[:, -expected.shape[1] :], expected, atol=1e-5)


def test_the_svm_learns_what_no_sum_of_single_features_can():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    y = x[:, 0] * x[:, 1] > 0
    scorer = svm.fit(Task(numbers(2), 2, rows_of(x[:1500], y[:1500]))).scorer
    assert np.mean(scorer.margins(x[1500:].astype(np.float32)).argmax(axis=1) == y[1500:]) > 0.9


def test_a_blend_trusts_the_member_that_knows():
    random = np.random.default_rng(0)
    knowing, guessing = random.normal(size=(2, 5000, 3))
    y = (knowing + random.gumbel(size=knowing.shape)).argmax(axis=1)
    weights = ensemble.blend_weights(np.stack([knowing, guessing], axis=-1), rows_of(knowing, y))
    assert weights == pytest.approx([1, 0], abs=0.06)


@pytest.mark.parametrize("members", ["ensemble", "logistic+anomaly", "", "logistic+bosted"])
def test_an_ensemble_refuses_members_that_it_cannot_blend(members):
    with pytest.raises(InputError, match="join some of boosted, logistic"):
        ensemble.fit(toy_task(settings={"members": members}))
