import numpy as np
import pytest
from scipy.stats import binomtest

from fraudsieve.evaluation.intervals import Estimate, proportion, weighted_proportion


@pytest.mark.parametrize(("hits", "total"), [(0, 1), (0, 50), (7, 20), (3, 3), (999, 100_000)])
def test_proportion_is_wilsons(hits, total):
    wilson = binomtest(hits, total).proportion_ci(method="wilson")
    found = proportion(hits, total)
    assert (found.value, found.low, found.high) == pytest.approx((hits / total, *wilson))


def test_one_heavy_row_widens_a_weighted_interval():
    hit, weights = np.arange(100) < 50, np.ones(100)
    assert weighted_proportion(hit, weights * 1e300) == proportion(50, 100)
    weights[0] = 1e6
    heavy = weighted_proportion(hit, weights)
    assert heavy.value > 0.999
    assert heavy.low < 0.3


def test_a_near_miss_is_not_printed_as_perfect():
    assert str(Estimate(0.5, 0.25, 0.75)) == "0.500 (0.250 to 0.750)"
    assert str(Estimate(0.9996, 0.9994, 0.9997)) == "0.99960 (0.99940 to 0.99970)"
