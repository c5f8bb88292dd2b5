import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fraudsieve.schema.feature import Feature
from fraudsieve.scorers.trees import Trees
from fraudsieve.trainers import boosted
from fraudsieve.trainers.contract import Rows, Task

WIDTH = 6


def grown(classes, seed, depth=5):
    """Two columns have blanks in training, one of them telling ones, and one is mostly zero."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(1500, WIDTH)).astype(np.float32)
    x[:, 2] = random.integers(-2, 3, len(x)) * (random.random(len(x)) < 0.4)
    y = np.digitize(x[:, :4].sum(axis=1) + random.normal(size=len(x)), [0.5, 2][: classes - 1])
    x[random.random(len(x)) < 0.2, 0] = np.nan
    x[(y > 0) & (random.random(len(x)) < 0.5), 4] = np.nan
    task = Task([Feature("", "")] * WIDTH, classes, Rows(x, y, np.ones(len(x))), seed=seed)
    settings = {"rounds": 21, "learning_rate": 0.3, "depth": depth, "l2": 1, "leaf_weight": 0.01}
    return boosted.grow(task, settings | {"column_share": 1, "least_gain": 0}, stop_early=False)[
        0
    ], x


def awkward_rows(trees, x, random):
    """Values on each threshold and next to it, with blanks even where training had none."""
    rows = []
    for tree in trees:
        for column, threshold in zip(tree.feature[tree.left >= 0], tree.threshold, strict=False):
            on = np.float32(np.clip(threshold, -1e38, 1e38))
            for value in (np.nextafter(on, -np.inf), on, np.nextafter(on, np.inf)):
                rows.append(x[random.integers(len(x))].copy())
                rows[-1][column] = value if abs(value) > 1e-30 else 0
    rows = np.array(rows)
    rows[random.random(rows.shape) < 0.05] = np.nan
    return rows


@pytest.mark.parametrize(("classes", "seed", "depth"), [(2, 0, 6), (2, 1, 1), (3, 2, 4), (3, 3, 9)])
def test_the_walk_equals_lightgbm(classes, seed, depth):
    booster, x = grown(classes, seed, depth)
    trees = boosted.trees_of(booster)
    scorer, rows = (
        Trees.of(trees, WIDTH, classes),
        awkward_rows(trees, x, np.random.default_rng(seed)),
    )
    margins = scorer.margins(rows)
    expected = booster.predict(rows, raw_score=True)
    assert_allclose(margins[:, 1] if classes == 2 else margins, expected, rtol=0, atol=1e-12)
    assert_array_equal([scorer.margins(row[None])[0] for row in rows[:200]], margins[:200])


def test_contributions_add_up_to_the_margin_over_normal():
    booster, x = grown(3, 0)
    scorer = Trees.of(boosted.trees_of(booster), WIDTH, 3)
    margins, shares = scorer.margins(x), scorer.contributions(x, np.full(len(x), 2))
    assert np.ptp(margins[:, 2] - margins[:, 0] - shares.sum(axis=1)) < 1e-9
    assert np.abs(shares).sum(axis=0).argmin() == 5


def test_trees_without_a_split_give_a_constant():
    x, y = np.ones((50, 2), np.float32), np.arange(50) % 5 // 4
    scorer = boosted.fit(Task([Feature("", "")] * 2, 2, Rows(x, y, np.ones(50)))).scorer
    assert_allclose(scorer.margins(x[:1]), [[0, np.log(1 / 4)]])
    assert not scorer.used().any()
