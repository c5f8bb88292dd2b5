"""The Newton-Raphson-based optimiser (NRBO), as its authors released it.

Despite its name it is a population search, and evaluates no derivative. Its trap avoidance scales
positions, which draws it to the origin: it does best when the answer lies near zero.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fraudsieve.schema.arrays import Floats

TRAP_CHANCE = 0.6


@dataclass(frozen=True)
class Minimum:
    """`history` is the best value at the start and after each iteration."""

    point: Floats
    value: float
    history: list[float]


def minimise(
    objective: Callable[[Floats], float],
    low: Floats,
    high: Floats,
    *,
    population: int = 30,
    iterations: int = 500,
    start: Floats | None = None,
    seed: int = 0,
) -> Minimum:
    """Search a box with population * (iterations + 1) evaluations.

    `start` joins the first population, so the result is never worse than it. A value that is not
    finite counts as the worst possible.
    """

    def evaluate(point: Floats) -> float:
        value = objective(point)
        return value if np.isfinite(value) else np.inf

    random = np.random.default_rng(seed)
    members = random.uniform(low, high, (population, len(low)))
    if start is not None:
        members[0] = start
    values = np.array([evaluate(member) for member in members])
    # The released code never updates its worst member, and its published results depend on that.
    worst = members[values.argmax()].copy()
    history = [float(values.min())]
    for iteration in range(1, iterations + 1):
        delta = (1 - 2 * iteration / iterations) ** 5
        for place, member in enumerate(members):
            best = members[values.argmin()]
            first, second = members[random.permutation(population)[:2]]
            trial = search_step(member, best, worst, first - second, delta, random)
            if random.random() < TRAP_CHANCE:
                trial = avoid_trap(trial, member, best, members.mean(axis=0), delta, random)
            trial = trial.clip(low, high)
            value = evaluate(trial)
            if value < values[place]:
                members[place], values[place] = trial, value
        history.append(float(values.min()))
    return Minimum(members[values.argmin()], history[-1], history)


def search_step(
    x: Floats, best: Floats, worst: Floats, pair: Floats, delta: float, random: np.random.Generator
) -> Floats:
    """A new position for x by the search rule. `pair` is the difference of two random members."""
    a1, a2, r1, r2 = random.random(4)
    n1, n2 = random.standard_normal(2)
    u, s1, s2 = random.random((3, len(x)))
    rho = a1 * (best - x) + a2 * pair
    dx = u * np.abs(best - x)
    z = x - n1 * _newton(x, dx, best, worst) + rho
    middle = np.mean(z + x)
    move = rho - n2 * _newton(x, dx, r1 * (middle + r1 * dx), r2 * (middle - r2 * dx))
    x1, x2, x3 = x + move, best + move, x - delta * (best - x)
    position: Floats = s1 * (s1 * x1 + (1 - s2) * x2) + (1 - s2) * x3
    return position


def avoid_trap(
    trial: Floats,
    x: Floats,
    best: Floats,
    centroid: Floats,
    delta: float,
    random: np.random.Generator,
) -> Floats:
    theta1, theta2 = random.uniform((-1, -0.5), (1, 0.5))
    mu1, mu2 = random.uniform(0, (3, 1)) if random.random() < 0.5 else (1, 1)
    kick = theta1 * (mu1 * best - mu2 * x) + theta2 * delta * (mu1 * centroid - mu2 * x)
    position: Floats = (trial if mu1 < 0.5 else best) + kick
    return position


def _newton(x: Floats, dx: Floats, ahead: Floats, behind: Floats) -> Floats:
    """Newton's step from central differences, with positions standing in for values."""
    with np.errstate(all="ignore"):
        quotient = (ahead - behind) * dx / (2 * (ahead + behind - 2 * x))
    return np.where(np.isfinite(quotient), quotient, 0)
