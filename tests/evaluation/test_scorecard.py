import numpy as np
import pytest
from sklearn import metrics

from fraudsieve.evaluation.assessment import assess
from fraudsieve.evaluation.confusion import class_figures
from fraudsieve.evaluation.metrics import average_precision
from fraudsieve.evaluation.scorecard import money_saved, scorecard
from tests.evaluation.samples import predictions


@pytest.mark.parametrize("classes", [2, 4])
def test_figures_agree_with_scikit_learn(classes):
    truth, probabilities, actions, amounts = predictions(3000, classes, fraud_rate=0.2)
    card = scorecard(assess(truth, probabilities, actions, amounts, "abcd"[:classes]))
    predicted = probabilities.argmax(axis=1)
    kinds = truth > 0, predicted > 0
    expected = {
        "Error rate": metrics.zero_one_loss(truth, predicted),
        "Balanced accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "Macro precision": metrics.precision_score(truth, predicted, average="macro"),
        "Precision": metrics.precision_score(*kinds),
        "Recall": metrics.recall_score(*kinds),
        "F1": metrics.f1_score(*kinds),
        "Specificity": metrics.recall_score(*kinds, pos_label=False),
        "False-positive rate": 1 - metrics.recall_score(*kinds, pos_label=False),
    }
    assert {name: card[name].value for name in expected} == pytest.approx(expected)
    assert all(figure.low < figure.value < figure.high for figure in card.values())


def test_the_wallet_papers_matrix_gives_its_figures():
    figures = class_figures(np.array([[21, 25, 7], [18, 89, 12], [9, 31, 55]]), "abc")
    found = [[round(f.value, 2) for f in (one.precision, one.recall, one.f1)] for one in figures]
    assert found == [[0.44, 0.40, 0.42], [0.61, 0.75, 0.67], [0.74, 0.58, 0.65]]


def test_rows_of_one_kind_define_nothing():
    truth, *rest = predictions(50)
    assert set(scorecard(assess(0 * truth, *rest, "ab")).values()) == {None}


def test_money_saved_pays_for_reviews_and_wrong_blocks():
    truth, actions = np.array([1, 1, 1, 0, 0, 0]), np.array([0, 1, 2, 0, 1, 2])
    test = assess(truth, np.full((6, 2), 0.5), actions, 10.0 ** np.arange(2, 8), "ab")
    assert money_saved(test, review_cost=3, false_block_cost=50) == 11_000 - 2 * 3 - 50


def test_weighted_average_precision_agrees_with_scikit_learn():
    truth, probabilities, _, weight = predictions(500)
    scores = probabilities[:, 1].round(2)
    assert average_precision(truth > 0, scores, weight) == pytest.approx(
        metrics.average_precision_score(truth, scores, sample_weight=weight)
    )
