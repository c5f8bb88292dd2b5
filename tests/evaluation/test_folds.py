import numpy as np
import pytest

from fraudsieve.evaluation.folds import can_train, make_folds
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.times import DAY, HOUR

CLOCK = Spec(timing="clock")


def table(days=100, rows=2000):
    """Whole hours, so that some times are equal; every seventh row is not usable."""
    rng = np.random.default_rng(0)
    times = np.sort(rng.integers(0, 24 * days, rows)) * HOUR
    return np.flatnonzero(np.arange(rows) % 7), times, (rng.random(rows) < 0.1).astype(np.int64)


def gaps(fold, times):
    return (
        times[fold.validation[0]] - times[fold.train[-1]],
        times[fold.test[0]] - times[fold.validation[-1]],
    )


def test_each_fold_waits_for_its_labels_and_no_row_is_tested_twice():
    rows, times, labels = table()
    folds = make_folds(rows, times, labels, CLOCK, 10)
    assert all(min(gaps(fold, times)) > 7 * DAY for fold in folds)
    tested = np.concatenate([fold.test for fold in folds])
    assert np.array_equal(tested, rows[-len(tested) :])
    assert len(tested) == pytest.approx(len(rows) / 2, abs=5)
    assert all(np.isin(fold.train, rows).all() for fold in folds)


@pytest.mark.parametrize(
    ("days", "waits", "flatters"), [(30, (False, True), False), (5, (False, False), True)]
)
def test_a_short_table_gives_up_a_gap_and_says_so(days, waits, flatters):
    rows, times, labels = table(days)
    for fold in make_folds(rows, times, labels, CLOCK, 4):
        assert min(gaps(fold, times)) > 0
        assert tuple(gap > 7 * DAY for gap in gaps(fold, times)) == waits
        assert ("may flatter" in fold.how) == flatters


def test_without_time_every_row_is_tested_once_and_classes_are_even():
    rows, times, labels = table()
    folds = make_folds(rows, 0 * times, labels, Spec(), 5)
    assert np.array_equal(np.sort(np.concatenate([fold.test for fold in folds])), rows)
    assert np.ptp([labels[fold.test].sum() for fold in folds]) <= 1
    for fold in folds:
        assert np.array_equal(np.sort(np.r_[fold.train, fold.validation, fold.test]), rows)


def test_fraud_in_one_burst_falls_back_to_stratified_folds():
    rows, times, _ = table()
    labels = (np.arange(len(times)) > 1960).astype(np.int64)
    folds = make_folds(rows, times, labels, CLOCK, 5)
    assert "Stratified" in folds[0].how
    assert "may flatter" in folds[0].how


def test_three_frauds_are_enough_to_train_every_fold():
    labels = (np.arange(100) < 3).astype(np.int64)
    folds = make_folds(np.arange(100), 0 * labels, labels, Spec(), 5)
    assert all(can_train(fold, labels) for fold in folds)
    assert sorted(labels[fold.test].sum() for fold in folds) == [0, 0, 1, 1, 1]


@pytest.mark.parametrize(("rows", "count"), [(2000, 1), (2000, 51), (30, 10)])
def test_an_impossible_number_of_folds_is_refused(rows, count):
    with pytest.raises(InputError, match="folds"):
        make_folds(*table(rows=rows), CLOCK, count)
