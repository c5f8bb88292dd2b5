"""Predictions of a middling model, for the tests of metrics and reports."""

import numpy as np

from fraudsieve.evaluation.assessment import assess


def predictions(rows, classes=2, fraud_rate=0.05, skill=2.5, seed=0):
    """Truth, calibrated probabilities, actions and amounts."""
    rng = np.random.default_rng(seed)
    prior = np.array([1 - fraud_rate] + [fraud_rate / (classes - 1)] * (classes - 1))
    truth = rng.choice(classes, rows, p=prior)
    evidence = rng.normal(size=(rows, classes)) + skill * np.eye(classes)[truth]
    odds = prior * np.exp(skill * evidence)
    probabilities = odds / odds.sum(1, keepdims=True)
    actions = np.digitize(1 - probabilities[:, 0], [0.2, 0.9])
    return truth, probabilities, actions, rng.lognormal(4, 1, rows)


def assessment(names, rows=3000, ranked=False, **options):
    return assess(*predictions(rows, len(names), **options), names, ranked=ranked)
