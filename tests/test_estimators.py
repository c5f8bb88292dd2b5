import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fraudsieve.estimators import CMNNetClassifier, LogisticClassifier, ResCNNClassifier
from tests.trainers.tasks import TOY_FEATURES, toy_rows

QUICK = {"epochs": 3, "batch": 64, "width": 16, "rate": 0.01}
CLASSES = np.array(["fine", "odd", "theft"])


@parametrize_with_checks([LogisticClassifier()])
def test_scikit_learns_own_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it, one of the checks skips itself
    check(estimator)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticClassifier(),
        ResCNNClassifier(QUICK, validation_fraction=0),
        CMNNetClassifier(QUICK | {"transformer": False}, validation_fraction=0),
    ],
)
def test_an_estimator_works_in_a_pipeline_and_survives_a_copy(estimator):
    train, test = toy_rows(1500, 1), toy_rows(500, 2)
    pipeline = make_pipeline(StandardScaler(), estimator).fit(train.x, CLASSES[train.y])
    assert pipeline.score(test.x, CLASSES[test.y]) > 0.95
    copy = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(copy.predict_proba(test.x), pipeline.predict_proba(test.x))


def test_the_coefficient_table_uses_a_frames_column_names():
    rows = toy_rows(1500, 1, classes=2)
    frame = pd.DataFrame(rows.x, columns=[feature.name for feature in TOY_FEATURES])
    assert LogisticClassifier().fit(frame, rows.y).coefficients_[0].term.startswith("amount is")
