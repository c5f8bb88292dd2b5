from itertools import pairwise

import numpy as np
import pytest

from fraudsieve.trainers.nrbo import avoid_trap, minimise, search_step


def sphere(x):
    return x @ x


def rastrigin(x):
    return np.sum(x * x - 10 * np.cos(2 * np.pi * x) + 10)


def ackley(x):
    rings = np.exp(np.mean(np.cos(2 * np.pi * x)))
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x * x))) - rings


def griewank(x):
    return 1 + x @ x / 4000 - np.prod(np.cos(x / np.sqrt(np.arange(1, len(x) + 1))))


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def camel(point):
    x, y = point
    return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + (4 * y**2 - 4) * y**2


def goldstein_price(point):
    x, y = point
    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    second = 18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2
    return first * (30 + (2 * x - 3 * y) ** 2 * second)


def box(dimensions, reach):
    return np.full(dimensions, -reach), np.full(dimensions, reach)


@pytest.mark.parametrize(
    ("function", "dimensions", "reach", "bound"),
    [
        (sphere, 30, 100, 1e-8),
        (rastrigin, 30, 5.12, 1e-8),
        (ackley, 30, 32, 1e-8),
        (griewank, 30, 600, 1e-8),
        (rosenbrock, 30, 30, 29),
        (camel, 2, 5, -1.0316285 + 1e-4),
        (goldstein_price, 2, 2, 3 + 1e-4),
    ],
)
def test_it_meets_the_published_results(function, dimensions, reach, bound):
    assert minimise(function, *box(dimensions, reach), iterations=150).value < bound


@pytest.mark.parametrize("seed", range(3))
def test_it_beats_random_search_away_from_the_origin(seed):
    random = np.random.default_rng(seed + 100)
    centre = random.uniform(-70, 70, 10)
    found = minimise(lambda x: sphere(x - centre), *box(10, 100), iterations=100, seed=seed)
    guesses = random.uniform(-100, 100, (30 * 101, 10))
    assert found.value < np.square(guesses - centre).sum(axis=1).min() / 2


class Halves:
    """Draws for a step worked by hand: every uniform is 0.5, and every normal 1."""

    def random(self, shape=()):
        return np.full(shape, 0.5)

    def standard_normal(self, shape):
        return np.ones(shape)

    def uniform(self, low, high):
        return np.array(high) / 2


def test_one_step_by_hand():
    x, best, worst, pair, centroid = np.array([(1.0, 2), (0, 1), (4, 5), (2, -2), (2, 3)])
    trial = search_step(x, best, worst, pair, 1 / 32, Halves())
    assert trial.tolist() == [0.984375, 1.046875]
    assert avoid_trap(trial, x, best, centroid, 1 / 32, Halves()).tolist() == [
        -0.4921875,
        0.5078125,
    ]


def test_it_keeps_to_its_box_and_budget_and_never_gets_worse():
    tried = []

    def objective(x):
        tried.append(x.copy())
        return np.nan if x[0] > 0.5 else sphere(x - 3)

    found = minimise(objective, *box(4, 1), population=7, iterations=20)
    assert len(tried) == 7 * 21
    assert np.abs(tried).max() <= 1
    assert all(later <= earlier for earlier, later in pairwise(found.history))
    assert found.value == objective(found.point)


def test_a_seed_repeats_the_run():
    first, again, other = (minimise(camel, *box(2, 5), iterations=5, seed=n) for n in (1, 1, 2))
    assert first.history == again.history != other.history


def test_it_is_never_worse_than_its_start():
    start = np.full(5, 0.3)
    assert minimise(lambda x: sphere(x - start), *box(5, 1), iterations=2, start=start).value == 0
