import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression

from fraudsieve.trainers import logistic
from fraudsieve.trainers.contract import Task
from fraudsieve.trainers.logistic.regression import Regression, inflation
from fraudsieve.trainers.logistic.selection import with_intercept
from fraudsieve.trainers.rows import thinned
from tests.trainers.tasks import numbers, rows_of, toy_rows, toy_task


def test_regression_equals_scikit_learn():
    random = np.random.default_rng(0)
    x, weight = random.normal(size=(3000, 3)), random.uniform(1, 3, 3000)
    y = (x + random.gumbel(size=x.shape)).argmax(axis=1)
    ours = Regression(y, weight, 3, 1e-9).solve(with_intercept(x), np.zeros((4, 2)))
    peer = LogisticRegression(C=np.inf, tol=1e-9).fit(x, y, sample_weight=weight)
    np.testing.assert_allclose(ours.chances, peer.predict_proba(x)[:, 1:], atol=1e-3)


def test_standard_error_of_a_two_by_two_table_is_woolfs():
    counts = np.array([400, 30, 100, 50])
    x, y = np.repeat([0.0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)
    regression, design = Regression(y, np.ones(len(y)), 2, 1e-9), with_intercept(x)
    solution = regression.solve(design, np.zeros((2, 1)))
    assert np.exp(solution.coefficients[1, 0]) == pytest.approx(400 * 50 / (30 * 100), rel=1e-2)
    expected = np.sqrt((1 / counts).sum())
    assert regression.errors(design, solution)[1, 0] == pytest.approx(expected, rel=1e-2)


def test_intervals_cover_the_truth_when_normal_rows_are_sampled():
    covered = []
    for seed in range(200):
        random = np.random.default_rng(seed)
        x = random.normal(size=(4000, 1))
        rows = thinned(rows_of(x, random.random(4000) < expit(x[:, 0] - 3)), 600, seed)
        regression, design = Regression(rows.y, rows.weight, 2, 0.1), with_intercept(rows.x)
        solution = regression.solve(design, np.zeros((2, 1)))
        miss = abs(solution.coefficients[1, 0] - 1) / regression.errors(design, solution)[1, 0]
        covered.append(miss < 1.96)
    assert 0.88 < np.mean(covered) < 0.99


def test_inflation_is_one_over_one_less_r_squared():
    x = np.random.default_rng(0).normal(size=(500, 3)) @ np.triu(np.ones((3, 3)))
    explained = LinearRegression().fit(x[:, 1:], x[:, 0]).score(x[:, 1:], x[:, 0])
    assert inflation(x, np.ones(500))[0] == pytest.approx(1 / (1 - explained))


def test_it_finds_the_true_terms_and_leaves_out_copies_and_noise():
    random = np.random.default_rng(0)
    x = random.normal(size=(8000, 8))
    x[:, 2] = x[:, 0] + 0.01 * x[:, 2]
    y = random.random(8000) < expit(x[:, 0] - 2 * x[:, 1] - 2)
    fitted = logistic.fit(Task(numbers(8), 2, rows_of(x, y)))
    first, second = fitted.coefficients[:2]
    assert (first.term[:2], first.per) == ("x1", "an increase of 1")
    assert first.low < np.exp(-2) < first.high
    assert second.low < np.exp(1) < second.high
    assert max(row.inflation for row in fitted.coefficients) < 5
    assert fitted.scorer.used().sum() == 2


def test_a_rule_that_separates_the_classes_is_named_and_stays_finite():
    (row,) = logistic.fit(toy_task(classes=2)).coefficients
    assert row.term == "amount is above 70"
    assert 100 < row.low < row.odds_ratio < row.high < np.inf


def test_weights_restore_the_natural_rate():
    random = np.random.default_rng(0)
    x = random.normal(size=(20_000, 2))
    whole = rows_of(x, random.random(20_000) < expit(x[:, 0] - 4))
    scorer = logistic.fit(Task(numbers(2), 2, thinned(whole, 3000, 0))).scorer
    chances = softmax(scorer.margins(whole.x), axis=1)[:, 1]
    assert chances.mean() == pytest.approx(whole.y.mean(), rel=0.1)


def test_contributions_add_up_to_the_log_odds():
    scorer, x = logistic.fit(toy_task()).scorer, toy_rows(50, 3).x
    shares = scorer.contributions(x, np.ones(50, dtype=np.int64))
    np.testing.assert_allclose(shares.sum(axis=1) + scorer.weights[0, 1], scorer.margins(x)[:, 1])


def test_without_a_usable_feature_it_gives_the_base_rate():
    x = np.column_stack([np.ones(100), np.full(100, np.nan)])
    rows = rows_of(x, np.arange(100) < 20)
    fitted = logistic.fit(Task(numbers(2), 2, rows))
    assert fitted.coefficients == []
    assert softmax(fitted.scorer.margins(rows.x)[0])[1] == pytest.approx(0.2, abs=1e-3)
