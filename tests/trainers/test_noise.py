import numpy as np
import pytest

from fraudsieve.trainers.noise import Noise
from tests.trainers.tasks import CHANNEL, SPEED, TOY_FEATURES, toy_rows

X = toy_rows(20_000, 0).x
NOISE = Noise.measure(TOY_FEATURES, X)


def corrupt(kind, level):
    return NOISE.corrupt(X, kind, level, np.random.default_rng(0))


def test_gaussian_noise_has_its_ratio_in_every_column_and_spares_categories():
    added = corrupt("gaussian", 10) - X
    numbers = [0, 1, 3, 4]
    ratios = np.nanvar(X[:, numbers], axis=0) / np.nanvar(added[:, numbers], axis=0)
    np.testing.assert_allclose(ratios, 10, rtol=0.05)
    assert not added[:, CHANNEL].any()


def test_salt_and_pepper_gives_each_extreme_half_of_the_hits():
    speed = corrupt("salt_and_pepper", 0.1)[:, SPEED]
    assert np.mean(speed == X[:, SPEED].min()) == pytest.approx(0.05, abs=0.005)
    assert np.mean(speed == X[:, SPEED].max()) == pytest.approx(0.05, abs=0.005)


def test_dropout_gives_a_number_its_mean_and_blanks_a_category():
    noisy = corrupt("dropout", 0.2)
    hit = noisy[:, 0] != X[:, 0]
    np.testing.assert_allclose(noisy[hit, 0], X[:, 0].mean(), rtol=1e-5)
    assert [hit.mean(), np.isnan(noisy[:, CHANNEL]).mean()] == pytest.approx([0.2, 0.2], abs=0.01)


def test_a_mix_leaves_the_other_rows_and_the_original_alone():
    before = X.copy()
    mixed = NOISE.mix(X, 0.5, np.random.default_rng(0))
    # Four cases in ten are Gaussian, and change every number; the other six hit 0.085 on average.
    expected = 0.5 * (0.4 + 0.6 * 0.085)
    assert np.mean(mixed[:, SPEED] != X[:, SPEED]) == pytest.approx(expected, abs=0.01)
    np.testing.assert_array_equal(X, before)
