"""Weighted multinomial regression against class 0, by Newton's method.

A design is (rows, 1 + terms) with ones first, and coefficients are (1 + terms, classes - 1).
A weak normal prior on the coefficients keeps them finite when a term separates the classes.
"""

from dataclasses import dataclass

import numpy as np

from fraudsieve.schema.arrays import Floats, Ints

INTERCEPT_PENALTY = 1e-3
MOST_STEPS = 50
CONVERGED = 1e-4
"""Stop when the next step promises less log-likelihood than this."""


@dataclass(frozen=True)
class Solution:
    """`chances` is (rows, classes - 1); `loss` is the penalised negative log-likelihood."""

    coefficients: Floats
    chances: Floats
    loss: float


class Regression:
    def __init__(self, y: Ints, weight: Floats, classes: int, penalty: float) -> None:
        self.truth = (y[:, None] == np.arange(1, classes)).astype(np.float64)
        self.weight = weight
        self.penalty = penalty

    def solve(self, design: Floats, start: Floats) -> Solution:
        best = self._evaluate(design, start)
        for _ in range(MOST_STEPS):
            prior = self._prior(design)[:, None] * best.coefficients
            gradient = design.T @ self.residuals(best) - prior
            flat = np.linalg.solve(self._hessian(design, best), gradient.T.ravel())
            move = flat.reshape(gradient.T.shape).T
            if (move * gradient).sum() < 2 * CONVERGED:
                break
            # A full step overshoots where a rare term has a strong effect.
            trials = (self._evaluate(design, best.coefficients + move / 2**n) for n in range(30))
            best = next((trial for trial in trials if trial.loss < best.loss), best)
        return best

    def residuals(self, solution: Solution) -> Floats:
        residuals: Floats = self.weight[:, None] * (self.truth - solution.chances)
        return residuals

    def curvatures(self, solution: Solution) -> Floats:
        return self.weight[:, None] * solution.chances * (1 - solution.chances)

    def errors(self, design: Floats, solution: Solution) -> Floats:
        """Standard errors: those of the whole table, plus what sampling its rows added."""
        inverse = np.linalg.inv(self._hessian(design, solution))
        variance = np.diag(inverse).copy()
        spread = np.sqrt(np.maximum(self.weight * (self.weight - 1), 0))
        misses = spread[:, None] * (self.truth - solution.chances)
        sampled = np.flatnonzero(spread)
        for part in np.array_split(sampled, len(sampled) // 10_000 + 1):
            scores = (misses[part, :, None] * design[part, None, :]).reshape(-1, len(inverse))
            variance += np.square(scores @ inverse).sum(axis=0)
        errors: Floats = np.sqrt(variance).reshape(-1, design.shape[1]).T
        return errors

    def _prior(self, design: Floats) -> Floats:
        return np.array([INTERCEPT_PENALTY] + [self.penalty] * (design.shape[1] - 1))

    def _evaluate(self, design: Floats, coefficients: Floats) -> Solution:
        margins = design @ coefficients
        top = np.maximum(margins.max(axis=1), 0)
        odds = np.exp(margins - top[:, None])
        total = odds.sum(axis=1) + np.exp(-top)
        loss = self.weight @ (np.log(total) + top - (margins * self.truth).sum(axis=1))
        loss += (self._prior(design) @ np.square(coefficients)).sum() / 2
        return Solution(coefficients, odds / total[:, None], float(loss))

    def _hessian(self, design: Floats, solution: Solution) -> Floats:
        chances = solution.chances
        others, width = chances.shape[1], design.shape[1]
        hessian = np.diag(np.tile(self._prior(design), others))
        blocks = hessian.reshape(others, width, others, width)
        # In slices of rows that stay in the cache.
        for start in range(0, len(design), 2048):
            part = slice(start, start + 2048)
            rooted = design[part] * np.sqrt(self.weight[part, None])
            by_class = chances[part, :, None] * rooted[:, None, :]
            flat = by_class.reshape(len(rooted), -1)
            hessian -= flat.T @ flat
            for label in range(others):
                blocks[label, :, label] += rooted.T @ by_class[:, label]
        return hessian


def inflation(values: Floats, weight: Floats) -> Floats:
    """Each column's variance inflation factor: 1 / (1 - R²) of its regression on the others."""
    centred = (values - weight @ values / weight.sum()) * np.sqrt(weight[:, None])
    scatter = centred.T @ centred
    spread = np.sqrt(np.diag(scatter)) + 1e-100
    correlation = scatter / np.outer(spread, spread)
    # The ridge turns an exact dependence into a huge factor instead of an error.
    return np.diag(np.linalg.inv(correlation + 1e-10 * np.eye(len(spread))))
