import msgspec
import numpy as np
import pytest
from sklearn import metrics as reference

from fraudsieve.evaluation.assessment import Assessment, assess, percent
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ALLOW, BLOCK, REVIEW, UNLABELLED
from tests.evaluation.samples import assessment, predictions

TWO = ["normal", "fraud"]


def two_columns(scores):
    return np.column_stack([1 - np.array(scores), scores])


@pytest.mark.parametrize("classes", [2, 3, 10])
def test_figures_equal_scikit_learn(classes):
    truth, probabilities, *rest = predictions(5000, classes, fraud_rate=0.2)
    found = assess(truth, probabilities, *rest, list("abcdefghij")[:classes])
    predicted, scores = probabilities.argmax(1), 1 - probabilities[:, 0]

    expected = {
        "Average precision": reference.average_precision_score(truth > 0, scores),
        "ROC AUC": reference.roc_auc_score(truth > 0, scores),
        "Accuracy": reference.accuracy_score(truth, predicted),
        "Macro-F1": reference.f1_score(truth, predicted, average="macro"),
        "Log-loss": reference.log_loss(truth, probabilities),
        "Brier score": reference.brier_score_loss(truth > 0, scores),
    }
    figures = dict(found.figures())
    assert {name: figures[name].value for name in expected} == pytest.approx(expected)
    assert all(figure.low < figure.value < figure.high for figure in figures.values())
    assert found.confusion == reference.confusion_matrix(truth, predicted).tolist()

    columns = reference.precision_recall_fscore_support(truth, predicted)
    for index, ours in enumerate(found.per_class):
        values = [ours.precision.value, ours.recall.value, ours.f1.value, ours.rows]
        assert values == pytest.approx([column[index] for column in columns])
        rest_found = reference.recall_score(truth != index, predicted != index)
        assert ours.specificity.value == pytest.approx(rest_found)


def test_verdict_counts_rows_and_absolute_money():
    truth = np.array([1, 1, 1, 1, 0, 0, 0, 0, UNLABELLED])
    actions = np.array([BLOCK, REVIEW, REVIEW, ALLOW, BLOCK, ALLOW, ALLOW, ALLOW, BLOCK])
    amounts = np.array([-600, 200, np.nan, 200, 5, 5, 5, 5, 1e9])
    found = assess(truth, two_columns(actions / 2), actions, amounts, TWO)
    assert found.verdict() == [
        "Catches 3 of 4 frauds (75.0%): 1 blocked and 2 sent to review.",
        "Catches 80.0% of the money in fraud: 800.00 of 1,000.",
        "Stops 1 of 4 good transactions (25.0%): 1 blocked and 0 sent to review.",
        "Analysts review 2 of 8 transactions (25.0%).",
        "With so few frauds these figures are rough: read their intervals.",
    ]


@pytest.mark.parametrize("only", [0, 1])
def test_one_class_leaves_undefined_figures_empty(only):
    found = assess(np.full(4, only), two_columns([0.1] * 4), np.zeros(4, int), None, TWO)
    assert found.average_precision is found.roc_auc is found.macro_f1 is found.roc is None
    assert found.money is found.money_caught is found.per_class[1].precision is None
    assert found.per_class[1 - only].recall is None
    assert found.accuracy.value == 1 - only
    assert ("hold no fraud" in found.verdict()[0]) == (only == 0)


def test_a_class_that_never_occurs_does_not_lower_macro_f1():
    truth = np.array([0, 0, 2, 2])
    found = assess(truth, np.eye(3)[truth], truth, None, ["low", "mid", "high"])
    assert found.macro_f1.value == 1
    assert found.macro_f1.low < 0.7


def test_a_rank_is_not_judged_as_a_probability():
    truth, actions = np.array([0, 0, 0, 1, 2]), np.array([ALLOW] * 4 + [REVIEW])
    ranks = two_columns([0.2, 0.6, 0.7, 0.8, 1])
    found = assess(truth, ranks, actions, None, ["low", "mid", "high"], ranked=True)
    assert (found.log_loss, found.brier, found.calibration) == (None, None, [])
    assert "Log-loss" not in dict(found.figures())
    assert (found.classes, found.confusion) == (["low", "not low"], [[3, 0], [1, 1]])
    assert found.roc_auc.value == 1


def test_no_labelled_row_is_refused():
    with pytest.raises(InputError, match="No row has a label"):
        assess(np.array([UNLABELLED]), two_columns([0.5]), np.array([ALLOW]), None, TWO)


def test_it_repeats_and_survives_json():
    found = assessment(["normal", "suspicious", "fraud"])
    assert found == assessment(["normal", "suspicious", "fraud"])
    loaded = msgspec.json.decode(msgspec.json.encode(found), type=Assessment)
    assert loaded == found
    assert loaded.verdict() == found.verdict()


def test_percent_never_rounds_a_few_rows_away():
    shares = [0, 0.00003, 0.123, 0.99996, 1]
    assert list(map(percent, shares)) == ["0%", "0.0030%", "12.3%", "99.9960%", "100%"]
