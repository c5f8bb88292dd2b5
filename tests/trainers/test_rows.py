import numpy as np

from fraudsieve.trainers.rows import thinned
from tests.trainers.tasks import rows_of


def test_thinning_keeps_order_rare_classes_and_each_class_weight():
    y = np.random.default_rng(0).choice([0, 1, 3], 5000, p=[0.9, 0.09, 0.01])
    rows = rows_of(np.arange(5000)[:, None], y, np.where(y == 0, 4.0, 1.0))
    few = thinned(rows, 400, 0)
    assert len(few.y) == 400
    assert np.all(np.diff(few.x[:, 0]) > 0)
    assert np.sum(few.y == 3) == np.sum(y == 3)
    np.testing.assert_allclose(np.bincount(few.y, few.weight), np.bincount(y, rows.weight))
