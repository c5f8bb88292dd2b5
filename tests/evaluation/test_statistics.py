import numpy as np
import pytest
from scipy import stats

from fraudsieve.evaluation import statistics


def figures(folds=10, gains=(0.03, 0.01, 0), seed=0):
    """Folds differ far more than models do, as they would in a comparison."""
    rng = np.random.default_rng(seed)
    return 0.7 + rng.normal(0, 0.1, (folds, 1)) + gains + rng.normal(0, 0.02, (folds, len(gains)))


def as_pair(result):
    return pytest.approx((result.statistic, result.p))


@pytest.mark.parametrize("folds", [2, 5, 10, 30])
def test_wilcoxon_agrees_with_scipy(folds):
    gaps = np.random.default_rng(folds).normal(0.5, 1, folds)
    assert tuple(stats.wilcoxon(gaps, method="exact")) == as_pair(statistics.wilcoxon(gaps))


def test_wilcoxon_stays_exact_with_ties_and_zeros():
    gaps = np.array([1, 1, -1, 2, 2, 3, 0, -0.5])
    assert tuple(stats.wilcoxon(gaps)) == as_pair(statistics.wilcoxon(gaps))


@pytest.mark.parametrize("pairs", [1, 3, 6, 66])
def test_the_folds_needed_are_just_enough(pairs):
    def least_p(folds):
        return statistics.holm([statistics.wilcoxon(np.arange(1.0, folds + 1)).p] * pairs)[0]

    needed = statistics.folds_needed(pairs)
    assert least_p(needed) < statistics.ALPHA <= least_p(needed - 1)


def test_holm_steps_down_and_never_falls():
    assert statistics.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_shapiro_wilk_and_friedman_agree_with_scipy():
    values = figures()
    assert tuple(stats.shapiro(values[:, 0])) == as_pair(statistics.shapiro_wilk(values[:, 0]))
    assert tuple(stats.friedmanchisquare(*values.T)) == as_pair(statistics.friedman(values))


def test_anova_of_two_models_is_the_paired_t_test():
    values = figures(gains=(0.01, 0))
    paired = stats.ttest_rel(*values.T)
    assert (paired.statistic**2, paired.pvalue) == as_pair(statistics.anova(values))


def test_anova_of_three_is_the_one_way_test_within_folds():
    values = figures()
    one_way = stats.f_oneway(*(values - values.mean(axis=1, keepdims=True)).T).statistic
    ratio = one_way * (2 * 9) / (3 * 9)  # the folds' means take nine degrees of freedom
    assert (ratio, stats.f.sf(ratio, 2, 18)) == as_pair(statistics.anova(values))


def test_nemenyi_gives_the_tabulated_critical_values():
    for models, q in {2: 1.960, 4: 2.569, 10: 3.164}.items():
        gap = statistics.critical_difference(14, models)
        assert gap == pytest.approx(q * np.sqrt(models * (models + 1) / 84), rel=1e-3)
        assert statistics.rank_gap(gap, 14, models)[1] == pytest.approx(statistics.ALPHA)
    plain, nemenyi = statistics.rank_gap(0.6, 14, 2)
    assert plain == pytest.approx(nemenyi)


def test_the_highest_figure_takes_first_place_and_ties_share():
    values = np.array([[0.9, 0.5, 0.5], [0.9, 0.7, 0.1]])
    assert statistics.mean_ranks(values).tolist() == [1, 2.25, 2.75]


def test_overlap_widens_the_t_interval():
    values = figures()[:, 0]
    plain, wider = (statistics.fold_mean(values, overlap) for overlap in (0, 0.3))
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert (plain.low, plain.high) == pytest.approx(tuple(interval))
    assert wider.high - wider.low == pytest.approx(2 * (plain.high - plain.low))


def test_regression_agrees_with_scikit_learn():
    from sklearn.feature_selection import f_regression
    from sklearn.linear_model import LinearRegression

    scores = np.random.default_rng(0).random(60)
    outcomes = (np.random.default_rng(1).random(60) < scores).astype(float)
    line, found = LinearRegression().fit(scores[:, None], outcomes), statistics.regression
    ours, (ratio, p) = found(scores, outcomes), f_regression(scores[:, None], outcomes)
    residuals = outcomes - line.predict(scores[:, None])
    assert [ours[name] for name in ("R²", "Slope", "F", "p", "Standard error")] == pytest.approx(
        [line.score(scores[:, None], outcomes), *line.coef_, *ratio, *p, residuals.std(ddof=2)]
    )


def test_values_that_never_differ_define_no_test():
    level = np.full((8, 3), 0.1) + np.array([0.2, 0.2 + 1e-16, 0.2])
    assert statistics.shapiro_wilk(level[:, 0]) is None
    assert statistics.wilcoxon(level[:, 0] - level[:, 1]) is None
    assert statistics.friedman(level) is None
    assert statistics.anova(level) is None
    assert statistics.regression(level[:, 0], np.arange(8.0)) is None
    assert statistics.fold_mean(np.ones(1), 0.1) is None
