import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from fraudsieve.evaluation import metrics
from fraudsieve.evaluation.metrics import Ranking
from tests.evaluation.samples import predictions


def scored(rows, **options):
    truth, probabilities, _, _ = predictions(rows, **options)
    return truth > 0, 1 - probabilities[:, 0]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    rows=st.lists(st.tuples(st.booleans(), st.integers(0, 6)), max_size=40),
    rate=st.sampled_from([0, 0.1, 0.25, 1]),
)
def test_ranking_figures_equal_scikit_learn_with_ties(rows, rate):
    is_fraud, scores = map(np.array, zip(*rows, (True, 3), (False, 3), strict=True))
    precision, auc = Ranking.of(is_fraud, scores).areas()
    assert precision.value == pytest.approx(reference.average_precision_score(is_fraud, scores))
    assert auc.value == pytest.approx(reference.roc_auc_score(is_fraud, scores))
    assert metrics.average_precision(is_fraud, scores) == precision.value
    assert metrics.roc_auc(is_fraud, scores) == auc.value
    for estimate in (precision, auc):
        assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1

    false_rates, recalls, _ = reference.roc_curve(is_fraud, scores, drop_intermediate=False)
    recall = Ranking.of(is_fraud, scores).recall_at(rate)
    assert recall.value == pytest.approx(recalls[false_rates <= rate].max())


@pytest.mark.parametrize("is_fraud", [[], [False] * 3, [True] * 3])
def test_one_class_defines_no_ranking_figure(is_fraud):
    is_fraud, scores = np.array(is_fraud, bool), np.arange(len(is_fraud), dtype=float)
    assert metrics.average_precision(is_fraud, scores) is None
    assert metrics.roc_auc(is_fraud, scores) is None
    assert Ranking.of(is_fraud, scores) is None


@pytest.mark.parametrize(("fraud_rate", "skill"), [(0.01, 0.3), (0.01, 3.5), (0.5, 1.5)])
def test_intervals_hold_the_true_figure_about_95_times_in_100(fraud_rate, skill):
    model = {"fraud_rate": fraud_rate, "skill": skill}
    world = scored(600_000, seed=1000, **model)
    true = metrics.average_precision(*world), metrics.roc_auc(*world)
    held = []
    for seed in range(100):
        areas = Ranking.of(*scored(2000, seed=seed, **model)).areas(seed)
        held.append([a.low <= value <= a.high for a, value in zip(areas, true, strict=True)])
    assert np.mean(held, axis=0).min() >= 0.9


def test_an_interval_is_as_wide_as_the_spread_between_samples():
    samples = [scored(4000, skill=1.5, seed=seed) for seed in range(200)]
    spread = np.std([metrics.average_precision(*sample) for sample in samples])
    precision, _ = Ranking.of(*samples[0]).areas()
    assert precision.high - precision.low == pytest.approx(2 * 1.96 * spread, rel=0.25)


def test_a_perfect_score_on_three_frauds_is_not_certain():
    scores = np.arange(1000.0)
    precision, auc = Ranking.of(scores >= 997, scores).areas()
    assert precision.value == auc.value == 1
    assert max(precision.low, auc.low) < 0.7


def test_thinned_curves_keep_their_ends_and_their_area():
    is_fraud, scores = scored(50_000)
    ranking = Ranking.of(is_fraud, scores)
    roc, curve = ranking.roc(), ranking.precision_recall()
    assert max(len(roc.x), len(curve.x)) <= metrics.CURVE_POINTS
    assert (roc.x[0], roc.y[0], roc.x[-1], roc.y[-1], curve.x[-1]) == (0, 0, 1, 1, 1)
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(metrics.roc_auc(is_fraud, scores), abs=1e-3)
    exact = metrics.average_precision(is_fraud, scores)
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(exact, abs=2e-3)


def test_calibration_bins_compare_scores_with_outcomes():
    scores = np.array([0.0, 0.0, 0.4, 0.4, 0.4, 0.4, 1.0])
    bins = metrics.calibration(np.array([0, 0, 1, 0, 0, 0, 1], bool), scores)
    found = [(group.rows, group.score, group.observed.value) for group in bins]
    assert found == [(2, 0, 0), (4, 0.4, 0.25), (1, 1, 1)]


def test_card_precision_ranks_cards_and_leaves_out_those_caught():
    rows = [
        (2, "a", 0.9, True),  # caught the day before, so it takes no place
        (2, "c", 0.5, True),  # a fraud the day before, but not caught then
        (2, "b", 0.4, False),
        (2, "d", 0.3, True),
        (1, "a", 0.9, False),
        (1, "a", 0.1, True),  # the card counts, though its top row was normal
        (1, "b", 0.8, False),
        (1, "b", 0.7, False),
        (1, "c", 0.6, True),
        (3, "d", 0.1, True),  # one card still divides by k
    ]
    days, cards, scores, is_fraud = map(np.array, zip(*rows, strict=True))
    assert metrics.card_precision(is_fraud, scores, cards, days, k=2).value == 0.5
    assert metrics.card_precision(is_fraud[:0], scores[:0], cards[:0], days[:0]) is None
